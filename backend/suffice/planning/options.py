"""The joint strategy's options: first answers, opinions, corrections and reviews in one knapsack, valued in IoU.

An option for a first answer includes what will be spent on correcting it later, which sets that much aside.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from suffice.planning import knapsack
from suffice.planning.demand import NO_TOOL, Allocation, Demand
from suffice.planning.knapsack import Solution
from suffice.planning.quality import NEVER, THRESHOLDS, Prospects
from suffice.planning.upgrades import OptionTable
from suffice.tools import TOOLS

SURE = 0.99  # a tool with this chance of sufficing is not worth replacing
SAMPLE = 20_000  # tasks. A larger batch first learns from so many which thresholds matter
LONGEST_TABLE = 100_000  # tasks. Building a table takes three times its own memory

# Given tasks and a count of further opinions for each, it returns what those are worth.
OpinionWorth = Callable[[Demand, np.ndarray], np.ndarray]
# Given the tables of that share of the tasks, it chooses among them for as large a share of the goal.
Solve = Callable[[Sequence[OptionTable], float], Solution]


@dataclass(frozen=True)
class JointOptions:
    """The tables of the tasks that can have no further opinion, of those that can, of the masks and of the reviews.

    A task's columns are ways of answering it, each at every one of the `thresholds` for sending masks back. The first
    ways are the tools in use, with the fewest answers. The others add one opinion after another, with the likely tool.
    """

    demand: Demand
    opinion_worth: OpinionWorth
    prospects: Prospects
    thresholds: Sequence[int] = range(len(THRESHOLDS))

    @classmethod
    def of(cls, demand: Demand, opinion_worth: OpinionWorth) -> "JointOptions":
        return cls(demand, opinion_worth, Prospects.of(demand.iou, demand.masks))

    @cached_property
    def tables(self) -> list[OptionTable]:
        return [*map(self._answers, self._task_rows), self._corrections(), self._reviews()]

    def at(self, thresholds: Collection[int]) -> "JointOptions":
        return replace(self, thresholds=sorted(thresholds))

    def allocation(self, choice: np.ndarray) -> Allocation:
        """Turn a column for each row of the tables into what that buys."""
        demand = self.demand
        *answers, corrections, reviews = knapsack.by_table(self.tables, choice)
        column = np.zeros(len(demand), int)
        column[np.concatenate(self._task_rows)] = np.concatenate(answers)
        way, place = np.divmod(column, len(self.thresholds))
        tool = np.where(way < len(self._tools), self._tools.take(way, mode="clip"), demand.likely)
        chosen = self.prospects.group, tool, np.take(self.thresholds, place)
        return Allocation(
            tool,
            added=demand.fewest + (way + 1 - len(self._tools)).clip(0),
            redrawn_with=np.where(corrections < len(TOOLS), corrections, NO_TOOL),
            later_gain=float(self._correctable @ (self.prospects.mended[chosen] * (1 - demand.iou[demand.rows, tool]))),
            later_seconds=float(self._correctable @ self.prospects.seconds[chosen]),
            reviewed=reviews > 0,
        )

    @cached_property
    def _tools(self) -> np.ndarray:
        """Return the columns of the tools that any task can use."""
        return np.flatnonzero(self.demand.usable.any(axis=0))

    @cached_property
    def _task_rows(self) -> list[np.ndarray]:
        """Return the rows of each table of tasks."""
        has_room = self.demand.most > self.demand.fewest
        kinds = np.flatnonzero(~has_room), np.flatnonzero(has_room)
        return [part for rows in kinds for part in np.array_split(rows, len(rows) // LONGEST_TABLE + 1)]

    @cached_property
    def _correctable(self) -> np.ndarray:
        """Count each task's new objects that may go back."""
        return np.asarray(self.demand.may_go_back * self.demand.new_objects)

    def _answers(self, rows: np.ndarray) -> OptionTable:
        tasks, objects, group = self.demand.among(rows), self._correctable[rows, None], self.prospects.group[rows]
        # These are by task, tool and threshold.
        gain = (objects * (1 - tasks.iou))[..., None] * self.prospects.mended[..., self.thresholds][group]
        later = objects[..., None] * self.prospects.seconds[..., self.thresholds][group]
        values, costs = tasks.improvements[..., None] + gain, (tasks.fewest[:, None] * tasks.seconds)[..., None] + later

        likely, room = (tasks.rows, tasks.likely), tasks.most - tasks.fewest
        all_values = [np.where(_is_detour(tasks, later), -np.inf, values)[:, self._tools]]
        all_costs = [costs[:, self._tools]]
        for opinions in range(1, room.max(initial=0) + 1):
            worth = np.where(opinions <= room, self.opinion_worth(tasks, np.full(len(tasks), opinions)), -np.inf)
            all_values.append((values[likely] + worth[:, None])[:, None])
            all_costs.append((costs[likely] + opinions * tasks.seconds[likely][:, None])[:, None])
        shape = len(tasks), (len(self._tools) + room.max(initial=0)) * len(self.thresholds)
        return OptionTable(np.hstack(all_values).reshape(shape), np.hstack(all_costs).reshape(shape))

    def _corrections(self) -> OptionTable:
        """Return a column for each tool, and a last one for leaving the mask as it is."""
        masks = self.demand.masks
        values = np.where(masks.gains > 0, masks.gains, -np.inf)
        costs = np.where(masks.gains > 0, masks.seconds, 0)
        return OptionTable(np.pad(values, ((0, 0), (0, 1))), np.pad(costs, ((0, 0), (0, 1))))

    def _reviews(self) -> OptionTable:
        """Return a column for leaving the answer as it is, and one for its review."""
        reviews = self.demand.reviews
        return OptionTable(np.outer(reviews.gains, [0, 1]), np.outer(reviews.seconds, [0, 1]))


