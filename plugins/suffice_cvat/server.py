"""The plugin's entry point. It loads without cvat-sdk, which is an extra."""

import os
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from suffice.errors import SufficeError
from suffice.imaging.images import Image
from suffice.servers.protocol import Archive, Importer, Project
from suffice.settings import Settings
from suffice.workspace import Workspace
from suffice_cvat.unsupported import unsupported

if TYPE_CHECKING:
    from suffice_cvat.api.client import CvatClient


class Cvat:
    """Implements `Server`, whose docstrings describe the methods, for the CVAT at CVAT_URL."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.is_configured = bool(os.environ.get("CVAT_URL"))

    def check_token(self) -> str:
        client = _client()
        return f"{client.url} takes it for {client.call('users.retrieve_self')['username']}."

    def connected(self) -> list[str]:
        prefix = f"cvat:{_client().url}/"
        keys = self._workspace.store.projects()
        return [key.removeprefix(prefix).partition("/")[0] for key in keys if key.startswith(prefix)]

    def project(self, identifier: str) -> Project:
        if not identifier.isdecimal():
            raise SufficeError(f"A CVAT project is a number, as in cvat:3, not {identifier!r}.")
        client = _client()
        from suffice_cvat.project import CvatProject

        return CvatProject(self._workspace, client, int(identifier))

    def start_judging(self, title: str, images: Iterable[tuple[str, Image]]) -> str:
        client = _client()
        from suffice_cvat.writing import judging

        return str(judging.start(client, self._workspace.store, title, images))

    def archive(self, path: Path, config: Path | None) -> Archive:
        raise unsupported("Reading an exported file")

    def importer(self, config: Path | None, settings: Settings) -> Importer:
        raise unsupported("Writing a file of tasks")

    def blueprint(self) -> None:
        """Return no routes, since CVAT calls the functions and never the backend."""


def _client() -> "CvatClient":
    if not find_spec("cvat_sdk"):
        raise SufficeError("A CVAT project needs cvat-sdk. Install Suffice with its extra: pip install '.[cvat]'.")
    from suffice_cvat.api.client import CvatClient

    return CvatClient.from_environment()
