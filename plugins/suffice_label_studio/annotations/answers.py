"""A task's annotations as the core's answers, and as the server counts them."""

import logging
from collections.abc import Collection

from suffice.domain.tasks import Answer
from suffice.errors import SufficeError
from suffice.tools import Tool
from suffice_label_studio import Json
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.results.prompts import objects_drawn

log = logging.getLogger(__name__)


def answers(task: Json, project: Json, config: LabelingConfig, given: Collection[str] = ()) -> tuple[Answer, ...]:
    """Oldest first. The regions `given` were filled in, and so took no tool."""
    found = []
    for each in sorted(task["annotations"], key=lambda each: each["id"]):
        drawn, skipped = _objects(each, config, given), not _counts(each, project)
        tools, confidences = tuple(tool for tool, _ in drawn), tuple(confidence for _, confidence in drawn)
        is_postponed = skipped and project["skip_queue"] == "REQUEUE_FOR_ME"
        seconds = each.get("lead_time")
        found.append(Answer(author(each), tools, seconds, skipped, confidences, str(each["id"]), is_postponed))
    return tuple(found)


def submitted(task: Json) -> list[Json]:
    """Return the task's annotations without skips, oldest first. The server lists them in no order."""
    found = [each for each in task.get("annotations") or [] if not each.get("was_cancelled")]
    is_numbered = all(isinstance(each.get("id"), int) for each in found)
    return sorted(found, key=lambda each: each.get("import_id") or each["id"]) if is_numbered else found


def finishers(task: Json, project: Json) -> int:
    """How many people count towards the task's overlap."""
    return len({author(each) for each in task["annotations"] if _counts(each, project)})


def places_taken(task: Json, project: Json) -> int:
    """Count the annotations as the server's lock does: also one person's second, and no ground truth."""
    return sum(_counts(each, project) and not each["ground_truth"] for each in task["annotations"])


def postponed(task: Json, project: Json) -> int:
    """Count the people who have skipped the task and will get it again."""
    if project["skip_queue"] != "REQUEUE_FOR_ME":
        return 0
    return len(set(map(author, task["annotations"])) - set(map(author, submitted(task))))


def _counts(annotation: Json, project: Json) -> bool:
    return not annotation["was_cancelled"] or project["skip_queue"] == "IGNORE_SKIPPED"


def author(annotation: Json) -> str:
    """Return the id of the person who made an annotation, or an empty text if a file names nobody."""
    author = annotation.get("completed_by") or ""
    return str(author["id"] if isinstance(author, dict) else author)


def _objects(annotation: Json, config: LabelingConfig, given: Collection[str]) -> list[tuple[Tool, float | None]]:
    if annotation["was_cancelled"]:  # a skip keeps whatever was filled in for it
        return []
    try:
        return objects_drawn([each for each in annotation["result"] or [] if each.get("id") not in given], config)
    except (SufficeError, KeyError, TypeError, ValueError) as error:
        log.warning("Annotation %s cannot be read (%r), so it counts as one polygon.", annotation["id"], error)
        return [("polygon", None)]
