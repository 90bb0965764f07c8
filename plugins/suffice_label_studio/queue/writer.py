"""Writing a plan into a project: order by prediction scores, redundancy by each task's overlap.

Each pass reads the project and writes only what differs. A pass that finds nothing to write is the
confirmation, since the server drops bad predictions and ignores scores without a word.

A task's price is its tool's times its open places. So overlaps are lowered first, then tools are changed, and only
then are overlaps raised. Wherever that is interrupted, no more is open than under the old plan or the new.
A version that an interruption has left unfinished is completed by the next attempt, and only then shown.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from suffice.domain.prices import Prices
from suffice.domain.tasks import Assignment
from suffice.errors import SufficeError
from suffice.runtime.progress import Track
from suffice.tools import Tool
from suffice_label_studio import Json
from suffice_label_studio.annotations import answers
from suffice_label_studio.annotations.families import Family, families_of
from suffice_label_studio.annotations.links import Link
from suffice_label_studio.api import bulk, preannotation
from suffice_label_studio.api.client import Refused
from suffice_label_studio.api.context import ProjectContext
from suffice_label_studio.api.remote import RemoteProject
from suffice_label_studio.queue import follow_ups, scores
from suffice_label_studio.results import advice, versions

QUEUE_SETTINGS = {
    "sampling": "Uncertainty sampling",  # lowest score first
    "maximum_annotations": 1,  # above 1, half-done tasks jump the queue
    "show_overlap_first": False,
    "show_collab_predictions": True,
}
MOST_SINGLE_WRITES = 100  # beyond this, an import is quicker
TASKS_A_WRITE = 40  # in a large project, where an import takes as long as one single write for so many tasks
MOST_PASSES = 6


@dataclass(frozen=True)
class Wanted:
    """What a plan wants of one task or follow-up."""

    results: list[Json]  # that it opens with
    annotators: int
    is_served: bool


@dataclass(frozen=True)
class QueueEntry:
    """One task as it is, and as it should be."""

    task: Json
    stored: list[Json]  # its predictions in the queue's version
    prediction: Json  # the `result` and `score` that it should have
    overlap_change: Json | None  # the task's fields to change, if any

    @property
    def is_stale(self) -> bool:
        """Tell whether the task has anything but exactly the prediction that it should have."""
        return [{key: stored[key] for key in self.prediction} for stored in self.stored] != [self.prediction]

    @property
    def closes(self) -> bool:
        """Tell whether the change takes open places away."""
        if self.overlap_change is None or self.task["is_labeled"]:
            return False
        return bool(self.overlap_change["is_labeled"] or self.overlap_change["overlap"] < self.task["overlap"])

    def has_quicker_tool(self, tool_seconds: Mapping[Tool, float]) -> bool:
        """Tell whether the new advice is known to free time. Advice without an installed tool counts as free."""

        def seconds(prediction: Json) -> float:
            tool = advice.advised_tool(prediction)
            return 0 if tool is None else tool_seconds[tool]

        return any(seconds(self.prediction) < seconds(stored) for stored in self.stored)


class QueueWriter:
    """Makes a project hand out its tasks as one plan assigns them."""

    def __init__(
        self, remote: RemoteProject, context: ProjectContext, assignments: Sequence[Assignment], track: Track
    ) -> None:
        self._remote = remote
        self._context = context
        self._assignments = assignments
        self._track = track
        self._regions: dict[str, list[Json]] = {}  # by task, so that masks are made in the first pass only
        self._writes = 0
        self._imported: set[int] = set()  # tasks. One whose prediction was dropped is sent singly, with fewer checks

    def apply(self) -> int:
        """Write until the server agrees with the plan, and count the writes."""
        self._add_follow_ups()
        for _ in range(MOST_PASSES):
            project = self._remote.read()
            tasks = self._remote.tasks()
            version = self._newest_version(tasks)
            entries = self._entries(project, tasks, version)
            due = [entry for entry in entries if entry.is_stale or entry.overlap_change]
            changes = {name: value for name, value in QUEUE_SETTINGS.items() if project[name] != value}
            if not (due or changes) and (version == project["model_version"] or not entries):
                return self._writes
            with self._remote.restore_point() as point:
                point.note_overlaps(tasks, project)

            if "maximum_annotations" in changes:  # which overwrites every overlap
                self._writes += self._remote.update(project, {"maximum_annotations": changes["maximum_annotations"]})
                continue
            self._write_each([entry for entry in due if entry.closes], "Closing tasks", self._write_overlap)
            if version is None or self._needs_new_version(entries):
                version = versions.next_queue(versions.stored_in(tasks))
                self._remote.note_version(version)
                entries = [replace(entry, stored=[]) for entry in entries]
            if version != project["model_version"]:
                self._complete(entries, version)
                self._writes += self._remote.update(project, changes | {"model_version": version})
            elif changes:
                self._writes += self._remote.update(project, changes)
            elif len(lacking := self._lacking(entries)) > _most_single_writes(entries):
                self._import(lacking, version)
            else:
                self._write_singly(due, version)
        names = [self._context.task_name(entry.task) for entry in due[:3]] + list(changes)
        raise SufficeError(f"Label Studio did not keep the plan for {', '.join(names)}. Apply it again.")

    def _add_follow_ups(self) -> None:
        """Create the follow-ups that the server's own list lacks, so that none is made twice."""
        wanted = {assignment.task.id: assignment.follow_up for assignment in self._assignments if assignment.follow_up}
        if not wanted:
            return
        for key, family in self._families(self._remote.tasks()).items():
            if key in wanted and not family.find(wanted[key]):
                task = follow_ups.new_task(family, wanted[key], self._context.config)
                self._remote.client.call("POST", "/api/tasks/", task | {"project": self._remote.id})
                self._writes += 1

    def _newest_version(self, tasks: list[Json]) -> str | None:
        """Return the queue that this store began last, unless there is none or another store has a later one."""
        ours = next(reversed(self._remote.queue_versions()), None)
        latest = max(map(versions.queue_number, versions.stored_in(tasks)), default=0)
        return ours if versions.queue_number(ours) >= latest else None

    def _entries(self, project: Json, tasks: list[Json], version: str | None) -> list[QueueEntry]:
        """Compare every task with the plan: in rank order, and then the follow-ups that are not served."""
        by_id = {task["id"]: task for task in tasks}
        stored, shown = (self._stored_predictions(tasks, each) for each in (version, project["model_version"]))
        wanted = self._wanted(project, tasks, {number: stored[number] or shown[number] for number in stored})

        score = {number: predictions[0]["score"] for number, predictions in stored.items() if predictions}
        served = [number for number in wanted if wanted[number].is_served]
        score |= zip(served, scores.rescore([score.get(number) for number in served]), strict=True)

        entries = []
        for number, wish in wanted.items():
            prediction = {"result": wish.results, "score": scores.LAST if score.get(number) is None else score[number]}
            change = _overlap_change(wish.annotators, by_id[number], project)
            entries.append(QueueEntry(by_id[number], stored[number], prediction, change))
        return entries

    def _stored_predictions(self, tasks: list[Json], version: str | None) -> dict[int, list[Json]]:
        """Return each task's predictions in that version, if this store wrote it."""
        if not self._remote.wrote(version):
            return {task["id"]: [] for task in tasks}
        return {task["id"]: versions.in_version(task, version) for task in tasks}

    def _wanted(self, project: Json, tasks: list[Json], stored: dict[int, list[Json]]) -> dict[int, Wanted]:
        """Return what the plan wants of each task and follow-up, by id."""
        families = self._families(tasks)
        wanted = {}
        for assignment in self._track(self._assignments, "Comparing with the server", len(self._assignments)):
            family = families.get(assignment.task.id)
            if family is None:
                continue
            if not Link.of(family.task):  # otherwise the task itself has been deleted
                annotators = assignment.annotators
                if family.is_corrected and not answers.finishers(family.task, project):
                    annotators = max(0, annotators - 1)  # the correction stands in for a deleted answer
                results = self._results(assignment, family.task, stored[family.task["id"]])
                wanted[family.task["id"]] = Wanted(results, annotators, assignment.is_open)
            if assignment.follow_up and (task := family.find(assignment.follow_up)):
                follow_up = assignment.follow_up
                names = self._names if follow_up.review else {}
                results = follow_ups.opening(family, follow_up, self._context.advice, names)
                # A review by someone whom it was not for leaves it open for one more person.
                unfit = {person for person in answers.finished_by(task, project) if not follow_up.admits(person)}
                wanted[task["id"]] = Wanted(results, annotators=1 + len(unfit), is_served=True)
        for task in filter(Link.of, tasks):
            results = stored[task["id"]][0]["result"] if stored[task["id"]] else []
            wanted.setdefault(task["id"], Wanted(results, annotators=0, is_served=False))
        return wanted

    def _results(self, assignment: Assignment, task: Json, stored: list[Json]) -> list[Json]:
        """Return the advice and the regions that a task is to open with."""
        if stored and assignment.forecast and not assignment.is_open:  # nobody will see it, so it is not worth a write
            return list(stored[0]["result"])
        if assignment.task.id not in self._regions:
            # Deleting an answer reopens its task, so masks that were made from an answer are never stored there.
            several_annotators = assignment.annotators > 1 or assignment.may_grow or bool(answers.submitted(task))
            if assignment.task.hides_predictions and not several_annotators:
                regions = preannotation.with_proposals(self._context, task, assignment.task.offer)
            else:
                regions = preannotation.opening_results(self._context, task, several_annotators)
            self._regions[assignment.task.id] = regions
        return self._context.advice.on_assignment(assignment) + self._regions[assignment.task.id]

    def _needs_new_version(self, entries: list[QueueEntry]) -> bool:
        """Tell whether many predictions have to be replaced, which an import cannot do."""
        outdated = sum(entry.is_stale for entry in entries if entry.stored)
        return not self._imported and outdated > _most_single_writes(entries)

    def _lacking(self, entries: list[QueueEntry]) -> list[QueueEntry]:
        """Return the entries that an import can give their prediction."""
        return [entry for entry in entries if not entry.stored and entry.task["id"] not in self._imported]

    def _complete(self, entries: list[QueueEntry], version: str) -> None:
        """Fill and correct a version that the project does not show yet."""
        outdated = [entry for entry in entries if entry.stored and entry.is_stale]
        self._write_each(outdated, "Correcting the queue", lambda entry: self._write_prediction(entry, version))
        lacking = self._lacking(entries)
        is_empty = not (lacking and self._import(lacking, version)) and not any(entry.stored for entry in entries)
        if entries and is_empty:  # a project can only switch to a version that exists
            self._write_prediction(entries[0], version)

    def _import(self, entries: list[QueueEntry], version: str) -> int:
        """Import the entries' predictions, and count those that the server took."""
        self._imported.update(entry.task["id"] for entry in entries)
        self._writes += 1
        predictions = [_prediction_body(entry, version) for entry in entries]
        taken = bulk.import_predictions(self._remote, self._track(predictions, "Importing predictions", len(entries)))
        if taken == len(predictions):
            self._remote.note_imported(predictions)
        return taken

    def _write_singly(self, due: list[QueueEntry], version: str) -> None:
        """Write the advice that frees time, and then the rest of each task's changes."""
        tool_seconds = Prices.assumed(self._context.settings).tool_seconds

        def advise(entry: QueueEntry) -> None:
            self._write_prediction(entry, version)

        def finish(entry: QueueEntry) -> None:
            # The prediction goes first, so that a second annotator meets no proposal.
            if entry.is_stale and not entry.has_quicker_tool(tool_seconds):
                advise(entry)
            if entry.overlap_change and not entry.closes:
                self._write_overlap(entry)

        quicker = [entry for entry in due if entry.has_quicker_tool(tool_seconds)]
        self._write_each(quicker, "Advising quicker tools", advise)
        self._write_each(due, "Writing the queue", finish)

    def _write_each(self, entries: list[QueueEntry], description: str, write: Callable[[QueueEntry], None]) -> None:
        if not entries:
            return
        for entry in self._track(entries, description, len(entries)):
            try:
                write(entry)
            except Refused as error:
                if error.status != 404:  # a task that has just been deleted is absent from the next pass
                    raise SufficeError(f"{self._context.task_name(entry.task)}: {error}") from error

    def _write_overlap(self, entry: QueueEntry) -> None:
        self._remote.update_task(entry.task["id"], entry.overlap_change or {})
        self._writes += 1

    def _write_prediction(self, entry: QueueEntry, version: str) -> None:
        """Leave the task with exactly its one prediction in that version."""
        client, body = self._remote.client, _prediction_body(entry, version)
        numbers = [stored["id"] for stored in entry.stored]
        if None in numbers:
            numbers = self._remote.prediction_ids(entry.task["id"], version)
        if numbers:
            client.call("PATCH", f"/api/predictions/{numbers[0]}/", body)
        else:
            client.call("POST", "/api/predictions/", body)
        for surplus in numbers[1:]:
            client.call("DELETE", f"/api/predictions/{surplus}/")
        self._writes += 1

    @cached_property
    def _names(self) -> dict[str, str]:
        return {person: called[0] for person, called in self._remote.accounts().items()}

    def _families(self, tasks: list[Json]) -> dict[str, Family]:
        return {str(family.task["id"]): family for family in families_of(tasks, self._context.config)}


def _most_single_writes(entries: list[QueueEntry]) -> int:
    return max(MOST_SINGLE_WRITES, len(entries) // TASKS_A_WRITE)


def _prediction_body(entry: QueueEntry, version: str) -> Json:
    return {"task": entry.task["id"], "model_version": version, **entry.prediction}


def _overlap_change(annotators: int, task: Json, project: Json) -> Json | None:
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
