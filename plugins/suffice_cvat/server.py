"""The plugin's entry point. It loads without cvat-sdk, which is an extra."""

from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from suffice.archives import Archive
from suffice.errors import SufficeError
from suffice.images import Image
from suffice.imports import Importer
from suffice.projects import Project
from suffice.settings import Settings
from suffice.workspace import Workspace


class Cvat:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def project(self, identifier: str) -> Project:
        if not identifier.isdecimal():
            raise SufficeError(f"A CVAT project is a number, as in cvat:3, not {identifier!r}.")
        if not find_spec("cvat_sdk"):
            raise SufficeError("A CVAT project needs cvat-sdk. Install Suffice with its extra: pip install '.[cvat]'.")
        from suffice_cvat.client import Client
        from suffice_cvat.project import CvatProject

        return CvatProject(self._workspace, Client.from_environment(), int(identifier))

    def start_judging(self, title: str, images: Iterable[tuple[str, Image]]) -> str:
        raise unsupported("Judging")

    def archive(self, path: Path, config: Path | None) -> Archive:
        raise unsupported("Reading an exported file")

    def importer(self, config: Path | None, settings: Settings) -> Importer:
        raise unsupported("Pre-labeling")

    def blueprint(self) -> None:
        """CVAT calls the functions, and never the backend."""


def unsupported(job: str) -> SufficeError:
    return SufficeError(f"{job} works with Label Studio, and not with CVAT. docs/cvat.md says what does.")
