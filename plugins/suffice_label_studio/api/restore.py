"""What a project was like before Suffice changed it. Every value is saved before it is overwritten."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from suffice.schemas import Schema, stored
from suffice.store import Store
from suffice_label_studio import Json
from suffice_label_studio.annotations.answers import finishers


@stored("settings", "overlaps", "silenced_backends", "webhooks", "closed", "connected_at")
@dataclass
class RestorePoint:
    """The values that `disconnect` puts back."""

    settings: Json = field(default_factory=dict)  # the project's fields, the labeling config among them
    overlaps: dict[str, int] = field(default_factory=dict)  # by task id
    silenced_backends: list[int] = field(default_factory=list)  # the team's, no longer interactive
    webhooks: list[str] = field(default_factory=list)  # addresses that registering the backend added
    closed: list[int] = field(default_factory=list)  # tasks that the team had marked as finished by hand
    connected_at: str | None = None  # by the server's clock

    @classmethod
    def load(cls, store: Store, project: str) -> "RestorePoint":
        return store.record(project, "restore", SCHEMA)

    @classmethod
    @contextmanager
    def editing(cls, store: Store, project: str) -> Iterator["RestorePoint"]:
        """Yield the project's restore point, and save it afterwards. The block must not wait for the server."""
        with store.editing(project, "restore") as content:
            point = SCHEMA.load(content)
            yield point
            content |= SCHEMA.dump(point)

    def note_settings(self, project: Json, names: Sequence[str]) -> None:
        """Save those of the project's settings, unless an earlier value is saved already."""
        self.settings = {name: project[name] for name in names} | self.settings

    def note_overlaps(self, tasks: Sequence[Json], project: Json) -> None:
        """Save the overlap of each task that is seen for the first time, and whether it was closed by hand."""
        if "maximum_annotations" in self.settings:  # from then on, a new task's overlap is our doing
            return
        for task in tasks:
            if str(task["id"]) in self.overlaps:
                continue
            self.overlaps[str(task["id"])] = task["overlap"]
            if task["is_labeled"] and finishers(task, project) < task["overlap"]:
                self.closed.append(task["id"])

    def overlap(self, task: Json, project: Json) -> int:
        """Return the overlap that the task had, or would have been given on import."""
        on_import: int = task["overlap"]
        if "maximum_annotations" in self.settings:
            on_import = self.settings["maximum_annotations"] if project["overlap_cohort_percentage"] == 100 else 1
        return self.overlaps.get(str(task["id"]), on_import)


SCHEMA = Schema(RestorePoint, "A project's restore point")
