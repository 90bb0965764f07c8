"""The plugin's entry point."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from suffice.errors import SufficeError
from suffice.imaging.images import Image
from suffice.runtime.files import read_text
from suffice.servers.protocol import Archive, Importer, Project
from suffice.settings import Settings
from suffice.workspace import Workspace
from suffice_label_studio.api.client import Client, Refused
from suffice_label_studio.api.remote import key_of, project_key, project_number
from suffice_label_studio.files.archives import FileArchive
from suffice_label_studio.files.importer import LabelStudioImporter
from suffice_label_studio.project import LabelStudioProject
from suffice_label_studio.setup import judging

if TYPE_CHECKING:
    from flask import Blueprint


class LabelStudio:
    """The server that LABEL_STUDIO_URL names. The core's `Server` says what each method does."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._client = Client.from_environment(workspace.settings)
        self.is_configured = bool(self._client.url)

    def check_token(self) -> str:
        return f"{self._client.url} takes it for {self._client.call('GET', '/api/current-user/whoami')['email']}."

    def connected(self) -> list[str]:
        keys = [key for key in self._workspace.store.projects() if key.startswith(project_key(""))]
        return [project_number(key) for key in keys if self._is_on_server(key)]

    def project(self, identifier: str) -> Project:
        if not identifier.isdecimal():
            raise SufficeError(f"A Label Studio project is a number, as in label-studio:3, not {identifier!r}.")
        return LabelStudioProject(self._workspace, self._client, int(identifier))

    def start_judging(self, title: str, images: Iterable[tuple[str, Image]]) -> str:
        return str(judging.start(self._client, title, images))

    def archive(self, path: Path, config: Path | None) -> Archive:
        return FileArchive(path, read_text(config) if config else None, self._client)

    def importer(self, config: Path | None, settings: Settings) -> Importer:
        return LabelStudioImporter(self._workspace, self._client, settings, read_text(config) if config else None)

    def blueprint(self) -> "Blueprint":
        from suffice_label_studio.backend.routes import create_blueprint

        return create_blueprint(self._workspace, self._client)

    def _is_on_server(self, key: str) -> bool:
        """Tell whether the server has that project. The store may also know deleted ones, and other servers'."""
        try:
            return key_of(self._client.call("GET", f"/api/projects/{project_number(key)}/")) == key
        except Refused as error:
            if error.status not in (403, 404):
                raise
            return False
