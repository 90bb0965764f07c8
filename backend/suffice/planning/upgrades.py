"""Purchases in the order in which they pay best. Any budget buys the first so many, so one order serves them all."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

SLACK = 1e-9  # for rounding in sums of costs
BLOCK = 8192  # rows at a time, which fit a processor's cache
COLUMN = np.int16  # the type of a column's number


@dataclass(frozen=True)
class OptionTable:
    """Choices, of which each row takes exactly one column. A value of minus infinity rules a choice out."""

    values: np.ndarray
    costs: np.ndarray

    def __len__(self) -> int:
        return len(self.values)

    def value_of(self, choice: np.ndarray) -> np.ndarray:
        """Return the value of each row's chosen column."""
        return np.asarray(self.values[np.arange(len(self)), choice])

    def cost_of(self, choice: np.ndarray) -> np.ndarray:
        """Return the cost of each row's chosen column."""
        return np.asarray(self.costs[np.arange(len(self)), choice])


@dataclass(frozen=True)
class UpgradeSteps:
    """Steps, each of which moves one row from one of its options to a dearer one.

    Here the second row's upgrade pays best, so it comes first. A budget of 5 then has no room for the other:

    >>> table = OptionTable(values=np.array([[1.0, 2.0], [1.0, 5.0]]), costs=np.array([[1.0, 3.0], [1.0, 3.0]]))
    >>> steps = UpgradeSteps.best_first(table)
    >>> steps.row.tolist(), steps.greedy_fill(5).tolist()
    ([1, 0], [0, 1])
    """

    start: np.ndarray  # each row's option before any step
    start_cost: float
    row: np.ndarray
    before: np.ndarray
    after: np.ndarray
    cost: np.ndarray  # that the step adds

    @classmethod
    def best_first(cls, *tables: OptionTable) -> "UpgradeSteps":
        """Return the steps along each row's upper convex hull, the most value for its cost first.

        That is the knapsack's LP relaxation. The rows of several tables are numbered through.
        """
        starts, start_cost, offset = [np.zeros(0, COLUMN)], 0.0, 0
        steps: list[tuple[np.ndarray, ...]] = [(np.zeros(0, int), *np.zeros((2, 0), COLUMN), *np.zeros((2, 0)))]
        for table in tables:
            for first in range(0, len(table), BLOCK):
                block = OptionTable(table.values[first : first + BLOCK], table.costs[first : first + BLOCK])
                starts.append(_cheapest(block))
                start_cost += float(block.cost_of(starts[-1]).sum())
                steps += [(offset + row, *rest) for row, *rest in _hulls(block, starts[-1])]
                offset += len(block)
        row, before, after, cost, slope = map(np.concatenate, zip(*steps, strict=True))
        order = np.argsort(-slope, kind="stable")  # stable, so that a row's steps keep their order
        return cls(np.concatenate(starts), start_cost, row[order], before[order], after[order], cost[order])

    @classmethod
    def in_order(
        cls, rows: np.ndarray, start: np.ndarray, end: np.ndarray, start_cost: float, costs: np.ndarray
    ) -> "UpgradeSteps":
        """Return one step from `start` to `end` for each of `rows`, in their order. The arrays cover every row."""
        return cls(start, start_cost, rows, start[rows], end[rows], costs[rows])

    def __len__(self) -> int:
        return len(self.cost)

    @property
    def full_cost(self) -> float:
        """Return the cost once every step is taken."""
        return self.start_cost + float(self.cost.sum())

    def affordable(self, budget: float) -> int:
        """Count the first steps that fit in the budget, beside the cost of the start."""
        return int(np.searchsorted(self.cost.cumsum(), budget - self.start_cost + SLACK, "right"))

    def gains(self, *tables: np.ndarray, among: slice = slice(None)) -> np.ndarray:
        """Return what each step, or each `among` those, adds to a total, given a figure for every table's options."""
        row, before, after = self.row[among], self.before[among], self.after[among]
        gains, offset = np.zeros(len(row)), 0
        for figures in tables:
            inside = np.flatnonzero((row >= offset) & (row < offset + len(figures)))
            rows = row[inside] - offset
            gains[inside] = figures[rows, after[inside]] - figures[rows, before[inside]]
            offset += len(figures)
        return gains

    def choice_after(self, steps: int) -> np.ndarray:
        """Return each row's option once the first so many steps are taken."""
        choice = self.start.astype(int)
        choice[self.row[:steps]] = self.after[:steps]  # of a row's steps, the last counts
        return choice

    def greedy_fill(self, budget: float) -> np.ndarray:
        """Return each row's option after every step that fits, passing over those that do not."""
        steps = self.affordable(budget)
        choice, left = self.choice_after(steps), budget - self.start_cost - self.cost[:steps].sum()
        rest = np.arange(steps, len(self))
        while True:
            rest = rest[self.cost[rest] <= left + SLACK]
            ready = rest[choice[self.row[rest]] == self.before[rest]]
            if not len(ready):
                return choice
            taken = ready[self.cost[ready].cumsum() <= left + SLACK]
            choice[self.row[taken]] = self.after[taken]
            left -= self.cost[taken].sum()


def _cheapest(table: OptionTable) -> np.ndarray:
    """Return each row's cheapest option, and of several that tie the most valuable."""
    priced = np.where(np.isfinite(table.values), table.costs, np.inf)
    is_cheapest = priced == priced.min(axis=1, keepdims=True)
    return np.asarray(np.where(is_cheapest, table.values, -np.inf).argmax(axis=1), COLUMN)


def _hulls(table: OptionTable, at: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield every row's first step, then every second one, and so on, as (row, before, after, cost, slope)."""
    values, costs = table.values, table.costs
    rows, slope = np.arange(len(table)), np.full(len(table), np.inf)
    while len(rows):
        gain, extra = values[rows] - values[rows, at, None], costs[rows] - costs[rows, at, None]
        slopes = np.divide(gain, extra, out=np.zeros_like(gain), where=extra > SLACK)
        best = slopes.argmax(axis=1).astype(COLUMN)
        chosen = np.arange(len(rows)), best
        slope = np.minimum(slope, slopes[chosen])  # rounding must not make a later step look steeper
        pays = slope > 0
        yield rows[pays], at[pays], best[pays], extra[chosen][pays], slope[pays]
        rows, at, slope = rows[pays], best[pays], slope[pays]
