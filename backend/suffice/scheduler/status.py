"""Where a project stands, as plain figures: for `suffice status`, and through the store for the backend's page."""

import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal

from suffice.domain.budget import Budget
from suffice.domain.tasks import Task
from suffice.planning.estimates import Estimates
from suffice.planning.planner import Decision
from suffice.planning.upgrades import SLACK
from suffice.scheduler import tables
from suffice.scheduler.observer import Examined
from suffice.schemas import Schema, stored
from suffice.servers.protocol import Project
from suffice.store import Store
from suffice.store.applied_plan import AppliedPlan
from suffice.store.spending import Spending

State = Literal["working", "withholding", "unfunded", "spent", "unreadable", "done"]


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
)
@dataclass(frozen=True)
class Status:
    """Amounts are in seconds."""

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

    @classmethod
    def of(
        cls,
        project: Project,
        written: Sequence[Task],
        estimates: Estimates,
        decision: Decision,
        ledger: AppliedPlan,
        memory: Spending,
        examined: Mapping[str, Examined],
        unreadable: Collection[str],
    ) -> "Status":
        """`written` are the tasks once the queue has been applied."""
        budget, names = ledger.budget or Budget(0), project.people()
        spent, committed = sum(memory.paid.values()), sum(map(estimates.price, ledger.queue))
        left, counts = budget.seconds - spent - committed, _counts(estimates, ledger, unreadable)
        work = [each for task in estimates.tasks for each in task.work]
        recorded = sum(each.seconds for each in work if each.seconds)
        timed = sum(estimates.charges[each.id] for each in work if each.seconds)
        ious = _ious(estimates)
        state: State = "unfunded" if left < -SLACK else "withholding" if counts["withheld"] else "working"
        if not committed:
            if decision.queue:  # the next round will ask for it
                state = "working"
            elif decision.withholds or decision.bought.could_use_more or left < -SLACK:
                state = "spent"
            else:
                state = "unreadable" if unreadable else "done"
        return cls(
            title=project.title,
            at=time.time(),
            budget=budget,
            state=state,
            spent=round(spent, 3),
            committed=round(committed, 3),
            left=round(left, 3),
            foreseen=round(max(0, min(left, decision.foreseen)), 3),
            deleted=round(spent - sum(estimates.charges.values()), 3),
            idle=round(max(0, recorded - timed), 3),
            untimed=round(sum(estimates.charges[each.id] for each in work if each.seconds is None), 3),
            tasks=counts,
            iou=round(fmean(ious), 4) if ious else None,
            final_iou=round((sum(ious) + decision.bought.gain) / total, 4)
            if (total := len(ious) + decision.bought.objects)
            else None,
            overhead=round(estimates.costs.overhead, 1),
            objects=round(estimates.costs.objects, 2),
            tools=tables.tools(estimates),
            annotators=tables.annotators(estimates, names),
            classes=tables.classes(estimates),
            escalations=tables.escalations(written, ledger, project),
            disagreements=tables.disagreements(estimates, examined, names, project),
        )

    @classmethod
    def stored(cls, store: Store) -> list["Status"]:
        """Each project's, as its scheduler last left it."""
        return store.records("status", SCHEMA)

    def confirmed(self, store: Store, project: str) -> "Status":
        """Stored, as holding now."""
        current = replace(self, at=time.time())
        store.save_document(project, "status", SCHEMA.dump(current))
        return current

    def figures(self) -> dict[str, object]:
        """For scripts: without the pictures."""
        found = SCHEMA.dump(self, exclude={"disagreements": {"__all__": {"scene"}}})
        return {**found, "budget": self.budget.seconds}

    @property
    def is_short(self) -> bool:
        return self.state not in ("working", "done")

    @property
    def verdict(self) -> str:
        withheld = self.tasks["withheld"]
        waiting = f"{withheld:,} task{' stays' if withheld == 1 else 's stay'} withheld until it is raised."
        over = self.budget.describe(self.spent - self.budget.seconds)
        used = "The budget is spent" + f", and overrun by {over}" * (self.spent > self.budget.seconds + 0.5)
        beyond = (
            f"The queue holds {self.budget.describe(min(-self.left, self.committed))} of work that it does not cover."
        )
        return {
            "working": "Work goes on, within the budget.",
            "withholding": f"The budget does not cover every task. {waiting}",
            "unfunded": f"{used if self.spent >= self.budget.seconds else 'The budget is too small'}. {beyond}",
            "spent": f"{used}. {waiting if withheld else 'No task is withheld.'}",
            "unreadable": (
                f"Tasks whose image or answers cannot be read: {self.tasks['unreadable']:,}. They wait, and the log "
                "names them. All else that is worth buying is done."
            ),
            "done": "Everything worth buying is done.",
        }[self.state]


SCHEMA = Schema(Status, "A project's status")


def _counts(estimates: Estimates, ledger: AppliedPlan, unreadable: Collection[str]) -> dict[str, int]:
    queued = {each.task: each for each in ledger.queue if estimates.price(each)}
    counts = Counter(dict.fromkeys(("finished", "queued", "in_review", "withheld", "skipped", "unreadable"), 0))
    for row, task in enumerate(estimates.tasks):
        if task.id in queued:
            counts["in_review" if task.answered else "queued"] += 1
        elif task.id in unreadable:
            counts["unreadable"] += 1
        elif task.answered or not estimates.demand.fewest[row]:
            counts["finished"] += 1
        else:
            counts["withheld" if estimates.free(task.answers) > 0 else "skipped"] += 1
    return dict(counts)


def _ious(estimates: Estimates) -> list[float]:
    """Of each mask so far: its confidence, or 1 where a hand made it. A bare prompt has none."""
    found: list[float] = []
    for task, each in zip(estimates.tasks, estimates.findings, strict=True):
        if each:
            found += [
                1 if best.confidence is None else best.confidence for best in each.objects if best.confidence != 0
            ]
        elif not task.answered:
            found += task.proposed or ()
    return found
