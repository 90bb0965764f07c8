"""A Label Studio project, as the core's `Project`."""

from collections.abc import Sequence

from suffice.errors import SufficeError
from suffice.progress import Track
from suffice.projects import Assignment, Preview, Task
from suffice.settings import Settings
from suffice.workspace import Workspace
from suffice_label_studio import connect, media, versions
from suffice_label_studio.answers import answers
from suffice_label_studio.client import Client
from suffice_label_studio.config import LabelingConfig
from suffice_label_studio.disconnect import disconnect
from suffice_label_studio.preannotation import Preannotator
from suffice_label_studio.queue import Queue
from suffice_label_studio.remote import Remote


class LabelStudioProject:
    def __init__(self, workspace: Workspace, client: Client, project: int) -> None:
        self._workspace = workspace
        self._remote = Remote(client, workspace.store, project)
        self.key, self.title = self._remote.key, self._remote.title

    def tasks(self) -> list[Task]:
        project = self._remote.read()
        config = LabelingConfig.parse(project["label_config"])
        tasks = []
        for task in self._remote.tasks():
            address = config.image_address(task["data"])
            name = media.image_name(task["id"], address)
            tasks.append(Task(str(task["id"]), name, address, answers(task, project, config)))
        return tasks

    def read_image(self, task: Task) -> bytes:
        return media.read_image(self._remote.client, int(task.id), task.image)

    def preview_connection(self, settings: Settings) -> Preview:
        return connect.preview(self._remote, settings)

    def connect(self, settings: Settings) -> None:
        connect.connect(self._remote, settings)

    def disconnect(self, track: Track) -> list[str]:
        return disconnect(self._remote, track)

    def apply(self, assignments: Sequence[Assignment], settings: Settings, track: Track) -> int:
        remote = self._remote
        source = Preannotator.of(self._workspace, remote.client, self.key, remote.read()["label_config"], settings)
        if source.config.advice is None or all(backend["title"] != versions.TITLE for backend in remote.backends()):
            raise SufficeError(f"Suffice is not in this project. Run `suffice connect label-studio:{remote.id}`.")
        return Queue(remote, source, assignments, track).apply()
