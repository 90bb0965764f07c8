"""Checking an installation, its servers and its projects. Nothing in a project is changed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from suffice.errors import SufficeError
from suffice.imaging.images import Image
from suffice.imaging.shapes import Box
from suffice.net import password
from suffice.runtime import plugins
from suffice.servers.checks import Caution, Check
from suffice.workspace import Workspace

HERE = "This machine"


@dataclass(frozen=True)
class CheckResult:
    subject: str
    name: str
    state: Literal["ok", "warning", "failed"]
    finding: str  # with the remedy, unless all is well


def examine(workspace: Workspace, address: str | None) -> Iterator[CheckResult]:
    """That project, or else every connected one. Those of a server that cannot be used are passed over."""
    names = plugins.installed("server")
    if address:
        names = [workspace.server_name(address)]
    store = _check(HERE, "store", partial(_store, workspace))
    yield store
    yield _check(HERE, "password", partial(_password, workspace))
    yield from _models(workspace, HERE, workspace.settings.engine)

    servers = {name: server for name in names if (server := workspace.server(name)).is_configured or address}
    if not servers:
        remedy = "Set LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY, or CVAT_URL and CVAT_ACCESS_TOKEN."
        yield CheckResult(HERE, "token", "failed", f"No server is named. {remedy}")
    for name, server in servers.items():
        yield (token := _check(name, "token", server.check_token))
        if token.state == store.state == "ok":
            found = [address] if address else [f"{name}:{each}" for each in server.connected()]
            yield from _projects(workspace, name, found)


def _projects(workspace: Workspace, server: str, addresses: Sequence[str]) -> Iterator[CheckResult]:
    if not addresses:
        remedy = f"Run `suffice connect {server}:ID`, or set SUFFICE_HOME as it was for that."
        yield CheckResult(server, "projects", "warning", f"None is connected. {remedy}")
    for address in addresses:
        try:
            project = workspace.project(address)
        except SufficeError as error:
            yield CheckResult(address, "project", "failed", str(error))
            continue
        subject, settings = f"{address} ({project.title})", workspace.settings_for(project.key)
        if settings.engine != workspace.settings.engine:
            yield from _models(workspace, subject, settings.engine)
        yield from (_check(subject, name, check) for name, check in project.checks(settings).items())


def _check(subject: str, name: str, check: Check) -> CheckResult:
    try:
        return CheckResult(subject, name, "ok", check())
    except (SufficeError, OSError) as error:
        return CheckResult(subject, name, "warning" if isinstance(error, Caution) else "failed", str(error))


def _store(workspace: Workspace) -> str:
    workspace.store.check()
    return f"{workspace.store.path} is whole, and can be written."


def _password(workspace: Workspace) -> str:
    home = workspace.settings.home
    if not password.read(home):
        raise Caution("There is none yet, so the backend answers anyone on this machine. `suffice connect` makes one.")
    return f"It is in {password.place(home)}."


def _models(workspace: Workspace, subject: str, engine: str) -> Iterator[CheckResult]:
    def forecast() -> str:
        workspace.forecaster.of_image(_square(), workspace.settings.updated({"engine": engine}))
        return f"Version {workspace.forecaster.version} loads, and forecasts for {engine}."

    def segment() -> str:
        workspace.engine(engine).segment(_square(), Box(8, 8, 56, 56))
        return f"{engine} loads, and makes a mask."

    yield _check(subject, "models", forecast)
    yield _check(subject, "engine", segment)


def _square() -> Image:
    return np.pad(np.full((32, 32, 3), 255, np.uint8), ((16, 16), (16, 16), (0, 0)))
