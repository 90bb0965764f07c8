"""Where a project stands, as plain figures: for `suffice status`, and through the store for the backend's page."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Literal

from suffice.domain.budget import Budget
from suffice.domain.tasks import Task
from suffice.measure.figures import Quality
from suffice.planning.plan import Plan
from suffice.planning.upgrades import SLACK
from suffice.scheduler import tables
from suffice.scheduler.observer import Observation
from suffice.scheduler.proposing.summary import ProposalsSummary
from suffice.scheduler.team import Team
from suffice.schemas import Schema, stored
from suffice.servers.protocol import Project
from suffice.store import Store
from suffice.store.applied_plan import Work
from suffice.store.spending import MARK_EVERY, Spending

FORESEEABLE = 10 * 365 * 86400  # seconds

State = Literal["working", "withholding", "unfunded", "spent", "unreadable", "done", "paused"]


@stored(
    "title",
    "at",
    "budget",
    "state",
    "spent",
    "committed",
    "left",
    "foreseen",
    "deleted",
    "idle",
    "untimed",
    "tasks",
    "iou",
    "final_iou",
    "overhead",
    "objects",
    "tools",
    "annotators",
    "classes",
    "escalations",
    "disagreements",
    "proposals",
    "quality",
    "team",
    "address",
    "pace",
    "worst",
    "since",
)
@dataclass(frozen=True)
class Status:
    """A project's spending, quality and tables at one moment. Amounts are in seconds."""

    title: str
    at: float  # seconds since 1970
    budget: Budget
    state: State
    spent: float
    committed: float  # to what the queue holds
    left: float  # below 0 where the two exceed the budget
    foreseen: float  # of what is left, for corrections and opinions still to come
    deleted: float  # of what is spent, on answers that are gone
    idle: float  # recorded, and not counted
    untimed: float  # of what is spent, the price of the tools in answers for which the server has no time
    tasks: dict[str, int]  # by what they wait for
    iou: float | None  # to expect of the masks so far
    final_iou: float | None  # once the funded work is done
    overhead: float
    objects: float  # an image
    tools: list[tables.ToolRow]
    annotators: list[tables.GroupRow]
    classes: list[tables.GroupRow]
    escalations: list[tables.Escalation]  # newest first
    disagreements: list[tables.Disagreement]  # the widest first
    proposals: ProposalsSummary | None = None  # None in a status that an earlier release stored
    quality: Quality | None = None  # likewise
    team: Team = field(default_factory=Team)
    address: str = ""  # such as label-studio:3
    pace: list[tables.PacePoint] = field(default_factory=list)
    worst: list[tables.WeakAnswer] = field(default_factory=list)
    since: tuple[float, float] | None = None  # a moment of the last week, and what had been spent by then

    @classmethod
    def of(
        cls,
        project: Project,
        plan: Plan,
        queue: Sequence[Work],
        seen: Observation,
        written: Sequence[Task],
        proposals: ProposalsSummary,
        spending: Spending,
    ) -> "Status":
        """Sum up a plan and the queue that the server has. `written` are the tasks with that queue's follow-ups."""
        estimates, names = plan.estimates, project.people()
        committed = sum(map(estimates.price, queue))
        left, counts = plan.budget.seconds - plan.spent - committed, _counts(plan, queue, seen.unreadable)
        work = [answer for task in estimates.tasks for answer in task.work]
        idle = sum(answer.seconds - estimates.charges[answer.id] for answer in work if answer.seconds)
        ious, final_iou = estimates.mask_ious(with_bare_prompts=False), plan.outcome.iou
        return cls(
            title=project.title,
            at=time.time(),
            budget=plan.budget,
            state=_state(plan, committed, left, counts),
            spent=round(plan.spent, 3),
            committed=round(committed, 3),
            left=round(left, 3),
            foreseen=round(max(0, min(left, plan.set_aside(queue))), 3),
            deleted=round(plan.deleted, 3),
            idle=round(max(0, idle), 3),
            untimed=round(estimates.untimed, 3),
            tasks=counts,
            iou=round(fmean(ious), 4) if ious else None,
            final_iou=None if final_iou is None else round(final_iou, 4),
            overhead=round(estimates.prices.overhead, 1),
            objects=round(estimates.prices.objects, 2),
            tools=tables.tools(estimates),
            annotators=tables.annotators(estimates, names),
            classes=tables.classes(estimates),
            escalations=tables.escalations(written, queue, project),
            disagreements=tables.disagreements(seen, names, project),
            proposals=proposals,
            quality=Quality.of(estimates.measurement.draws, plan.settings.kind, estimates.prices),
            team=Team.of(project, estimates, names),
            pace=tables.pace(estimates, spending.paid),
            worst=tables.worst(estimates, seen, names, project),
            since=next(iter(spending.marks), None),
        )

    @classmethod
    def by_project(cls, store: Store) -> dict[str, "Status"]:
        """Return the stored statuses by the keys of their projects."""
        return store.records("status", SCHEMA)

    def confirmed(self, store: Store, project: str) -> "Status":
        """Store the status as holding now, and return it."""
        current = replace(self, at=time.time())
        store.save_document(project, "status", SCHEMA.dump(current))
        return current

    def figures(self) -> dict[str, object]:
        """Return the status for scripts, without the pictures."""
        found = SCHEMA.dump(self, exclude={name: {"__all__": {"scene"}} for name in ("disagreements", "worst")})
        return {**found, "budget": self.budget.seconds}

    @property
    def finishes_at(self) -> float | None:
        """Return when the funded work will be done, if the team goes on spending as it has over the last week."""
        began, spent_then = self.since or (self.at, self.spent)
        if self.at - began < MARK_EVERY or self.spent <= spent_then or not self.committed + self.foreseen:
            return None
        wait = (self.committed + self.foreseen) * (self.at - began) / (self.spent - spent_then)
        return self.at + wait if wait < FORESEEABLE else None

    @property
    def is_short(self) -> bool:
        return self.state not in ("working", "done", "paused")

    @property
    def verdict(self) -> str:
        """Return the state in a sentence or two."""
        withheld, overrun = self.tasks["withheld"], self.spent - self.budget.seconds
        waiting = f"{withheld:,} {'task stays' if withheld == 1 else 'tasks stay'} withheld until it is raised."
        used = "The budget is spent"
        if overrun > 0.5:
            used += f", and overrun by {self.budget.describe(overrun)}"
        uncovered = self.budget.describe(min(-self.left, self.committed))
        return {
            "working": "Work goes on, within the budget.",
            "withholding": f"The budget does not cover every task. {waiting}",
            "unfunded": (
                f"{used if overrun >= 0 else 'The budget is too small'}. "
                f"The queue holds {uncovered} of work that it does not cover."
            ),
            "spent": f"{used}. {waiting if withheld else 'No task is withheld.'}",
            "unreadable": (
                f"Tasks whose image or answers cannot be read: {self.tasks['unreadable']:,}. They wait, and the log "
                "names them. All else that is worth buying is done."
            ),
            "done": "Everything worth buying is done.",
            "paused": "The project is paused. Only the work that someone has begun is open.",
        }[self.state]


