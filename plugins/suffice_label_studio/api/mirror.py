"""A project's tasks, kept current by reading only those that have changed.

The copy is also kept in a file, so that a new process need not read the whole project. That file is only a cache.
"""

import json
import logging
import math
import time
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from suffice.errors import SufficeError
from suffice.runtime.files import writing
from suffice_label_studio import Json
from suffice_label_studio.api.client import TASK_FIELDS, Client, where
from suffice_label_studio.results import versions

log = logging.getLogger(__name__)

MARGIN = 20  # seconds, for a write that is stamped before it can be seen
TRUSTED = 24 * 3600  # seconds, after which everything is read again
# Tasks change without being stamped when one of these settings does. Renaming a class everywhere changes the config.
REWRITING = "maximum_annotations", "overlap_cohort_percentage", "skip_queue", "label_config"
PREDICTION_FIELDS = "id", "model_version", "score", "result"
SHORT_RANGE = 200  # tasks, which are read as quickly as they are searched
WORTH_SAVING = 200  # tasks that a new process would have to read again


@dataclass
class _Reading:
    """How the copy was read, and up to when it is complete. Times are in seconds since 1970."""

    conditions: list[object] = field(default_factory=list)  # under which everything was last read
    read_at: float = -math.inf  # when that was
    polled_at: float = -math.inf
    newest: float = -math.inf  # the latest stamp, by the server's clock
    lead: float = -math.inf  # the least by which that clock is ahead of ours

    @property
    def complete_until(self) -> float:
        """Return the stamp up to which every change has been seen. It never passes one that the server has given."""
        return min(self.newest, self.polled_at + self.lead - MARGIN)


class TaskMirror:
    """Holds a copy of one project's tasks."""

    def __init__(self, client: Client, project: int, read_project: Callable[[], Json], file: Path) -> None:
        self._client = client
        self._project = project
        self._read_project = read_project
        self._file = file
        self._tasks: dict[int, Json] = {}
        self._reading = _Reading()
        self._unsaved = 0  # tasks that have been read since the file was written

    def tasks(self) -> list[Json]:
        """Bring the copy up to date, and return the tasks in the order of their ids."""
        if not self._tasks:
            self._load()
        started, project = time.time(), self._read_project()
        conditions = [TASK_FIELDS, *(project[name] for name in REWRITING)]
        is_trusted = conditions == self._reading.conditions and 0 <= started - self._reading.read_at < TRUSTED
        if not (self._tasks and is_trusted and self._catch_up(project)):
            self._reading = _Reading()
            self._tasks = self._read(None)
            self._reading.conditions, self._reading.read_at = conditions, started
        self._reading.polled_at = started
        if self._unsaved >= max(WORTH_SAVING, len(self._tasks) // 50):
            self._save()
        return [self._tasks[number] for number in sorted(self._tasks)]

    def note_imported(self, predictions: Iterable[Json]) -> None:
        """Take in predictions that the server has confirmed, which spares reading their tasks. They have no ids."""
        for prediction in predictions:
            if task := self._tasks.get(prediction["task"]):
                stored = {name: prediction.get(name) for name in PREDICTION_FIELDS}
                self._tasks[task["id"]] = task | {"predictions": [*task["predictions"], stored]}
                self._unsaved += 1

    def forget(self) -> None:
        """Drop the copy and its file, so that everything is read again."""
        self._tasks = {}
        self._file.unlink(missing_ok=True)

    def _catch_up(self, project: Json) -> bool:
        """Read what has changed, and tell whether the copy then agrees with the project's counts.

        Deleted tasks and imported predictions leave no stamp, and show only in those counts.
        """
        self._tasks |= self._read(_changed_since(self._reading.complete_until))
        if self._agrees_with(project):
            return True
        self._mend(sorted(self._tasks), 0, 2**31 - 1)
        return self._agrees_with(self._read_project())

    def _agrees_with(self, project: Json) -> bool:
        return self._counts(list(self._tasks)) == (project["task_number"], project["total_predictions_number"])

    def _mend(self, known: list[int], lowest: int, highest: int) -> None:
        """Find by halving where the server counts otherwise in a range of ids, and read those parts again."""
        among = where("id", "in", "Number", {"min": lowest, "max": highest})
        ours, theirs = self._counts(known), self._client.count_tasks(self._project, among)
        if ours == theirs:
            return
        if len(known) <= SHORT_RANGE or math.dist(ours, theirs) > len(known) / 2:
            found = self._read(among)
            for number in known:
                del self._tasks[number]
            self._tasks |= found
            return
        middle = known[len(known) // 2]
        self._mend(known[: bisect_left(known, middle)], lowest, middle - 1)
        self._mend(known[bisect_left(known, middle) :], middle, highest)

    def _counts(self, numbers: Sequence[int]) -> tuple[int, int]:
        """Count those tasks and their predictions."""
        return len(numbers), sum(len(versions.predictions(self._tasks[number])) for number in numbers)

    def _read(self, among: Json | None) -> dict[int, Json]:
        """Read tasks from the server. One that has not changed stays the same object."""
        tasks, newest = {}, self._reading.newest
        for task in self._client.each_task(self._project, TASK_FIELDS, among=among):
            predictions = versions.predictions(task)
            task["predictions"] = [{name: each.get(name) for name in PREDICTION_FIELDS} for each in predictions]
            known = self._tasks.get(task["id"])
            tasks[task["id"]] = known if known and known == task else task
            newest = max(newest, datetime.fromisoformat(task["updated_at"]).timestamp())
        self._reading.newest, self._reading.lead = newest, max(self._reading.lead, newest - time.time())
        self._unsaved += len(tasks)
        return tasks

    def _load(self) -> None:
        """Take the copy that the file holds, if there is a whole one."""
        try:
            with self._file.open("rb") as lines:
                reading = _Reading(**json.loads(next(lines)))
                self._tasks = {task["id"]: task for task in map(json.loads, lines)}
            self._reading = reading
        except (OSError, StopIteration, ValueError, KeyError, TypeError):
            return

    def _save(self) -> None:
        """Write the whole copy, so that the file is consistent whichever process wrote it last."""
        self._unsaved = 0
        try:
            with writing(self._file) as file:
                for record in vars(self._reading), *self._tasks.values():
                    file.write(f"{json.dumps(record, separators=(',', ':'))}\n".encode())
        except (SufficeError, OSError) as error:
            log.warning("The next start will read the whole project. %s", error)


def _changed_since(moment: float) -> Json:
    stamp = datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    return where("updated_at", "greater", "Datetime", stamp)
