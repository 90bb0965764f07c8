"""One project on the server, changed only in ways that can be undone."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from datetime import datetime

from suffice.errors import SufficeError
from suffice.segment.fingerprints import short_digest
from suffice.store import Store
from suffice_label_studio import Json
from suffice_label_studio.api.client import Client, NotJson, Refused
from suffice_label_studio.api.mirror import TaskMirror
from suffice_label_studio.api.restore import RestorePoint


def project_key(stamp: str) -> str:
    """Return the store's key for the `<id>.<creation time>` by which the server names a project to a backend."""
    return f"label-studio:{stamp}"


def project_number(key: str) -> str:
    """Return the project's number on the server, from its key in the store."""
    return key.partition(":")[2].partition(".")[0]


def key_of(project: Json) -> str:
    """Return the store's key for a project that the API has returned."""
    return project_key(f"{project['id']}.{int(datetime.fromisoformat(project['created_at']).timestamp())}")


def name_of(account: Json) -> str:
    return str(f"{account['first_name']} {account['last_name']}".strip() or account["email"])


class RemoteProject:
    """Reads and changes one project's settings, tasks, backends and webhooks."""

    def __init__(self, client: Client, store: Store, project: int) -> None:
        self.client = client
        self.store = store
        self.id = project
        self.path = f"/api/projects/{project}"
        fields = self.read()
        self.key = key_of(fields)
        self.title = str(fields["title"])
        file = store.path.with_name("tasks") / f"{short_digest(f'{client.url} {self.key}'.encode())}.jsonl"
        self._mirror = TaskMirror(client, project, self.read, file)

    @property
    def connect_hint(self) -> str:
        """Return the sentence that ends an error which connecting would mend."""
        return f"Run `suffice connect label-studio:{self.id}`."

    def read(self) -> Json:
        """Fetch the project's settings and counts."""
        try:
            project: Json = self.client.call("GET", f"{self.path}/")
        except Refused as error:
            if error.status == 404 and not isinstance(error, NotJson):
                raise SufficeError(
                    f"{self.client.url} has no project {self.id}. Its number is in its address, after /projects/."
                ) from error
            raise
        return project

    def tasks(self) -> list[Json]:
        """Return the tasks in the order of their ids. One that has not changed is the same object as last time."""
        return self._mirror.tasks()

    def note_imported(self, predictions: Iterable[Json]) -> None:
        """Add to the copy of the tasks those predictions, of which the server has taken every one."""
        self._mirror.note_imported(predictions)

    def prediction_ids(self, task: int, version: str) -> list[int]:
        """Fetch the ids of a task's predictions in that version, which an import does not tell."""
        stored = self.client.call("GET", "/api/predictions/", task=task)
        return sorted(prediction["id"] for prediction in stored if prediction["model_version"] == version)

    def forget_tasks(self) -> None:
        """Drop the copy of the tasks that this machine holds."""
        self._mirror.forget()

    def update_task(self, task: int, fields: Json) -> None:
        """Change a task. The parameters spare the server the Data Manager's columns and a long reply."""
        self.client.call("PATCH", f"/api/tasks/{task}/", fields, review="true", include="id")

    def wrote(self, version: str | None) -> bool:
        """Tell whether that version of predictions is a queue that came from this store."""
        return version in self.queue_versions()

    def queue_versions(self) -> list[str]:
        """Return the names of the queues that came from this store, oldest first."""
        return list(self.store.document(self.key, "queue").get("versions", []))

    def note_version(self, version: str) -> None:
        """Record that a queue of that name comes from this store."""
        self.store.save_document(self.key, "queue", {"versions": [*self.queue_versions(), version]})

    def accounts(self) -> dict[str, tuple[str, ...]]:
        """Return the name and the address of everyone in the organization, by their id."""
        return {
            str(account["id"]): (name_of(account), account["email"])
            for account in self.client.call("GET", "/api/users/")
        }

    def backends(self) -> list[Json]:
        backends: list[Json] = self.client.call("GET", "/api/ml/", project=self.id)
        return backends

    def webhooks(self) -> list[Json]:
        webhooks: list[Json] = self.client.call("GET", "/api/webhooks/", project=self.id)
        return webhooks

    def update(self, project: Json, wanted: Json) -> bool:
        """Change the settings that differ, having saved what they were, and tell whether any did."""
        changes = {name: value for name, value in wanted.items() if project[name] != value}
        if changes:
            with self.restore_point() as point:
                point.note_settings(project, list(changes))
            self.client.call("PATCH", f"{self.path}/", changes)
        return bool(changes)

    def restore_point(self) -> AbstractContextManager[RestorePoint]:
        """Open the project's restore point for a block that edits it."""
        return RestorePoint.editing(self.store, self.key)
