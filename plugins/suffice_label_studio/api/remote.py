"""One project on the server, changed only in ways that can be undone."""

from contextlib import AbstractContextManager
from datetime import datetime

from suffice.errors import SufficeError
from suffice.store import Store
from suffice_label_studio import Json
from suffice_label_studio.api.client import Client, Refused
from suffice_label_studio.api.mirror import TaskMirror
from suffice_label_studio.api.restore import RestorePoint


def project_key(stamp: str) -> str:
    """The store's key, from the `<id>.<creation time>` by which the server names a project to a backend."""
    return f"label-studio:{stamp}"


def project_number(key: str) -> str:
    return key.partition(":")[2].partition(".")[0]


def key_of(project: Json) -> str:
    return project_key(f"{project['id']}.{int(datetime.fromisoformat(project['created_at']).timestamp())}")


class RemoteProject:
    def __init__(self, client: Client, store: Store, project: int) -> None:
        self.client, self.store, self.id = client, store, project
        self.path = f"/api/projects/{project}"
        self._mirror = TaskMirror(client, project)
        first = self.read()
        self.key, self.title = key_of(first), str(first["title"])

    def read(self) -> Json:
        try:
            project: Json = self.client.call("GET", f"{self.path}/")
        except Refused as error:
            if error.status == 404 and "no JSON" not in str(error):
                raise SufficeError(
                    f"{self.client.url} has no project {self.id}. Its number is in its address, after /projects/."
                ) from error
            raise
        return project

    def tasks(self) -> list[Json]:
        """By id. A task that has not changed is the same object as last time."""
        return self._mirror.tasks(self.read())

    def wrote(self, version: str | None) -> bool:
        return version in self.queue_versions()

    def queue_versions(self) -> list[str]:
        """Those that came from this store, oldest first."""
        return list(self.store.document(self.key, "queue").get("versions", []))

    def note_version(self, version: str) -> None:
        self.store.save_document(self.key, "queue", {"versions": [*self.queue_versions(), version]})

    def backends(self) -> list[Json]:
        found: list[Json] = self.client.call("GET", "/api/ml/", project=self.id)
        return found

    def webhooks(self) -> list[Json]:
        found: list[Json] = self.client.call("GET", "/api/webhooks/", project=self.id)
        return found

    def update(self, project: Json, wanted: Json) -> bool:
        """Change the settings that differ, having saved what they were. Says whether any did."""
        changes = {name: value for name, value in wanted.items() if project[name] != value}
        if changes:
            with self.restore_point() as point:
                point.note_settings(project, list(changes))
            self.client.call("PATCH", f"{self.path}/", changes)
        return bool(changes)

    def restore_point(self) -> AbstractContextManager[RestorePoint]:
        return RestorePoint.editing(self.store, self.key)
