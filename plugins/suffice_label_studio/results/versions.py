"""The names under which Suffice's predictions are stored, and picking a task's predictions by them.

A queue version holds a plan. It is separate from the weights' version, so that new weights never
disturb the order.
"""

import hashlib
import re
from collections.abc import Iterable

from suffice.forecast.model_set import ModelSet
from suffice.settings import Settings
from suffice_label_studio import Json
from suffice_label_studio.labeling.config import PREFIX

TITLE = "Suffice"  # the backend's; as a project's version it means "ask the backend for each task"
PRELABEL = "suffice-prelabel"  # came with the task, so it counts as the team's own and outlasts `disconnect`
_QUEUE = re.compile(r"suffice-queue-(\d+)")


def for_models(models: ModelSet, settings: Settings) -> str:
    """Return the version that the backend reports. An engine's first version leaves it that of the forecasts."""
    if models.engine_key == settings.engine:
        return f"suffice-{models.forecaster.version}"
    return f"suffice-{hashlib.sha256(models.version.encode()).hexdigest()[:12]}"


def next_queue(versions: Iterable[str | None]) -> str:
    return f"suffice-queue-{max(map(queue_number, versions), default=0) + 1}"


def queue_number(version: str | None) -> int:
    """From 1; or 0 for a version that is no queue."""
    match = _QUEUE.fullmatch(version or "")
    return int(match[1]) if match else 0


def is_ours(version: str | None) -> bool:
    return bool(version == TITLE or queue_number(version) or re.fullmatch(r"suffice-[0-9a-f]{12}", version or ""))


def predictions(task: Json) -> list[Json]:
    return task.get("predictions") or []


def planned(task: Json) -> Json | None:
    """The task's prediction in the newest queue."""
    queued = [each for each in predictions(task) if queue_number(each.get("model_version"))]
    return max(queued, key=lambda each: queue_number(each["model_version"]), default=None)


def prelabel(task: Json) -> Json | None:
    return next((each for each in predictions(task) if each.get("model_version") == PRELABEL), None)


def came_settled(task: Json) -> bool:
    """Whether it was pre-labeled without a doubtful mask."""
    return bool(task["data"].get(f"{PREFIX}doubtful", task["data"].get("doubtful")) == 0)


def standing(task: Json) -> Json:
    """Our prediction that the task opened with; an empty one if there is none."""
    ours = [each for each in predictions(task) if is_ours(each.get("model_version"))]
    return planned(task) or (ours[-1] if ours else prelabel(task) or {"result": []})


def teams_own(task: Json, preferred: str | None) -> Json | None:
    """The team's prediction of the version that their project showed, or else their newest.

    A pre-label takes the place of those that came before it, since it carries their regions.
    """
    theirs = [each for each in predictions(task) if not is_ours(each.get("model_version"))]
    shown = max(theirs, key=lambda each: (each.get("model_version") == preferred, each.get("id", 0)), default=None)
    carrier = prelabel(task)
    return carrier if carrier and shown and carrier.get("id", 0) >= shown.get("id", 0) else shown
