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
from suffice.settings import Settings
from suffice.workspace import Workspace

HERE = "This machine"
MODEL_SETTINGS = "engine", "models", "backbone", "sam2", "device", "precision", "sam_size"


@dataclass(frozen=True)
class CheckResult:
    """One line of the doctor's report."""

    subject: str  # this machine, a server or a project
    name: str
    state: Literal["ok", "warning", "failed"]
    finding: str  # with the remedy, unless all is well


def examine(workspace: Workspace, address: str | None) -> Iterator[CheckResult]:
    """Check this machine, and then the project at `address` or else every connected one.

    The projects of a server that cannot be used are passed over.
    """
    server_names = [workspace.server_name(address)] if address else plugins.installed("server")
    store = _run_check(HERE, "store", partial(_check_store, workspace))
    yield store
    yield _run_check(HERE, "password", partial(_check_password, workspace))
    yield from _check_models(workspace, HERE, workspace.settings)

    servers = {name: workspace.server(name) for name in server_names}
    if not address:
        servers = {name: server for name, server in servers.items() if server.is_configured}
    if not servers:
        remedy = "Set LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY, or CVAT_URL and CVAT_ACCESS_TOKEN."
        yield CheckResult(HERE, "token", "failed", f"No server is named. {remedy}")
    for name, server in servers.items():
        token = _run_check(name, "token", server.check_token)
        yield token
        if token.state == store.state == "ok":
            addresses = [address] if address else [f"{name}:{project_id}" for project_id in server.connected()]
            yield from _check_projects(workspace, name, addresses)


def _check_projects(workspace: Workspace, server: str, addresses: Sequence[str]) -> Iterator[CheckResult]:
    """Run each project's own checks, and check its models where they are not this machine's."""
    if not addresses:
        remedy = f"Run `suffice connect {server}:ID`, or set SUFFICE_HOME as it was for that."
        yield CheckResult(server, "projects", "warning", f"None is connected. {remedy}")
    for address in addresses:
        try:
            project = workspace.project(address)
        except SufficeError as error:
            yield CheckResult(address, "project", "failed", str(error))
            continue
        subject = f"{address} ({project.title})"
        settings = workspace.settings_for(project.key)
        if any(getattr(settings, name) != getattr(workspace.settings, name) for name in MODEL_SETTINGS):
            yield from _check_models(workspace, subject, settings)
        for name, check in project.checks(settings).items():
            yield _run_check(subject, name, check)


def _run_check(subject: str, name: str, check: Check) -> CheckResult:
    try:
        return CheckResult(subject, name, "ok", check())
    except Caution as caution:
        return CheckResult(subject, name, "warning", str(caution))
    except (SufficeError, OSError) as error:
        return CheckResult(subject, name, "failed", str(error))


def _check_store(workspace: Workspace) -> str:
    workspace.store.check()
    return f"{workspace.store.path} is whole, and can be written."


def _check_password(workspace: Workspace) -> str:
    home = workspace.settings.home
    if not password.read(home):
        raise Caution("There is none yet, so the backend answers anyone on this machine. `suffice connect` makes one.")
    return f"It is in {password.place(home)}."


def _check_models(workspace: Workspace, subject: str, settings: Settings) -> Iterator[CheckResult]:
    """Make a forecast and a mask with the models that the settings name."""

    def forecast() -> str:
        forecaster = workspace.models(settings).forecaster
        forecaster.of_image(_white_square(), settings)
        hardware = forecaster.load()[0].hardware
        finding = f"Version {forecaster.version} loads on {hardware}, and forecasts for {settings.engine}."
        if forecaster.modelled_engine() != settings.engine:
            finding += (
                f" The tool models of {forecaster.modelled_engine()} stand in, "
                f"until `suffice train --engine {settings.engine}` gives it its own."
            )
        return finding

    def segment() -> str:
        models = workspace.models(settings)
        models.engine.segment(_white_square(), Box(8, 8, 56, 56))
        return f"{models.engine_key} loads, and makes a mask."

    yield _run_check(subject, "models", forecast)
    yield _run_check(subject, "engine", segment)


def _white_square() -> Image:
    """Return a 64 x 64 image of a white square on black."""
    return np.pad(np.full((32, 32, 3), 255, np.uint8), ((16, 16), (16, 16), (0, 0)))