def choose(demand: Demand, opinion_worth: OpinionWorth, solve: Solve, budget: float | None = None) -> Allocation:
    """Solve the joint knapsack. Nothing is set aside for later corrections if it could not pay for even one."""
    options = JointOptions.of(demand, opinion_worth)
    found = _solved(options, solve)
    total = float(demand.cost(found.tool, found.added).sum()) + demand.correction_seconds(found)
    left = found.later_seconds + (0 if budget is None else budget - total)
    if found.later_seconds and left < demand.masks.cheapest:
        plain = options.at([NEVER])
        return replace(_allocation(plain, solve(plain.tables, 1)), could_use_more=True)
    return found


def _solved(options: JointOptions, solve: Solve) -> Allocation:
    """Solve a large batch with only the two thresholds around its price, which gives the same bound as all would."""
    if len(options.demand) <= SAMPLE:
        return _allocation(options, solve(options.tables, 1))
    stride = len(options.demand) // SAMPLE + 1
    sample = JointOptions.of(options.demand.sample(stride), options.opinion_worth)
    thresholds = sample.prospects.around(solve(sample.tables, 1 / stride).price)
    while True:
        narrowed = options.at(thresholds)
        found = solve(narrowed.tables, 1)
        if options.prospects.around(found.price) <= thresholds:
            return _allocation(narrowed, found)
        thresholds |= options.prospects.around(found.price)


def _allocation(options: JointOptions, found: Solution) -> Allocation:
    return replace(options.allocation(found.choice), gap=found.gap, price=found.price, could_use_more=found.price > 0)


def _is_detour(tasks: Demand, later: np.ndarray) -> np.ndarray:
    """Tell where a quicker tool and its `later` corrections would take longer than the dearest tool, which is sure."""
    dearest = tasks.rows, np.where(tasks.usable, tasks.seconds, 0).argmax(axis=1)
    direct = np.where(tasks.chance[dearest] >= SURE, tasks.seconds[dearest], np.inf)[:, None, None]
    return np.asarray((tasks.seconds[..., None] < direct) & (tasks.seconds[..., None] + later >= direct))
