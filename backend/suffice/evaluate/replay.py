"""What choosing tools by a forecast would have bought, on images whose true results are known.

These are Jain & Grauman's experiments, so they have that paper's tools: a box, a contour and an exact polygon.
"""

from dataclasses import dataclass

import numpy as np

from suffice.domain.forecasts import LIKELY
from suffice.evaluate.curves import SpendingCurve
from suffice.planning.knapsack import solve
from suffice.planning.upgrades import OptionTable, UpgradeSteps
from suffice.tools import BOX, CONTOUR, POLYGON

PAPER_TOOLS = BOX, CONTOUR, POLYGON
BUDGETS = 0.1, 0.25, 0.5, 0.75  # of the way from all boxes to all polygons


@dataclass(frozen=True)
class Replay:
    """The shares of the masks that are good enough at one budget."""

    seconds: float  # an image
    planned: float
    random: float  # by the best mix that the budget buys, dealt at random. Only hindsight could choose that mix
    boxes: float  # the shares of the images that the plan gives each tool
    contours: float
    polygons: float


def replay(chances: np.ndarray, sufficed: np.ndarray, seconds: np.ndarray) -> list[Replay]:
    """Replay each budget. `chances` and `sufficed` are for a box and a contour, and `seconds` for a polygon too."""
    count = len(chances)
    sufficed = _with_polygon(sufficed)
    rates = sufficed.mean(axis=0)
    found = []
    for budget in seconds.min() + np.array(BUDGETS) * np.ptp(seconds):
        planned = _tools(_with_polygon(chances), seconds, budget)
        mixed = _tools(np.tile(rates, (count, 1)), seconds, budget)
        reached, mix = sufficed[np.arange(count), planned].mean(), np.bincount(planned, minlength=3) / count
        found.append(Replay(float(budget), float(reached), float(rates[mixed].mean()), *mix.tolist()))
    return found


def cascade(chances: np.ndarray, ious: np.ndarray, seconds: np.ndarray) -> tuple[float, float]:
    """Return the mean seconds and IoU, where each image gets the quickest tool that is likely to suffice."""
    tools = (_with_polygon(chances) >= LIKELY).argmax(axis=1)
    return float(seconds[tools].mean()), float(_with_polygon(ious)[np.arange(len(tools)), tools].mean())


def papers_curve(chances: np.ndarray, ious: np.ndarray, seconds: np.ndarray) -> SpendingCurve:
    """Return the mean IoU that the paper's plan reaches at every budget, as in its Figure 5."""
    return planned_curve(_with_polygon(chances), _with_polygon(ious), seconds)


def planned_curve(worth: np.ndarray, got: np.ndarray, seconds: np.ndarray) -> SpendingCurve:
    """Choose each image's tool beforehand for the most `worth`, and return the mean of `got` at every budget."""
    steps = UpgradeSteps.best_first(OptionTable(worth, np.tile(seconds, (len(worth), 1))))
    spent = np.append(steps.start_cost, steps.cost)
    reached = np.append(got[np.arange(len(got)), steps.start].sum(), steps.gains(got))
    return SpendingCurve(spent.cumsum() / len(got), reached.cumsum() / len(got))


def _with_polygon(results: np.ndarray) -> np.ndarray:
    return np.column_stack([results, np.ones(len(results))])


def _tools(worth: np.ndarray, seconds: np.ndarray, budget: float) -> np.ndarray:
    return solve(OptionTable(worth, np.tile(seconds, (len(worth), 1))), budget * len(worth)).choice
