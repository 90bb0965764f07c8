"""A task's annotations as the core's answers, and as the server counts them."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from suffice.domain.tasks import Answer
from suffice.errors import SufficeError
from suffice.tools import CHECK, POLYGON, TOOLS, Tool
from suffice_label_studio import Json
from suffice_label_studio.annotations.links import Link
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.results.advice import advised_tool, objects_proposed
from suffice_label_studio.results.prompts import clicks_given, objects_drawn, objects_kept

log = logging.getLogger(__name__)


def answers(task: Json, project: Json, config: LabelingConfig, link: Link | None = None) -> tuple[Answer, ...]:
    """Return a task's answers and skips, oldest first. With a follow-up's `link`, what it opened with took no tool."""
    annotations = sorted(task["annotations"], key=lambda annotation: annotation["id"])
    return tuple(_answer(annotation, project, config, link) for annotation in annotations)


def submitted(task: Json) -> list[Json]:
    """Return the task's annotations without skips, oldest first. The server lists them in no order."""
    annotations = [annotation for annotation in task.get("annotations") or [] if not annotation.get("was_cancelled")]
    if all(isinstance(annotation.get("id"), int) for annotation in annotations):
        annotations.sort(key=lambda annotation: annotation.get("import_id") or annotation["id"])
    return annotations


def finishers(task: Json, project: Json) -> int:
    """Count the people who count towards the task's overlap."""
    return len(finished_by(task, project))


def finished_by(task: Json, project: Json) -> set[str]:
    return {author(annotation) for annotation in task["annotations"] if _counts(annotation, project)}


def places_taken(task: Json, project: Json) -> int:
    """Count the annotations as the server's lock does: also one person's second, and no ground truth."""
    return sum(_counts(annotation, project) and not annotation["ground_truth"] for annotation in task["annotations"])


def postponed(task: Json, project: Json) -> int:
    """Count the people who have skipped the task and will get it again."""
    if project["skip_queue"] != "REQUEUE_FOR_ME":
        return 0
    return len(set(map(author, task["annotations"])) - set(map(author, submitted(task))))


def author(annotation: Json) -> str:
    """Return the id of the person who made an annotation, or an empty text if a file names nobody."""
    person = annotation.get("completed_by") or ""
    return str(person.get("id", "") if isinstance(person, dict) else person)


def _counts(annotation: Json, project: Json) -> bool:
    return not annotation["was_cancelled"] or project["skip_queue"] == "IGNORE_SKIPPED"


def _answer(annotation: Json, project: Json, config: LabelingConfig, link: Link | None) -> Answer:
    is_skipped = not _counts(annotation, project)
    answer = Answer(
        annotator=author(annotation),
        tools=(),
        seconds=annotation.get("lead_time"),
        skipped=is_skipped,
        id=str(annotation["id"]),
        is_postponed=is_skipped and project["skip_queue"] == "REQUEUE_FOR_ME",
        is_truth=bool(annotation.get("ground_truth")) and not annotation["was_cancelled"],
    )
    if annotation["was_cancelled"]:  # a skip keeps whatever was filled in for it
        return answer
    try:
        return _with_work(answer, annotation, config, link)
    except (SufficeError, KeyError, TypeError, ValueError) as error:
        log.warning("Annotation %s cannot be read (%r), so it counts as one polygon.", annotation["id"], error)
        return replace(answer, tools=(POLYGON.name,), confidences=(None,))


def _with_work(answer: Answer, annotation: Json, config: LabelingConfig, link: Link | None) -> Answer:
    """Return the answer with what its annotation drew, checked and clicked."""
    results, given = annotation["result"] or [], link.given if link else {}
    own = [result for result in results if result.get("id") not in given]
    advised = [doubt.tool for doubt in link.doubts] if link else [advised_tool(annotation)]
    objects = [(_as_advised(tool, advised), confidence) for tool, confidence in objects_drawn(own, config)]
    review = link.review if link else None
    objects += [(CHECK.name, None)] * (len(review.suspicions) if review else advised.count(CHECK.name) if link else 0)
    kept = objects_kept(own, config)
    return replace(
        answer,
        tools=tuple(tool for tool, _ in objects),
        confidences=tuple(confidence for _, confidence in objects),
        kept=kept,
        removed=max(0, objects_proposed(annotation) - kept),
        clicks=clicks_given(results, config, given),
        reviewed=review.objects if review else None,
    )


def _as_advised(drawn: Tool, advised: Sequence[Tool | None]) -> Tool:
    """Return the advised tool that leaves the shape which was drawn. The editor cannot tell such tools apart."""
    for tool in advised:
        if tool is not None and TOOLS[tool].shape == TOOLS[drawn].shape:
            return tool
    return drawn
