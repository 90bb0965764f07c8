"""The tables of a status."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Literal

from suffice.domain.prices import CONVINCING_ANSWERS, Prices
from suffice.domain.tasks import Answer, Doubt, FollowUp, Task
from suffice.planning.estimates import Estimates
from suffice.scheduler.observer import DisagreementPicture, Observation
from suffice.schemas import stored
from suffice.servers.protocol import Project
from suffice.store.applied_plan import Work
from suffice.tools import TOOLS, Tool

MOST_ESCALATIONS, MOST_DISAGREEMENTS = 200, 12
PACE_POINTS, FEWEST_A_POINT = 24, 5  # on the curve of the pace, and the answers behind each

Basis = Literal["measured", "estimated", "assumed"]


@stored("tool", "uses", "seconds", "confidence", "basis")
@dataclass(frozen=True)
class ToolRow:
    tool: Tool
    uses: int
    seconds: float  # for one use
    confidence: float | None  # the mean
    basis: Basis = "estimated"  # of the seconds


@stored("answers", "seconds")
@dataclass(frozen=True)
class PacePoint:
    """The team's seconds an object over a run of answers."""

    answers: int  # so far, at the end of that run
    seconds: float


@stored("name", "objects", "seconds", "compared", "agreement")
@dataclass(frozen=True)
class GroupRow:
    """The figures of one annotator or one class."""

    name: str
    objects: int
    seconds: float | None  # an object, the median
    compared: int  # answers of the annotator, or objects of the class, on which there is another opinion
    agreement: float | None  # the mean IoU, in which a missed object and another class count 0


@stored("task", "link", "doubts", "state", "review", "is_untouched")
@dataclass(frozen=True)
class Escalation:
    """A follow-up, with its reasons."""

    task: str
    link: str  # to the follow-up
    doubts: tuple[Doubt, ...]
    state: Literal["waiting", "done", "withdrawn"]
    review: str = ""  # what it marks, if it is a review
    is_untouched: bool = False  # whether it was submitted with nothing drawn or clicked


@stored("task", "link", "agreement", "disputes", "annotators", "scene", "id")
@dataclass(frozen=True)
class Disagreement:
    task: str
    link: str
    agreement: float
    disputes: tuple[str, ...]
    annotators: list[str]
    scene: DisagreementPicture
    id: str = ""


@stored("task", "id", "link", "confidence", "annotator", "scene")
@dataclass(frozen=True)
class WeakAnswer:
    """An answer with a doubtful mask."""

    task: str
    id: str  # the task's
    link: str
    confidence: float  # its lowest
    annotator: str
    scene: DisagreementPicture


def tools(estimates: Estimates) -> list[ToolRow]:
    drawn: dict[Tool, list[float | None]] = defaultdict(list)  # the confidences of each tool's masks
    uses, timed, prices = Counter[Tool](), Counter[Tool](), estimates.prices.tool_seconds
    for answer in (answer for task in estimates.tasks for answer in task.work):
        uses += answer.uses
        timed.update(answer.uses.keys() if answer.seconds else ())
        for tool, confidence in zip(answer.tools, answer.confidences, strict=True):
            drawn[tool].append(confidence)
    unmeasured: Basis = "assumed" if prices == Prices.assumed(estimates.settings).tool_seconds else "estimated"
    rows = []
    for tool in TOOLS.for_reports:
        basis: Basis = "measured" if timed[tool] >= CONVINCING_ANSWERS else unmeasured
        confidence = _mean([sure for sure in drawn[tool] if sure is not None])
        rows.append(ToolRow(tool, uses[tool], round(prices[tool], 1), confidence, basis))
    return rows


def pace(estimates: Estimates, paid: Mapping[str, float]) -> list[PacePoint]:
    """Return the seconds an object as the answers came. `paid` lists the answers in the order that rounds saw them."""
    places = {answer: place for place, answer in enumerate(paid)}
    answers = (answer for task in estimates.tasks for answer in task.answers)
    timed = [answer for answer in answers if answer.seconds and not (answer.skipped or answer.is_truth)]
    timed.sort(key=lambda answer: places.get(answer.id, len(places)))
    runs, points = min(PACE_POINTS, len(timed) // FEWEST_A_POINT), []
    for run in range(runs):
        end = (run + 1) * len(timed) // runs
        some = timed[run * len(timed) // runs : end]
        seconds, objects = sum(estimates.charges[each.id] for each in some), sum(each.objects for each in some)
        points.append(PacePoint(end, round(seconds / max(1, objects), 1)))
    return points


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
            is_untouched = not any(answer.tools or answer.clicks for answer in follow_up.answers)
            return Escalation(*known, "done", review, is_untouched and not review)
        return Escalation(*known, "waiting" if follow_up in served else "withdrawn", review)

    found = [(task, follow_up) for task in tasks for follow_up in task.follow_ups]
    found.sort(key=lambda pair: (len(pair[1].id), pair[1].id), reverse=True)
    return [escalation(task, follow_up) for task, follow_up in found[:MOST_ESCALATIONS]]


def disagreements(seen: Observation, names: Mapping[str, str], project: Project) -> list[Disagreement]:
    """Return the widest disagreements, the widest first."""
    rows = []
    for task in seen.batch.tasks:
        if task.id in seen.pictures and (found := seen.findings[task.id]).disputes:
            people, link = [names.get(person, person) for person in found.annotators], project.link(task.id)
            agreement, picture = round(fmean(found.agreement), 3), seen.pictures[task.id]
            rows.append(Disagreement(task.name, link, agreement, found.disputes, people, picture, task.id))
    return sorted(rows, key=lambda row: row.agreement)[:MOST_DISAGREEMENTS]


def worst(estimates: Estimates, seen: Observation, names: Mapping[str, str], project: Project) -> list[WeakAnswer]:
    """Return the answers with the least confident masks, the worst first."""
    rows = []
    for key, confidence in seen.worst.items():
        if key in seen.pictures:
            name, author = estimates.tasks[estimates.rows[key]].name, seen.findings[key].annotators[0]
            rows.append(
                WeakAnswer(name, key, project.link(key), confidence, names.get(author, author), seen.pictures[key])
            )
    return rows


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
