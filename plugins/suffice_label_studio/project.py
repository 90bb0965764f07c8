"""A Label Studio project, as the core's `Project`."""

from collections.abc import Sequence
from dataclasses import replace

from suffice.archives import Archive
from suffice.errors import SufficeError
from suffice.imports import Importer
from suffice.progress import Track
from suffice.projects import Assignment, Drawing, Judgment, Preview, Task
from suffice.settings import Settings
from suffice.workspace import Workspace
from suffice_label_studio import Json, connect, judging, media, versions
from suffice_label_studio.answers import answers, submitted
from suffice_label_studio.archives import ProjectArchive
from suffice_label_studio.client import Client
from suffice_label_studio.config import LabelingConfig
from suffice_label_studio.disconnect import disconnect
from suffice_label_studio.importing.importer import LabelStudioImporter
from suffice_label_studio.preannotation import Preannotator
from suffice_label_studio.queue import Queue
from suffice_label_studio.remote import Remote
from suffice_label_studio.submissions import drawings


class LabelStudioProject:
    def __init__(self, workspace: Workspace, client: Client, project: int) -> None:
        self._workspace = workspace
        self._remote = Remote(client, workspace.store, project)
        self.key, self.title = self._remote.key, self._remote.title
        self._submitted: dict[str, tuple[list[Json], LabelingConfig]] = {}  # as `tasks` last found them

    def tasks(self) -> list[Task]:
        project = self._remote.read()
        source, found = self._source(project, self._workspace.settings_for(self.key)), self._remote.tasks()
        self._submitted = {str(task["id"]): (submitted(task), source.config) for task in found}
        return [replace(source.as_task(task), answers=answers(task, project, source.config)) for task in found]

    def read_image(self, task: Task) -> bytes:
        return media.read_image(self._remote.client, f"tasks/{task.id}", task.image)

    def drawings(self, task: Task, height: int, width: int) -> list[Drawing]:
        return drawings(*self._submitted[task.id], height, width)

    def judgments(self) -> list[Judgment]:
        return judging.judgments(self._remote)

    def preview_connection(self, settings: Settings) -> Preview:
        return connect.preview(self._remote, settings)

    def connect(self, settings: Settings) -> None:
        connect.connect(self._remote, settings)

    def disconnect(self, track: Track) -> list[str]:
        return disconnect(self._remote, track)

    def apply(self, assignments: Sequence[Assignment], settings: Settings, track: Track) -> int:
        remote = self._remote
        source = self._source(remote.read(), settings)
        if source.config.advice is None or all(backend["title"] != versions.TITLE for backend in remote.backends()):
            raise SufficeError(f"Suffice is not in this project. Run `suffice connect label-studio:{remote.id}`.")
        return Queue(remote, source, assignments, track).apply()

    def archive(self) -> Archive:
        return ProjectArchive(self._remote)

    def importer(self, settings: Settings) -> Importer:
        remote = self._remote
        return LabelStudioImporter(self._workspace, remote.client, settings, remote.read()["label_config"], remote)

    def _source(self, project: Json, settings: Settings) -> Preannotator:
        return Preannotator.of(self._workspace, self._remote.client, self.key, project["label_config"], settings)
