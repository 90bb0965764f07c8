"""A project's tasks, kept current by reading only those that have changed."""

import math
import time
from datetime import UTC, datetime

from suffice_label_studio import Json
from suffice_label_studio.api.client import TASK_FIELDS, Client, where
from suffice_label_studio.results import versions

MARGIN = 20  # seconds, for a write that is stamped before it can be seen
TRUSTED = 3600  # seconds, after which everything is read again
REWRITING = "maximum_annotations", "overlap_cohort_percentage"  # settings that change tasks without stamping them


class TaskMirror:
    """Holds a copy of one project's tasks."""

    def __init__(self, client: Client, project: int) -> None:
        self._client = client
        self._project = project
        self._tasks: dict[int, Json] = {}
        self._settings: list[object] = []
        self._read_at = -math.inf  # when everything was last read, by `time.monotonic`
        self._polled_at = -math.inf
        self._lead = -math.inf  # the least by which the server's clock is ahead of `time.monotonic`

    def tasks(self, project: Json) -> list[Json]:
        """Bring the copy up to date, and return the tasks in the order of their ids.

        Deleted tasks and imported predictions leave no stamp, and show only in the counts that `project` has.
        """
        started = time.monotonic()
        settings = [project[name] for name in REWRITING]
        is_current = bool(self._tasks) and settings == self._settings and started - self._read_at < TRUSTED
        if is_current:
            self._tasks |= self._read(_changed_since(self._polled_at + self._lead - MARGIN))
        else:
            self._lead = -math.inf  # the server's clock may have been set back
        predictions = sum(len(versions.predictions(task)) for task in self._tasks.values())
        counts = project["task_number"], project["total_predictions_number"]
        if not is_current or (len(self._tasks), predictions) != counts:
            self._tasks = self._read(None)
            self._settings = settings
            self._read_at = started
        self._polled_at = started
        return [self._tasks[number] for number in sorted(self._tasks)]

    def _read(self, among: Json | None) -> dict[int, Json]:
        """Read tasks from the server. One that has not changed stays the same object."""
        tasks = {task["id"]: task for task in self._client.each_task(self._project, TASK_FIELDS, among=among)}
        stamps = (datetime.fromisoformat(task["updated_at"]).timestamp() for task in tasks.values())
        self._lead = max(self._lead, max(stamps, default=-math.inf) - time.monotonic())
        return {key: self._tasks[key] if self._tasks.get(key) == task else task for key, task in tasks.items()}


def _changed_since(moment: float) -> Json:
    stamp = datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    return where("updated_at", "greater", "Datetime", stamp)
