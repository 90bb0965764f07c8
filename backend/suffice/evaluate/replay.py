"""What choosing tools by a forecast would have bought, on images whose true results are known."""

from dataclasses import dataclass

import numpy as np

from suffice.domain.forecasts import Forecast
from suffice.planning.knapsack import solve
from suffice.tools import TOOLS

BUDGETS = 0.1, 0.25, 0.5, 0.75  # of the way from all boxes to all polygons


@dataclass(frozen=True)
class Replay:
    """Shares of the masks that are good enough."""

    seconds: float  # an image
    planned: float
    random: float  # by the best mix that the budget buys, dealt at random. Only hindsight could choose that mix


def replay(chances: np.ndarray, sufficed: np.ndarray, seconds: np.ndarray) -> list[Replay]:
    """`chances` and `sufficed` are N x 2, for a box and a contour. `seconds` are the three tools' prices."""
    sufficed, count = _with_polygon(sufficed), len(chances)
    rates, found = sufficed.mean(axis=0), []
    for budget in seconds[0] + np.array(BUDGETS) * (seconds[2] - seconds[0]):
        planned, mixed = (
            _tools(worth, seconds, budget) for worth in (_with_polygon(chances), np.tile(rates, (count, 1)))
        )
        found.append(
            Replay(float(budget), float(sufficed[np.arange(count), planned].mean()), float(rates[mixed].mean()))
        )
    return found


def cascade(chances: np.ndarray, ious: np.ndarray, seconds: np.ndarray) -> tuple[float, float]:
    """The mean seconds and IoU, where each image gets the quickest tool that is likely to suffice."""
    tools = [TOOLS.index(Forecast(0, {"box": box, "contour": contour}).tool) for box, contour in chances]
    return float(seconds[tools].mean()), float(_with_polygon(ious)[np.arange(len(tools)), tools].mean())


def _with_polygon(results: np.ndarray) -> np.ndarray:
    return np.column_stack([results, np.ones(len(results))])


def _tools(worth: np.ndarray, seconds: np.ndarray, budget: float) -> np.ndarray:
    return solve(worth, np.tile(seconds, (len(worth), 1)), budget * len(worth)).choice
