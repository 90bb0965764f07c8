"""The tables of a status."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Literal

from suffice.domain.tasks import Answer, Doubt, FollowUp, Task
from suffice.planning.estimates import Estimates
from suffice.scheduler.observer import DisagreementPicture, Observation
from suffice.schemas import stored
from suffice.servers.protocol import Project
from suffice.store.applied_plan import Work
from suffice.tools import TOOLS, Tool

MOST_ESCALATIONS, MOST_DISAGREEMENTS = 200, 12


@stored("tool", "uses", "seconds", "confidence")
@dataclass(frozen=True)
class ToolRow:
    tool: Tool
    uses: int
    seconds: float  # as measured, once there are uses
    confidence: float | None  # the mean


@stored("name", "objects", "seconds", "compared", "agreement")
@dataclass(frozen=True)
class GroupRow:
    """The figures of one annotator or one class."""

    name: str
    objects: int
    seconds: float | None  # an object, the median
    compared: int  # answers of the annotator, or objects of the class, on which there is another opinion
    agreement: float | None  # the mean IoU, in which a missed object and another class count 0


@stored("task", "link", "doubts", "state", "review")
@dataclass(frozen=True)
class Escalation:
    """A follow-up, with its reasons."""

    task: str
    link: str  # to the follow-up
    doubts: tuple[Doubt, ...]
    state: Literal["waiting", "done", "withdrawn"]
    review: str = ""  # what it marks, if it is a review


@stored("task", "link", "agreement", "disputes", "annotators", "scene")
@dataclass(frozen=True)
class Disagreement:
    task: str
    link: str
    agreement: float
    disputes: tuple[str, ...]
    annotators: list[str]
    scene: DisagreementPicture


def tools(estimates: Estimates) -> list[ToolRow]:
    drawn: dict[Tool, list[float | None]] = defaultdict(list)  # the confidences of each tool's masks
    uses, prices = Counter[Tool](), estimates.prices.tool_seconds
    for answer in (answer for task in estimates.tasks for answer in task.work):
        uses += answer.uses
        for tool, confidence in zip(answer.tools, answer.confidences, strict=True):
            drawn[tool].append(confidence)
    return [
        ToolRow(tool, uses[tool], round(prices[tool], 1), _mean([sure for sure in drawn[tool] if sure is not None]))
        for tool in TOOLS.for_reports
    ]


def annotators(estimates: Estimates, names: Mapping[str, str]) -> list[GroupRow]:
    groups: dict[str, _Group] = defaultdict(_Group)
    for answer in (answer for task in estimates.tasks for answer in task.work):
        groups[answer.annotator].add(answer.objects, answer.seconds, answer.objects)
    for found in estimates.findings.values():
        for place, person in enumerate(found.annotators):
            if (agreement := found.agreement_of(place)) is not None:
                groups[person].agreements.append(agreement)
    return sorted((group.row(names.get(key, key)) for key, group in groups.items()), key=lambda row: row.name)


def classes(estimates: Estimates) -> list[GroupRow]:
    """Return a row for each class. No server times single objects, so an answer's time is shared evenly."""
    groups: dict[str | None, _Group] = defaultdict(_Group)
    for task, found in estimates.findings.items():
        answers = {answer.id: answer for answer in estimates.tasks[estimates.rows[task]].answers}
        for mask in found.objects:
            answer = answers.get(mask.answer, Answer("", (), None))
            groups[mask.label].add(1, answer.seconds, answer.objects)
        for label, agreement in found.class_agreement:
            groups[label].agreements.append(agreement)
    return sorted((group.row(label or "no class") for label, group in groups.items()), key=lambda row: row.name)


def escalations(tasks: Sequence[Task], queue: Sequence[Work], project: Project) -> list[Escalation]:
    """Return the latest follow-ups, the newest first."""
    served = {work.follow_up for work in queue}

    def escalation(task: Task, follow_up: FollowUp) -> Escalation:
        known = task.name, project.link(follow_up.id), follow_up.doubts
        review = follow_up.review.summary if follow_up.review else ""
        if follow_up.is_done:
            return Escalation(*known, "done", review)
        return Escalation(*known, "waiting" if follow_up in served else "withdrawn", review)

    found = [(task, follow_up) for task in tasks for follow_up in task.follow_ups]
    found.sort(key=lambda pair: (len(pair[1].id), pair[1].id), reverse=True)
    return [escalation(task, follow_up) for task, follow_up in found[:MOST_ESCALATIONS]]


def disagreements(seen: Observation, names: Mapping[str, str], project: Project) -> list[Disagreement]:
    """Return the widest disagreements, the widest first."""
    rows = []
    for task in (task for task in seen.batch.tasks if task.id in seen.pictures):
        found = seen.findings[task.id]
        people = [names.get(person, person) for person in found.annotators]
        agreement = round(fmean(found.agreement), 3)
        rows.append(
            Disagreement(task.name, project.link(task.id), agreement, found.disputes, people, seen.pictures[task.id])
        )
    return sorted(rows, key=lambda row: row.agreement)[:MOST_DISAGREEMENTS]


class _Group:
    """Collects the figures of one `GroupRow`."""

    def __init__(self) -> None:
        self.objects = 0
        self.seconds: list[float] = []
        self.agreements: list[float] = []

    def add(self, objects: int, seconds: float | None, shared_among: int) -> None:
        self.objects += objects
        if seconds and shared_among:
            self.seconds.append(seconds / shared_among)

    def row(self, name: str) -> GroupRow:
        pace = round(median(self.seconds), 1) if self.seconds else None
        return GroupRow(name, self.objects, pace, len(self.agreements), _mean(self.agreements))


def _mean(values: Sequence[float]) -> float | None:
    return round(fmean(values), 3) if values else None
