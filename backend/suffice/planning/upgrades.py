"""Purchases in the order in which they pay best. Any budget buys the first so many, so one ladder serves them all."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

SLACK = 1e-9  # for rounding in sums of costs
BLOCK = 8192  # rows at a time, which fit a processor's cache


@dataclass(frozen=True)
class UpgradeSteps:
    """Each step moves one row from one of its options to a dearer one."""

    start: np.ndarray  # each row's option before any step
    row: np.ndarray
    before: np.ndarray
    after: np.ndarray
    cost: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, costs: np.ndarray) -> "UpgradeSteps":
        """Along each row's upper convex hull, most value for its cost first: the knapsack's LP relaxation.

        Both are N x K, and a value of minus infinity rules an option out.
        """
        start = np.empty(len(values), np.int8)
        steps: list[tuple[np.ndarray, ...]] = []
        for first in range(0, len(values), BLOCK):
            block = slice(first, first + BLOCK)
            start[block] = _cheapest(values[block], costs[block])
            steps += [(first + row, *rest) for row, *rest in _hulls(values[block], costs[block], start[block])]
        row, before, after, cost, slope = map(np.concatenate, zip(*steps, strict=True))
        order = np.argsort(-slope, kind="stable")  # stable, so that a row's steps keep their order
        return cls(start, row[order], before[order], after[order], cost[order])

    @classmethod
    def through(cls, rows: np.ndarray, start: np.ndarray, end: np.ndarray, costs: np.ndarray) -> "UpgradeSteps":
        """One step for each of `rows`, in their order. The other arrays cover every row."""
        return cls(start, rows, start[rows], end[rows], costs[rows])

    def reach(self, budgets: float | np.ndarray) -> np.ndarray:
        """How many steps each budget buys."""
        return np.asarray(np.searchsorted(self.cost.cumsum(), budgets + SLACK, "right"))

    def gains(self, values: np.ndarray, steps: int | slice = slice(None)) -> np.ndarray:
        """What each of those steps adds to a total over N x K `values`."""
        return np.asarray(values[self.row[steps], self.after[steps]] - values[self.row[steps], self.before[steps]])

    def options_after(self, steps: int) -> np.ndarray:
        options = self.start.astype(int)
        options[self.row[:steps]] = self.after[:steps]  # of a row's steps, the last counts
        return options

    def climb(self, budget: float) -> np.ndarray:
        """The options after every step that fits, passing over those that do not."""
        steps = int(self.reach(budget))
        options, left = self.options_after(steps), budget - self.cost[:steps].sum()
        rest = np.arange(steps, len(self.cost))
        while True:
            rest = rest[self.cost[rest] <= left + SLACK]
            ready = rest[options[self.row[rest]] == self.before[rest]]
            if not len(ready):
                return options
            taken = ready[self.cost[ready].cumsum() <= left + SLACK]
            options[self.row[taken]], left = self.after[taken], left - self.cost[taken].sum()


def _cheapest(values: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Of those that tie, the most valuable."""
    priced = np.where(np.isfinite(values), costs, np.inf)
    return np.asarray(np.where(priced == priced.min(axis=1, keepdims=True), values, -np.inf).argmax(axis=1))


def _hulls(values: np.ndarray, costs: np.ndarray, at: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """Every row's first step, then every second one, and so on: (row, before, after, cost, slope)."""
    rows, slope = np.arange(len(values)), np.full(len(values), np.inf)
    while len(rows):
        gain, extra = values[rows] - values[rows, at, None], costs[rows] - costs[rows, at, None]
        slopes = np.divide(gain, extra, out=np.zeros_like(gain), where=extra > 0)
        best = slopes.argmax(axis=1).astype(np.int8)
        chosen = np.arange(len(rows)), best
        slope = np.minimum(slope, slopes[chosen])  # rounding must not make a later step look steeper
        pays = slope > 0
        yield rows[pays], at[pays], best[pays], extra[chosen][pays], slope[pays]
        rows, at, slope = rows[pays], best[pays], slope[pays]
