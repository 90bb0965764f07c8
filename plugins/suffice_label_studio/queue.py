"""Writing a plan into a project: order by prediction scores, redundancy by each task's overlap.

Each pass reads the project and writes only what differs. A pass that finds nothing to write is the
confirmation, since the server drops bad predictions and ignores scores without a word.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from suffice.errors import SufficeError
from suffice.progress import Track
from suffice.projects import Assignment
from suffice_label_studio import Json, advice, answers, scores, versions
from suffice_label_studio.client import Refused
from suffice_label_studio.preannotation import Preannotator
from suffice_label_studio.remote import Remote

ORDERED = {
    "sampling": "Uncertainty sampling",  # lowest score first
    "maximum_annotations": 1,  # above 1, half-done tasks jump the queue
    "show_overlap_first": False,
    "show_collab_predictions": True,
}
MOST_SINGLE_WRITES = 100  # beyond this, importing a whole new version is quicker
MOST_PASSES = 5


@dataclass(frozen=True)
class Entry:
    """One task as it is, and as it should be."""

    assignment: Assignment
    stored: list[Json]  # its predictions in the current queue version
    prediction: Json  # the `result` and `score` that it should have
    overlap: Json | None  # the fields to change, if any

    @property
    def is_stale(self) -> bool:
        return [{key: each[key] for key in self.prediction} for each in self.stored] != [self.prediction]


class Queue:
    def __init__(self, remote: Remote, source: Preannotator, assignments: Sequence[Assignment], track: Track):
        self._remote, self._source, self._assignments, self._track = remote, source, assignments, track
        self._regions: dict[str, list[Json]] = {}
        self._writes = 0

    def apply(self) -> int:
        for _ in range(MOST_PASSES):
            project, tasks = self._remote.read(), self._remote.tasks()
            entries = self._entries(project, {str(task["id"]): task for task in tasks})
            due = [entry for entry in entries if entry.is_stale or entry.overlap]
            unordered = {name: value for name, value in ORDERED.items() if project[name] != value}
            if not (due or unordered):
                return self._writes
            with self._remote.restore_point() as point:
                point.note_overlaps(tasks)

            if self._needs_new_version(project, entries):
                self._import(project, tasks, entries, unordered)
            elif unordered:
                self._writes += self._remote.update(project, unordered)
            else:
                for entry in self._track(due, "Writing the queue", len(due)):
                    self._write(entry, project["model_version"])
        names = [entry.assignment.task.name for entry in due[:3]] + list(unordered)
        raise SufficeError(f"Label Studio did not keep the plan for {', '.join(names)}. Apply it again.")

    def _entries(self, project: Json, tasks: dict[str, Json]) -> list[Entry]:
        assignments = [each for each in self._assignments if each.task.id in tasks]
        version = project["model_version"] if versions.queue_number(project["model_version"]) else object()
        stored = {
            key: [each for each in versions.predictions(task) if each["model_version"] == version]
            for key, task in tasks.items()
        }
        score = {key: found[0]["score"] for key, found in stored.items() if found}
        served = [each.task.id for each in assignments if each.is_open]
        score |= zip(served, scores.rescore([score.get(key) for key in served]), strict=True)

        entries = []
        for assignment in self._track(assignments, "Comparing with the server", len(assignments)):
            key = assignment.task.id
            result = self._advice(assignment, stored[key]) + self._regions_of(assignment, tasks[key])
            prediction = {"result": result, "score": scores.LAST if score.get(key) is None else score[key]}
            entries.append(Entry(assignment, stored[key], prediction, _overlap(assignment, tasks[key], project)))
        return entries

    def _advice(self, assignment: Assignment, stored: list[Json]) -> list[Json]:
        shown = [result for each in stored[:1] for result in each["result"] if result.get("id") == advice.ID]
        if shown and assignment.forecast and not assignment.is_open:  # nobody will read it, so it is not worth a write
            return shown
        return advice.on_assignment(self._source.config, self._source.settings, assignment)

    def _regions_of(self, assignment: Assignment, task: Json) -> list[Json]:
        if assignment.task.id not in self._regions:
            self._regions[assignment.task.id] = self._source.results(task, assignment.annotators > 1)
        return self._regions[assignment.task.id]

    def _needs_new_version(self, project: Json, entries: list[Entry]) -> bool:
        if not versions.queue_number(project["model_version"]) or any(len(entry.stored) > 1 for entry in entries):
            return True
        # Whatever an import of ours has just dropped is sent singly, which the server checks less.
        return not self._writes and sum(entry.is_stale for entry in entries) > MOST_SINGLE_WRITES

    def _import(self, project: Json, tasks: list[Json], entries: list[Entry], unordered: Json) -> None:
        """An import only appends, so it goes into a new version, and the project then switches to that."""
        version = versions.next_queue(each["model_version"] for t in tasks for each in versions.predictions(t))
        batch = [_addressed(entry, version) for entry in entries]
        for whole in self._track([batch], f"Importing {len(batch)} predictions", 1):
            created = self._remote.client.call("POST", f"{self._remote.path}/import/predictions", whole)["created"]
        if not created:  # a project can only switch to a version that exists
            self._write_prediction(entries[0], version, None)
        self._writes += 1 + self._remote.update(project, unordered | {"model_version": version})

    def _write(self, entry: Entry, version: str) -> None:
        try:
            if entry.is_stale:  # first, so that a second annotator never meets a proposed mask
                self._write_prediction(entry, version, entry.stored[0]["id"] if entry.stored else None)
                self._writes += 1
            if entry.overlap:
                self._remote.client.call("PATCH", f"/api/tasks/{entry.assignment.task.id}/", entry.overlap)
                self._writes += 1
        except Refused as error:
            if error.status != 404:  # a task that has just been deleted is absent from the next pass
                raise SufficeError(f"{entry.assignment.task.name}: {error}") from error

    def _write_prediction(self, entry: Entry, version: str, existing: int | None) -> None:
        method, path = ("PATCH", f"/api/predictions/{existing}/") if existing else ("POST", "/api/predictions/")
        self._remote.client.call(method, path, _addressed(entry, version))


def _addressed(entry: Entry, version: str) -> Json:
    return {"task": int(entry.assignment.task.id), "model_version": version, **entry.prediction}


def _overlap(assignment: Assignment, task: Json, project: Json) -> Json | None:
    """A withheld task has overlap 0 and counts as labeled, which hides it from every stream."""
    wanted = answers.overlap_fields(task, project, assignment.annotators)
    if wanted["is_labeled"] and task["is_labeled"] and task["overlap"] <= answers.finishers(task, project):
        return None
    return None if all(task[name] == value for name, value in wanted.items()) else wanted
