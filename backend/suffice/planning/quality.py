"""What each tool will give, learned from the confidence of the masks so far, and what sending a mask back gains.

A mask's shortfall is one less its IoU.
"""

from collections.abc import Sequence
from statistics import NormalDist, fmean

import numpy as np

from suffice.domain.odds import logistic
from suffice.domain.prices import Prices
from suffice.domain.tasks import Task
from suffice.tools import TOOLS

HEAD_START = 10  # the forecasts count as so many answers that bore them out
SPREAD = 0.5  # of a shortfall's log odds, around its forecast
CARRY_OVER = 0.4  # a box that falls x times shorter than forecast means a contour that falls x ** this shorter
SECOND_TRY = 1.15  # times that, where a box has been tried
SURE = 0.9  # a mask of this confidence is never sent back, unless the setting `quality` is higher
PRICES = np.inf, 1.2, 0.8, 0.55, 0.4, 0.28, 0.2, 0.14, 0.1, 0  # IoU that a polygon's time might have to buy

_LUCK = np.array([NormalDist().inv_cdf((step + 0.5) / 12) for step in range(12)])


def recalibrated(tasks: Sequence[Task], iou: np.ndarray, is_readable: np.ndarray) -> np.ndarray:
    """N x 3 forecast IoUs, with each tool's shortfalls scaled to those of its masks in this project."""
    found, forecast = np.zeros((2, 3))
    for task, expected, readable in zip(tasks, 1 - iou, is_readable, strict=True):
        for answer in task.answers if readable and task.proposed is None else ():
            for tool in range(2):
                pairs = zip(answer.tools, answer.confidences, strict=False)
                if shortfalls := [1 - sure for used, sure in pairs if used == TOOLS.names[tool] and sure is not None]:
                    found[tool] += fmean(shortfalls)
                    forecast[tool] += expected[tool]
    prior = HEAD_START * (1 - iou[is_readable]).mean(axis=0) + 1e-6
    box = (found[0] + prior[0]) / (forecast[0] + prior[0])
    contour = (found[1] + prior[1] * box**CARRY_OVER) / (forecast[1] + prior[1])
    return np.asarray((1 - (1 - iou) * (box, contour, 0)).clip(0, 1))


def redrawing(confidence: np.ndarray, tool: np.ndarray, forecast: np.ndarray, quality: float) -> np.ndarray:
    """The IoU gained by drawing masks again with each tool, along a last axis. `forecast` has that axis too."""
    shortfall, expected = 1 - confidence, (1 - forecast).clip(1e-3)
    by_contour = SECOND_TRY * expected[..., 1] * (shortfall / expected[..., 0]) ** CARRY_OVER
    gains = np.stack(np.broadcast_arrays(0, (shortfall - by_contour) * (tool == 0), shortfall * (tool < 2)), axis=-1)
    return np.asarray(gains.clip(0) * (confidence < max(SURE, quality))[..., None])


def prospects(iou: np.ndarray, costs: Prices, quality: float) -> tuple[np.ndarray, np.ndarray]:
    """For an object that is yet to be drawn: the gain and the seconds to expect of sending it back.

    Both are N x 3 x J: for each first tool, and for each of the PRICES at which that might be worth doing.
    """
    shortfalls = logistic(np.log((1.001 - iou) / (iou + 0.001))[..., None] + SPREAD * _LUCK)
    confidence = 1 - shortfalls * ((1 - iou) / shortfalls.mean(axis=-1))[..., None]
    gains = redrawing(confidence, np.arange(3)[:, None], iou[:, None, None], quality)
    seconds = np.array([0, *costs.by_column[1:]]) + costs.overhead * np.array([0, 1, 1])
    gained, taken = [], []
    for price in np.array(PRICES).clip(max=1e9) / seconds[2]:
        choice = (gains - price * seconds).argmax(axis=-1)
        gained.append(np.take_along_axis(gains, choice[..., None], axis=-1).mean(axis=(-2, -1)))
        taken.append(seconds[choice].mean(axis=-1))
    return np.stack(gained, axis=-1), np.stack(taken, axis=-1)
