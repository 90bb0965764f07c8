"""From a batch and a goal to a plan."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from suffice.domain.budget import Budget
from suffice.domain.forecasts import ChanceScale
from suffice.domain.prices import Prices
from suffice.domain.tasks import Assignment, FollowUp, InHand
from suffice.errors import SufficeError
from suffice.planning import allocate, pace, pilot
from suffice.planning.allocate import Allocation
from suffice.planning.demand import Demand, Outcome
from suffice.planning.expectations import demand_of, expectations, with_answers, with_head, without_needless_tools
from suffice.planning.pilot import Measured
from suffice.planning.strategies import Objective
from suffice.settings import Settings
from suffice.sources.batch import Batch
from suffice.tools import TOOLS


@dataclass(frozen=True)
class Target:
    iou: float  # the mean to expect, for the least budget


Goal = Budget | Target | None  # None gives each task the quickest tool that is likely to suffice


@dataclass(frozen=True)
class Plan:
    batch: Batch
    settings: Settings
    goal: Goal
    demand: Demand
    allocation: Allocation
    costs: Prices
    charges: np.ndarray  # the seconds spent on each task
    deleted: float  # the seconds spent on answers that are gone
    follow_ups: Mapping[int, FollowUp]  # by row: those that someone has begun, and that therefore stay open
    pilot: Sequence[int]  # rows
    measured: Measured | None  # by the pilot
    in_hand: int  # tasks that keep their assignment because someone may hold them
    at_risk: float  # seconds of such work that the budget cannot cover

    @property
    def spent(self) -> float:
        return float(self.charges.sum()) + self.deleted

    @cached_property
    def outcome(self) -> Outcome:
        answers = self.demand.outcome(self.allocation.tool, self.allocation.added)
        return replace(answers, seconds=answers.seconds + _price(self.follow_ups, self.costs))

    @property
    def objective(self) -> Objective:
        if isinstance(self.goal, Budget):
            return Objective(self.settings.strategy, self.settings.balance)
        return Objective("joint", balance=0)

    @property
    def budget(self) -> Budget:
        """The one given, or else the one that the plan needs."""
        if isinstance(self.goal, Budget):
            return self.goal
        return Budget(math.ceil(self.spent + self.outcome.seconds - 1e-6), self.settings.hourly_rate)

    @property
    def minimum(self) -> float:
        """The least budget that withholds nothing."""
        return self.spent + _price(self.follow_ups, self.costs) + allocate.minimum(self.demand)

    @property
    def annotators(self) -> np.ndarray:
        return np.asarray(self.demand.answered + self.allocation.added)

    @property
    def seconds(self) -> np.ndarray:
        """Spent and planned."""
        return np.asarray(self.charges + self.demand.cost(self.allocation.tool, self.allocation.added))

    @property
    def settled(self) -> np.ndarray:
        """Which tasks are pre-labeled and need nobody."""
        return np.asarray((self.demand.most == 0) & (self.demand.objects == 0) & (self.annotators == 0))

    @cached_property
    def assignments(self) -> list[Assignment]:
        """In rank order, for a batch that has tasks."""
        tools, annotators, seconds, settled = self.allocation.tool, self.annotators, self.seconds, self.settled
        return [
            Assignment(
                task := self.batch.tasks[row],
                self.batch.by_task.get(task),
                rank,
                TOOLS.names[tools[row]],
                int(annotators[row]),
                float(seconds[row]),
                bool(settled[row]),
                self.follow_ups.get(int(row)),
            )
            for rank, row in enumerate(self.allocation.order, start=1)
        ]


def check(goal: Goal, settings: Settings) -> None:
    """Refuses settings that contradict each other, before any image is read."""
    if not (isinstance(goal, Budget) and settings.strategy == "redundancy"):
        return
    if settings.kind == "instances":
        raise SufficeError("The redundancy strategy goes by the main object, so not for instances. Use joint.")
    if settings.annotators == 1:
        raise SufficeError("The redundancy strategy needs at least two people. Give the team's size with --annotators.")


def make_plan(
    batch: Batch,
    goal: Goal,
    settings: Settings,
    scale: ChanceScale,
    in_hand: Mapping[int, InHand] | None = None,
    sample: Sequence[int] = (),
    begun: Mapping[int, InHand] | None = None,
    deleted: float = 0,
) -> Plan:
    """Plan the work that is left. `in_hand`, the pilot's `sample` and `begun` name rows of the batch.

    Work in hand is kept if the budget covers it, and work that is `begun` in any case. `deleted` is in seconds.
    """
    assumed = Prices.assumed(settings, [answer for task in batch.tasks for answer in task.answers])
    work = [(row, answer) for row, task in enumerate(batch.tasks) for answer in task.work]
    charges = np.zeros(len(batch))
    np.add.at(charges, [row for row, _ in work], pace.charges([answer for _, answer in work], assumed))
    chance, iou = expectations(batch, scale)
    if measured := _measure(batch, sample, iou, assumed, settings):
        costs, (chance, iou) = measured.costs(), expectations(batch, scale, measured.shift[0])
    else:
        costs = pace.of_team(batch.tasks, assumed, per_object=settings.kind == "instances")

    free = demand_of(batch, chance, iou, costs, settings)
    if isinstance(goal, Budget) and settings.strategy == "joint":
        free = without_needless_tools(free)
    follow_ups = {row: each.follow_up for row, each in (begun or {}).items() if each.follow_up}
    kept = {row: each for row, each in (begun or {}).items() if not each.follow_up}
    free = with_answers(free, kept)
    held = kept | {row: each for row, each in (in_hand or {}).items() if free.most[row] and row not in kept}
    demand, at_risk = with_head(free, held, sample), 0.0
    if isinstance(goal, Budget):
        left = max(0.0, goal.seconds - charges.sum() - deleted - _price(follow_ups, costs))
        promised = demand.cost(demand.quickest, demand.fewest)
        if promised[list(held)].sum() > left:
            at_risk = float(promised[[row for row in held if row not in kept]].sum())
            demand, held, left = with_head(free, kept, sample), kept, max(left, float(promised[list(kept)].sum()))
        allocation = allocate.allocate(demand, Objective(settings.strategy, settings.balance), left)
    else:
        allocation = allocate.attain(demand, goal.iou) if goal else allocate.advise(demand)
    past = charges, deleted, follow_ups
    return Plan(batch, settings, goal, demand, allocation, costs, *past, sample, measured, len(held), at_risk)


def _price(follow_ups: Mapping[int, FollowUp], costs: Prices) -> float:
    return sum(costs.redrawing(each.doubts) for each in follow_ups.values())


def _measure(
    batch: Batch, sample: Sequence[int], iou: np.ndarray, costs: Prices, settings: Settings
) -> Measured | None:
    """From each pilot task's first answer. The pilot is served in a random order, so a part of it is a sample too."""
    visited = {row: batch.tasks[row].answers for row in sample if batch.tasks and batch.tasks[row].answers}
    first = {row: done[0] for row, each in visited.items() if (done := [a for a in each if not a.skipped])}
    if len(first) < 2 or (len(first) < pilot.ENOUGH and len(visited) < len(sample)):
        return None
    return pilot.measure(list(first.values()), iou[list(first)], costs, per_object=settings.kind == "instances")
