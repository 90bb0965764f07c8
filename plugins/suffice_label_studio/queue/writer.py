"""Writing a plan into a project: order by prediction scores, redundancy by each task's overlap.

Each pass reads the project and writes only what differs. A pass that finds nothing to write is the
confirmation, since the server drops bad predictions and ignores scores without a word.

A task's price is its tool's times its open places. So overlaps are lowered first, then tools are changed, and only
then are overlaps raised. Wherever that is interrupted, no more is open than under the old plan or the new.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from suffice.domain.tasks import Assignment
from suffice.errors import SufficeError
from suffice.runtime.progress import Track
from suffice.tools import TOOLS
from suffice_label_studio import Json
from suffice_label_studio.annotations import answers
from suffice_label_studio.annotations.families import Family, families_of
from suffice_label_studio.annotations.links import Link
from suffice_label_studio.api.client import Refused
from suffice_label_studio.api.preannotation import Preannotator
from suffice_label_studio.api.remote import RemoteProject
from suffice_label_studio.queue import follow_ups, scores
from suffice_label_studio.results import advice, versions

ORDERED = {
    "sampling": "Uncertainty sampling",  # lowest score first
    "maximum_annotations": 1,  # above 1, half-done tasks jump the queue
    "show_overlap_first": False,
    "show_collab_predictions": True,
}
MOST_SINGLE_WRITES = 100  # beyond this, importing a whole new version is quicker
MOST_PASSES = 6


@dataclass(frozen=True)
class QueueEntry:
    """One task as it is, and as it should be."""

    task: Json
    stored: list[Json]  # its predictions in the current queue version
    prediction: Json  # the `result` and `score` that it should have
    overlap: Json | None  # the fields to change, if any

    @property
    def is_stale(self) -> bool:
        return [{key: each[key] for key in self.prediction} for each in self.stored] != [self.prediction]

    @property
    def closes(self) -> bool:
        """Whether the change takes open places away."""
        if self.overlap is None or self.task["is_labeled"]:
            return False
        return bool(self.overlap["is_labeled"] or self.overlap["overlap"] < self.task["overlap"])

    @property
    def has_quicker_tool(self) -> bool:
        return any(_tool(self.prediction) < _tool(each) for each in self.stored)


class QueueWriter:
    def __init__(self, remote: RemoteProject, source: Preannotator, assignments: Sequence[Assignment], track: Track):
        self._remote, self._source, self._assignments, self._track = remote, source, assignments, track
        self._regions: dict[str, list[Json]] = {}
        self._writes, self._has_imported = 0, False

    def apply(self) -> int:
        self._add_follow_ups()
        for _ in range(MOST_PASSES):
            project, tasks = self._remote.read(), self._remote.tasks()
            entries = self._entries(project, tasks)
            due = [each for each in entries if each.is_stale or each.overlap]
            unordered = {name: value for name, value in ORDERED.items() if project[name] != value}
            if not (due or unordered):
                return self._writes
            with self._remote.restore_point() as point:
                point.note_overlaps(tasks, project)

            if "maximum_annotations" in unordered:  # which overwrites every overlap
                self._writes += self._remote.update(project, {"maximum_annotations": unordered["maximum_annotations"]})
                continue
            self._write_each([each for each in due if each.closes], "Closing tasks", self._write_overlap)
            if self._needs_new_version(project, entries):
                self._import(project, tasks, entries, unordered)
            elif unordered:
                self._writes += self._remote.update(project, unordered)
            else:
                self._write_singly(due, project["model_version"])
        names = [self._source.name(entry.task) for entry in due[:3]] + list(unordered)
        raise SufficeError(f"Label Studio did not keep the plan for {', '.join(names)}. Apply it again.")

    def _add_follow_ups(self) -> None:
        """The server's own list says which exist, so none is made twice."""
        wanted = {each.task.id: each.follow_up for each in self._assignments if each.follow_up}
        for key, family in self._families(self._remote.tasks() if wanted else []).items():
            if key in wanted and not family.find(wanted[key]):
                task = follow_ups.new_task(family, wanted[key], self._source.config)
                self._remote.client.call("POST", "/api/tasks/", task | {"project": self._remote.id})
                self._writes += 1

    def _entries(self, project: Json, tasks: list[Json]) -> list[QueueEntry]:
        """In rank order, and then the follow-ups that are not served."""
        version = project["model_version"] if self._remote.wrote(project["model_version"]) else object()
        stored = {t["id"]: [p for p in versions.predictions(t) if p["model_version"] == version] for t in tasks}
        served, wanted, known = [], {}, self._families(tasks)  # `wanted` holds each task's results and annotators
        for assignment in self._track(self._assignments, "Comparing with the server", len(self._assignments)):
            if not (family := known.get(assignment.task.id)):
                continue
            number = family.task["id"]
            if not Link.of(family.task):  # otherwise the task itself has been deleted
                stand_in = family.is_corrected and not answers.finishers(family.task, project)
                annotators = max(0, assignment.annotators - stand_in)
                wanted[number] = self._results(assignment, family.task, stored[number]), annotators
                served += [number] * assignment.is_open
            if assignment.follow_up and (task := family.find(assignment.follow_up)):
                wanted[task["id"]] = follow_ups.opening(family, assignment.follow_up, self._source.config), 1
                served.append(task["id"])
        for task in filter(Link.of, tasks):
            wanted.setdefault(task["id"], (stored[task["id"]][0]["result"] if stored[task["id"]] else [], 0))

        score = {number: found[0]["score"] for number, found in stored.items() if found}
        score |= zip(served, scores.rescore([score.get(number) for number in served]), strict=True)
        by_id, entries = {task["id"]: task for task in tasks}, []
        for number, (result, overlap) in wanted.items():
            prediction = {"result": result, "score": scores.LAST if score.get(number) is None else score[number]}
            entries.append(
                QueueEntry(by_id[number], stored[number], prediction, _overlap(overlap, by_id[number], project))
            )
        return entries

    def _results(self, assignment: Assignment, task: Json, stored: list[Json]) -> list[Json]:
        if stored and assignment.forecast and not assignment.is_open:  # nobody will see it, so it is not worth a write
            return list(stored[0]["result"])
        if assignment.task.id not in self._regions:
            several = assignment.annotators > 1 or assignment.may_grow
            self._regions[assignment.task.id] = self._source.results(task, several)
        said = advice.on_assignment(self._source.config, self._source.settings, assignment)
        return said + self._regions[assignment.task.id]

    def _needs_new_version(self, project: Json, entries: list[QueueEntry]) -> bool:
        if not self._remote.wrote(project["model_version"]) or any(len(entry.stored) > 1 for entry in entries):
            return True
        # Whatever an import of ours has just dropped is sent singly, which the server checks less.
        return not self._has_imported and sum(entry.is_stale for entry in entries) > MOST_SINGLE_WRITES

    def _import(self, project: Json, tasks: list[Json], entries: list[QueueEntry], unordered: Json) -> None:
        """An import only appends, so it goes into a new version, and the project then switches to that."""
        version = versions.next_queue(each["model_version"] for t in tasks for each in versions.predictions(t))
        self._remote.note_version(version)
        batch, self._has_imported = [_addressed(entry, version) for entry in entries], True
        for whole in self._track([batch], f"Importing {len(batch)} predictions", 1):
            created = self._remote.client.call("POST", f"{self._remote.path}/import/predictions", whole)["created"]
        if not created:  # a project can only switch to a version that exists
            self._write_prediction(entries[0], version, None)
        self._writes += 1 + self._remote.update(project, unordered | {"model_version": version})

    def _write_singly(self, due: list[QueueEntry], version: str) -> None:
        def advise(entry: QueueEntry) -> None:
            self._write_prediction(entry, version, entry.stored[0]["id"] if entry.stored else None)
            self._writes += 1

        def finish(entry: QueueEntry) -> None:
            if entry.is_stale and not entry.has_quicker_tool:  # first, so that a second annotator meets no proposal
                advise(entry)
            if entry.overlap and not entry.closes:
                self._write_overlap(entry)

        self._write_each([each for each in due if each.has_quicker_tool], "Advising quicker tools", advise)
        self._write_each(due, "Writing the queue", finish)

    def _write_each(self, entries: list[QueueEntry], description: str, write: Callable[[QueueEntry], None]) -> None:
        for entry in self._track(entries, description, len(entries)) if entries else ():
            try:
                write(entry)
            except Refused as error:
                if error.status != 404:  # a task that has just been deleted is absent from the next pass
                    raise SufficeError(f"{self._source.name(entry.task)}: {error}") from error

    def _write_overlap(self, entry: QueueEntry) -> None:
        self._remote.client.call("PATCH", f"/api/tasks/{entry.task['id']}/", entry.overlap)
        self._writes += 1

    def _write_prediction(self, entry: QueueEntry, version: str, existing: int | None) -> None:
        method, path = ("PATCH", f"/api/predictions/{existing}/") if existing else ("POST", "/api/predictions/")
        self._remote.client.call(method, path, _addressed(entry, version))

    def _families(self, tasks: list[Json]) -> dict[str, Family]:
        return {str(each.task["id"]): each for each in families_of(tasks, self._source.config)}


def _addressed(entry: QueueEntry, version: str) -> Json:
    return {"task": entry.task["id"], "model_version": version, **entry.prediction}


def _tool(prediction: Json) -> int:
    """The one that it advises, as an index into TOOLS."""
    tool = ((advice.standing(prediction) or {}).get("meta") or {}).get("tool")
    return TOOLS.index(tool) if tool in TOOLS.names else 0


def _overlap(annotators: int, task: Json, project: Json) -> Json | None:
    """Return the fields that leave the task open for the people who are still missing, or None if it has them.

    The server does not recompute `is_labeled` when the overlap changes, so both are always sent. A withheld task has
    overlap 0 and counts as labeled, which hides it from every stream.
    """
    finishers = answers.finishers(task, project)
    if annotators > finishers:
        wanted = {"overlap": answers.places_taken(task, project) + annotators - finishers, "is_labeled": False}
        return None if wanted.items() <= task.items() else wanted
    is_closed = task["is_labeled"] and task["overlap"] <= finishers
    return None if is_closed else {"overlap": annotators, "is_labeled": True}
