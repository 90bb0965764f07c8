"""The names under which Suffice's predictions are stored, and picking a task's predictions by them.

A queue version holds a plan. It is separate from the models' version, so that new models never disturb the order.
"""

import hashlib
import re
from collections.abc import Iterable
from functools import lru_cache

from suffice.errors import SufficeError
from suffice.forecast.model_set import ModelSet
from suffice.settings import Settings
from suffice_label_studio import Json
from suffice_label_studio.labeling.config import PREFIX

TITLE = "Suffice"  # the backend's; as a project's version it means "ask the backend for each task"
PRELABEL = "suffice-prelabel"  # came with the task, so it counts as the team's own and outlasts `disconnect`
_QUEUE = re.compile(r"suffice-queue-(\d+)")
_MODELS = re.compile(r"suffice-[0-9a-f]{12}")


def for_models(models: ModelSet, settings: Settings) -> str:
    """Return the version that the backend reports for a project's models.

    An engine as it was first released has its name for a key, and then the version is that of the forecasts alone.
    """
    try:
        if models.engine_key == settings.engine:
            return f"suffice-{models.forecaster.version}"
        version = models.version
    except SufficeError:  # the forecast models cannot be read, and masks are made all the same
        version = models.engine_key
    return f"suffice-{hashlib.sha256(version.encode()).hexdigest()[:12]}"


def next_queue(versions: Iterable[str | None]) -> str:
    """Return the name of the queue that follows the newest among those versions."""
    return f"suffice-queue-{max(map(queue_number, versions), default=0) + 1}"


def queue_number(version: str | None) -> int:
    """Return a queue's number, which counts from 1, or 0 for a version that is no queue."""
    match = _QUEUE.fullmatch(version or "")
    return int(match[1]) if match else 0


@lru_cache
def is_ours(version: str | None) -> bool:
    """Tell whether a version is the backend's or a queue's. Pre-labels are not."""
    return bool(version == TITLE or queue_number(version) or _MODELS.fullmatch(version or ""))


def predictions(task: Json) -> list[Json]:
    return task.get("predictions") or []


def in_version(task: Json, version: str | None) -> list[Json]:
    return [prediction for prediction in predictions(task) if prediction["model_version"] == version]


def stored_in(tasks: Iterable[Json]) -> set[str]:
    """Return the versions of which those tasks have predictions."""
    versions = {prediction.get("model_version") for task in tasks for prediction in predictions(task)}
    return {version for version in versions if version is not None}


def planned(task: Json) -> Json | None:
    """Return the task's prediction in the newest queue."""
    queued = [prediction for prediction in predictions(task) if queue_number(prediction.get("model_version"))]
    return max(queued, key=lambda prediction: queue_number(prediction["model_version"]), default=None)


def prelabel(task: Json) -> Json | None:
    """Return the prediction that `suffice prelabel` gave the task."""
    return next((prediction for prediction in predictions(task) if prediction.get("model_version") == PRELABEL), None)


def came_settled(task: Json) -> bool:
    """Tell whether the task was pre-labeled without a doubtful mask."""
    return bool(task["data"].get(f"{PREFIX}doubtful", task["data"].get("doubtful")) == 0)


def opened_with(task: Json) -> Json:
    """Return Suffice's prediction that the task opened with, or an empty one if there is none."""
    if queued := planned(task):
        return queued
    if ours := [prediction for prediction in predictions(task) if is_ours(prediction.get("model_version"))]:
        return ours[-1]
    return prelabel(task) or {"result": []}


def teams_own(task: Json, preferred: str | None) -> Json | None:
    """Return the team's prediction of the version that their project showed, or else their newest.

    A pre-label takes the place of those that came before it, since it carries their regions.
    """

    def precedence(prediction: Json) -> tuple[bool, int]:
        return prediction.get("model_version") == preferred, prediction.get("id", 0)

    theirs = [prediction for prediction in predictions(task) if not is_ours(prediction.get("model_version"))]
    shown = max(theirs, key=precedence, default=None)
    prelabeled = prelabel(task)
    if prelabeled and shown and prelabeled.get("id", 0) >= shown.get("id", 0):
        return prelabeled
    return shown
