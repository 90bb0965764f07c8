"""A SOURCE on the command line: a folder of images, a forecasts CSV, or a project."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from suffice import plugins
from suffice.errors import SufficeError
from suffice.progress import Track
from suffice.projects import Forecast, Project, Task
from suffice.settings import Settings
from suffice.sources import folder
from suffice.sources.forecasts import read_forecasts
from suffice.workspace import Workspace


@dataclass(frozen=True)
class Source:
    workspace: Workspace
    address: str
    project: Project | None
    settings: Settings

    @classmethod
    def open(cls, workspace: Workspace, address: str, flags: dict[str, Any]) -> "Source":
        if workspace.is_project(address):
            project = workspace.project(address)
            return cls(workspace, address, project, workspace.settings_for(project.key).updated(flags))
        if not Path(address).exists():
            forms = " or ".join(f"{name}:ID" for name in plugins.installed("server"))
            raise SufficeError(f"{address} does not exist. Give a folder of images, a forecasts CSV, or {forms}.")
        return cls(workspace, address, None, workspace.settings.updated(flags))

    @property
    def is_image(self) -> bool:
        path = Path(self.address)
        return not self.project and not path.is_dir() and path.suffix.lower() in folder.SUFFIXES

    def read(self, track: Track) -> tuple[list[Task], dict[Task, Forecast]]:
        """Every task, and a forecast for each whose image can be read."""
        path = Path(self.address)
        if self.project:
            tasks, read, key = self.project.tasks(), self.project.read_image, self.project.key
            if not tasks:
                raise SufficeError(f"The project {self.project.title!r} has no tasks. Import some first.")
        elif path.is_dir() or self.is_image:
            tasks, read, key = folder.folder_tasks(path), folder.read_image, None
        else:
            forecasts = read_forecasts(path)
            return list(forecasts), forecasts
        return tasks, self.workspace.forecaster.forecast_all(tasks, read, self.settings, key, track)
