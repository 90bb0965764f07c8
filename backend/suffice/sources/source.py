"""A SOURCE on the command line: a folder of images, a list of URLs, a forecasts CSV, or a project."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from suffice.domain.tasks import Task
from suffice.errors import SufficeError
from suffice.imaging.images import read_file
from suffice.net.fetch import fetch
from suffice.runtime import plugins
from suffice.runtime.progress import Track
from suffice.servers.protocol import Project
from suffice.settings import Settings
from suffice.sources import folder, urls
from suffice.sources.batch import Batch
from suffice.sources.finder import ImageFinder
from suffice.sources.forecasts import read_forecasts
from suffice.workers.forecasting import forecast_readable
from suffice.workspace import Workspace

ON_THE_WEB = "urls"  # stands for a project in the store, so that no URL is fetched twice


@dataclass(frozen=True)
class Source:
    """What a command was pointed at, with the settings that hold for it."""

    workspace: Workspace
    address: str
    project: Project | None
    settings: Settings

    @classmethod
    def open(cls, workspace: Workspace, address: str, flags: dict[str, Any]) -> "Source":
        """Open a project or a path, with the `flags` laid over its settings."""
        if workspace.is_project(address):
            project = workspace.project(address)
            return cls(workspace, address, project, workspace.settings_for(project.key).updated(flags))
        if not Path(address).exists():
            forms = " or ".join(f"{name}:ID" for name in plugins.installed("server"))
            raise SufficeError(f"{address} does not exist. Give a folder of images, a forecasts CSV, or {forms}.")
        return cls(workspace, address, None, workspace.settings.updated(flags))

    @property
    def is_image(self) -> bool:
        return self._suffix in folder.SUFFIXES

    @property
    def is_table(self) -> bool:
        return self._suffix not in (None, *folder.SUFFIXES) and not self._is_list

    def read(self, track: Track) -> Batch:
        """Return every task, with a forecast for each whose image can be read."""
        path, key = Path(self.address), None
        if self.is_table:
            return Batch(*read_forecasts(path))
        if self.project:
            tasks, key = self.project.tasks(), self.project.key
            if not tasks:
                raise SufficeError(f"The project {self.project.title!r} has no tasks. Import some first.")
        elif self._is_list:
            tasks, key = urls.url_tasks(path), ON_THE_WEB
        else:
            tasks = folder.folder_tasks(path)
        if not (forecasts := forecast_readable(self.workspace, tasks, self._read_image, self.settings, key, track)):
            raise SufficeError("No image could be read, so there is nothing to forecast.")
        return Batch.of(tasks, forecasts)

    def image(self, batch: Batch, row: int, images: Path | None) -> bytes:
        """Return a row's image. A table names its images within `images`, or else within its own folder."""
        if batch.tasks:
            return self._read_image(batch.tasks[row])
        finder = ImageFinder(images or Path(self.address).parent)
        return read_file(finder.require([batch.forecasts.names[row]]).path)

    def _read_image(self, task: Task) -> bytes:
        if self.project:
            return self.project.read_image(task)
        return fetch(task.image, self.settings.trusted_hosts) if self._is_list else folder.read_image(task)

    @property
    def _suffix(self) -> str | None:
        """Return the file's suffix, or None for a folder or a project."""
        return None if self.project or Path(self.address).is_dir() else Path(self.address).suffix.lower()

    @cached_property
    def _is_list(self) -> bool:
        return self._suffix is not None and urls.is_list(Path(self.address))
