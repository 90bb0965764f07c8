"""A task's annotations as the core's answers, and as the server counts them."""

import logging

from suffice.errors import SufficeError
from suffice.projects import Answer, Tool
from suffice_label_studio import Json
from suffice_label_studio.config import LabelingConfig
from suffice_label_studio.prompts import tools_used

log = logging.getLogger(__name__)


def answers(task: Json, project: Json, config: LabelingConfig) -> tuple[Answer, ...]:
    return tuple(
        Answer(author(each), _tools(each, config), each.get("lead_time"), skipped=not _counts(each, project))
        for each in task["annotations"]
    )


def submitted(task: Json) -> list[Json]:
    """The task's annotations, without skips."""
    return [each for each in task.get("annotations") or [] if not each.get("was_cancelled")]


def finishers(task: Json, project: Json) -> int:
    """How many people count towards the task's overlap."""
    return len({author(each) for each in task["annotations"] if _counts(each, project)})


def overlap_fields(task: Json, project: Json, overlap: int) -> Json:
    """The server does not recompute `is_labeled` when the overlap changes, so both are always sent."""
    return {"overlap": overlap, "is_labeled": finishers(task, project) >= overlap}


def _counts(annotation: Json, project: Json) -> bool:
    return not annotation["was_cancelled"] or project["skip_queue"] == "IGNORE_SKIPPED"


def author(annotation: Json) -> str:
    author = annotation["completed_by"]
    return str(author["id"] if isinstance(author, dict) else author)


def _tools(annotation: Json, config: LabelingConfig) -> tuple[Tool, ...]:
    if annotation["was_cancelled"]:  # a skip keeps whatever was filled in for it
        return ()
    try:
        return tools_used(annotation["result"] or [], config)
    except (SufficeError, KeyError, TypeError, ValueError) as error:
        log.warning("Annotation %s cannot be read (%r), so it counts as one polygon.", annotation["id"], error)
        return ("polygon",)
