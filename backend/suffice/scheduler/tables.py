"""The tables of a status."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Literal

from suffice.domain.tasks import Answer, Doubt, Task
from suffice.planning.estimates import Estimates
from suffice.scheduler.observer import DisagreementPicture, Examined
from suffice.schemas import stored
from suffice.servers.protocol import Project
from suffice.store.applied_plan import AppliedPlan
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
    """An annotator or a class."""

    name: str
    objects: int
    seconds: float | None  # an object, the median
    compared: int  # answers of the annotator, or objects of the class, on which there is another opinion
    agreement: float | None  # the mean IoU, in which a missed object and another class count 0


@stored("task", "link", "doubts", "state")
@dataclass(frozen=True)
class Escalation:
    task: str
    link: str  # to the follow-up
    doubts: tuple[Doubt, ...]
    state: Literal["waiting", "done", "withdrawn"]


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
    drawn = [
        pair for t in estimates.tasks for each in t.work for pair in zip(each.tools, each.confidences, strict=True)
    ]
    uses = Counter(tool for tool, _ in drawn)
    return [
        ToolRow(tool, uses[tool], round(seconds, 1), _mean([c for used, c in drawn if used == tool and c is not None]))
        for tool, seconds in zip(TOOLS.names, estimates.costs.by_column, strict=True)
    ]


def annotators(estimates: Estimates, names: Mapping[str, str]) -> list[GroupRow]:
    groups: dict[str, _Group] = defaultdict(_Group)
    for task, found in zip(estimates.tasks, estimates.findings, strict=True):
        for answer in task.work:
            groups[answer.annotator].add(len(answer.tools), answer.seconds, len(answer.tools))
        for place, person in enumerate(found.annotators if found else ()):
            if found and (agreement := found.agreement_of(place)) is not None:
                groups[person].agreements.append(agreement)
    return sorted((each.row(names.get(key, key)) for key, each in groups.items()), key=lambda row: row.name)


def classes(estimates: Estimates) -> list[GroupRow]:
    """No server times single objects, so an answer's time is shared evenly among them."""
    groups: dict[str | None, _Group] = defaultdict(_Group)
    for task, found in zip(estimates.tasks, estimates.findings, strict=True):
        answers = {each.id: each for each in task.answers}
        for best in found.objects if found else ():
            answer = answers.get(best.answer, Answer("", (), None))
            groups[best.label].add(1, answer.seconds, len(answer.tools))
        for label, agreement in found.class_agreement if found else ():
            groups[label].agreements.append(agreement)
    return sorted((each.row(label or "no class") for label, each in groups.items()), key=lambda row: row.name)


def escalations(tasks: Sequence[Task], ledger: AppliedPlan, project: Project) -> list[Escalation]:
    served = {each.follow_up for each in ledger.queue}
    found = [(task, each) for task in tasks for each in task.follow_ups]
    found.sort(key=lambda pair: (len(pair[1].id), pair[1].id), reverse=True)
    return [
        Escalation(
            task.name,
            project.link(each.id),
            each.doubts,
            "done" if each.is_done else "waiting" if each in served else "withdrawn",
        )
        for task, each in found[:MOST_ESCALATIONS]
    ]


def disagreements(
    estimates: Estimates, examined: Mapping[str, Examined], names: Mapping[str, str], project: Project
) -> list[Disagreement]:
    found = [
        Disagreement(
            task.name,
            project.link(task.id),
            round(fmean(each.agreement), 3),
            each.disputes,
            [names.get(person, person) for person in each.annotators],
            scene,
        )
        for task, each in zip(estimates.tasks, estimates.findings, strict=True)
        if each and (scene := examined[task.id].scene)
    ]
    return sorted(found, key=lambda each: each.agreement)[:MOST_DISAGREEMENTS]


class _Group:
    def __init__(self) -> None:
        self.objects = 0
        self.seconds: list[float] = []
        self.agreements: list[float] = []

    def add(self, objects: int, seconds: float | None, shared_among: int) -> None:
        self.objects += objects
        self.seconds += [seconds / shared_among] if seconds and shared_among else []

    def row(self, name: str) -> GroupRow:
        pace = round(median(self.seconds), 1) if self.seconds else None
        return GroupRow(name, self.objects, pace, len(self.agreements), _mean(self.agreements))


def _mean(values: Sequence[float]) -> float | None:
    return round(fmean(values), 3) if values else None