SCHEMA = Schema(Status, "A project's status")


def _state(plan: Plan, committed: float, left: float, counts: Mapping[str, int]) -> State:
    if plan.settings.paused:
        return "paused"
    if committed:
        if left < -SLACK:
            return "unfunded"
        return "withholding" if counts["withheld"] else "working"
    if plan.queue:  # the next round will ask for it
        return "working"
    if plan.allocation.could_use_more or left < -SLACK:
        return "spent"
    return "unreadable" if counts["unreadable"] else "done"


def _counts(plan: Plan, queue: Sequence[Work], unreadable: Collection[str]) -> dict[str, int]:
    """Count the tasks by what they wait for."""
    estimates = plan.estimates
    queued = {work.task for work in queue if estimates.price(work)}
    counts = dict.fromkeys(("finished", "queued", "in_review", "withheld", "skipped", "unreadable"), 0)
    for row, task in enumerate(estimates.tasks):
        if task.id in queued:
            counts["in_review" if task.answered else "queued"] += 1
        elif task.id in unreadable:
            counts["unreadable"] += 1
        elif not task.answered and estimates.free(task.answers) <= 0:
            counts["skipped"] += 1
        else:
            counts["withheld" if not task.answered and plan.demand.fewest[row] else "finished"] += 1
    return counts
