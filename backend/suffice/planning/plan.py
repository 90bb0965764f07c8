"""What a round has decided, as figures and as the queue that a server is given."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from suffice.domain.budget import Budget
from suffice.domain.tasks import Assignment, FollowUp
from suffice.planning import pace, pilot
from suffice.planning.audit import Audit
from suffice.planning.demand import Allocation, Demand, Outcome
from suffice.planning.estimates import Estimates
from suffice.planning.in_hand import HeldWork
from suffice.planning.pilot import Replicas
from suffice.planning.strategies import Strategy
from suffice.settings import Settings
from suffice.sources.batch import Batch
from suffice.store.applied_plan import Work
from suffice.tools import CHECK, TOOLS


@dataclass(frozen=True)
class Target:
    """A mean IoU to expect, for which a plan finds the budget."""

    iou: float


Goal = Budget | Target | None  # None gives each task the quickest tool that is likely to suffice


@dataclass(frozen=True)
class Plan:
    """The decision of one round. `plan` prints it, `status` sums it up, and `run` and `plan --apply` write it."""

    estimates: Estimates
    goal: Goal
    strategy: Strategy
    demand: Demand
    allocation: Allocation
    order: np.ndarray  # every row, first served first
    follow_ups: Mapping[int, FollowUp]  # by row: those to serve now
    held: HeldWork
    audit: Audit
    spent: float
    became_truth: float  # of that, on answers that have since been marked as ground truth
    elsewhere: float  # as in a `History`
    foreseen: float  # seconds set aside for corrections and random second opinions that cannot be asked for yet
    margin: float  # seconds kept free, in case the images that still wait are crowded
    is_short: bool  # whether the budget fails to cover every task's fewest answers

    @property
    def batch(self) -> Batch:
        return self.estimates.batch

    @property
    def settings(self) -> Settings:
        return self.estimates.settings

    @cached_property
    def outcome(self) -> Outcome:
        return self.demand.outcome(self.allocation)

    @property
    def deleted(self) -> float:
        """Return the seconds that went into answers which are gone."""
        return self.spent - self.became_truth - sum(self.estimates.charges.values())

    @cached_property
    def planned(self) -> float:
        """Return the price of the answers and follow-ups that the plan asks for."""
        return self.outcome.seconds + sum(map(self.estimates.prices.of_follow_up, self.follow_ups.values()))

    @property
    def total(self) -> float:
        """Return the seconds that are spent, open elsewhere, planned and set aside."""
        return self.spent + self.elsewhere + self.planned + self.foreseen

    @property
    def budget(self) -> Budget:
        """Return the budget that was given, or else the one that the plan needs."""
        if isinstance(self.goal, Budget):
            return self.goal
        return Budget(math.ceil(self.total - 1e-6), self.settings.hourly_rate)

    @property
    def minimum(self) -> float:
        """Return the least budget that withholds nothing."""
        follow_ups = (work for work in self.held.kept if work.follow_up)
        return self.spent + self.elsewhere + sum(map(self.estimates.price, follow_ups)) + self.demand.minimum

    @property
    def saving(self) -> float:
        """Return the seconds that proposals are expected to save on the tasks which are priced as drawn."""
        estimates, quickest = self.estimates, TOOLS.index(TOOLS.quickest.name)
        is_drawn = estimates.may_check & estimates.checking.is_foreseen & (self.allocation.tool == quickest)
        saved = estimates.seconds[is_drawn, quickest] - estimates.seconds[is_drawn, TOOLS.index(CHECK.name)]
        return 0 if isinstance(self.goal, Target) else float(saved.clip(0).sum())

    @property
    def counts_on_proposals(self) -> bool:
        """Tell whether its price rests on proposals that are not made yet, so that it cannot be written as it is."""
        return bool((self.estimates.checking.is_foreseen & (self.allocation.tool == TOOLS.index(CHECK.name))).any())

    @cached_property
    def annotators(self) -> np.ndarray:
        """Return each task's people in all, with those who have answered."""
        return np.asarray(self.demand.answered + self.allocation.added)

    @property
    def opinions(self) -> np.ndarray:
        """Return how many of each task's planned answers come after its first."""
        return np.asarray((self.allocation.added - (self.demand.answered == 0)).clip(0))

    @cached_property
    def seconds(self) -> np.ndarray:
        """Return each task's seconds, spent and planned."""
        seconds = self.demand.cost(self.allocation.tool, self.allocation.added)
        seconds[: len(self.batch.tasks)] += [self.estimates.spent_on(task) for task in self.batch.tasks]
        for row, follow_up in self.follow_ups.items():
            seconds[row] += self.estimates.prices.of_follow_up(follow_up)
        return seconds

    @cached_property
    def settled(self) -> np.ndarray:
        """Tell which tasks are pre-labeled and need nobody."""
        return np.asarray((self.demand.most == 0) & (self.demand.objects == 0) & (self.annotators == 0))

    @cached_property
    def replicas(self) -> Replicas | None:
        """Return what the pilot has measured, once it has enough answers."""
        if not (answers := pilot.first_answers(self.batch)):
            return None
        forecast, assumed = (
            self.estimates.forecast_iou[list(answers)],
            pace.assumed_prices(self.batch.tasks, self.settings),
        )
        return pilot.measure(list(answers.values()), forecast, assumed, per_object=self.settings.kind == "instances")

    @cached_property
    def queue(self) -> list[Work]:
        """Return all the work that the plan asks for, first served first. The batch must have tasks."""
        queue, offers = [], self.estimates.offers
        for row in self.order.tolist():
            task, annotators = self.batch.tasks[row].id, int(self.annotators[row])
            if follow_up := self.follow_ups.get(row):
                queue.append(Work(task, follow_up.tool, annotators, follow_up))
            elif self.allocation.added[row]:
                queue.append(Work(task, TOOLS.names[self.allocation.tool[row]], annotators, had_offer=row in offers))
        return queue

    def set_aside(self, queue: Sequence[Work]) -> float:
        """Return the seconds that the plan will need beyond what that queue holds."""
        return max(0, self.planned + self.foreseen - sum(map(self.estimates.price, queue)))

    def assignments(self, queue: Sequence[Work], closed: bool = True) -> list[Assignment]:
        """Return what a server is told: that queue, and then every other task as `closed`."""
        estimates, tasks = self.estimates, self.batch.tasks
        queued = {work.task for work in queue}
        rest = (
            Work(tasks[row].id, TOOLS.names[self.demand.likely[row]], tasks[row].answered)
            for row in self.order.tolist()
            if closed and tasks[row].id not in queued
        )
        assignments = []
        for rank, work in enumerate([*queue, *rest], start=1):
            row = estimates.rows[work.task]
            assignment = Assignment(
                tasks[row],
                self.batch.by_task.get(tasks[row]),
                rank,
                estimates.tool_for(work),
                work.annotators,
                seconds=estimates.spent_on(tasks[row]) + estimates.price(work),
                settled=bool(self.settled[row]),
                follow_up=work.follow_up,
                may_grow=work.may_grow,
            )
            if work.tool == TOOLS.quickest.name and work.had_offer and estimates.may_check[row]:  # drawing was chosen
                assignment = replace(assignment, task=replace(assignment.task, offer=None, hides_predictions=True))
            elif assignment.task.offer:
                offer = estimates.offers.get(row) if assignment.is_for_one_person else None
                assignment = replace(assignment, task=replace(assignment.task, offer=offer))
            assignments.append(assignment)
        return assignments
