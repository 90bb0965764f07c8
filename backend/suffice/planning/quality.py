"""What each tool will give, learned from the confidence of the masks so far, and what sending a mask back gains.

A mask's shortfall is one less its IoU.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean

import numpy as np

from suffice.domain.clicks import USUAL_CLICKS, after_clicks
from suffice.domain.odds import logistic
from suffice.domain.tasks import Answer, Task
from suffice.planning.demand import ExistingMasks
from suffice.tools import CHECK, CLICKS, TOOLS

HEAD_START = 10  # the forecasts count as so many answers that bore them out
HEAD_START_AFTER_PILOT = 1  # a pilot is a random sample, so its answers are trusted sooner
SPREAD = 0.5  # of a shortfall's log odds, around its forecast
CARRY_OVER = 0.4  # where one tool falls x times shorter than forecast, another falls x ** this times shorter
SECOND_TRY = 1.15  # times that, where the first tool has been tried on the same object
SURE = 0.9  # a mask of this confidence is never sent back, unless the setting `quality` is higher
# How choosy a plan may be about corrections: each is the IoU that the dearest correction's time would have to gain.
THRESHOLDS = np.array([1e9, 1.8, 1.2, 0.8, 0.55, 0.4, 0.28, 0.2, 0.14, 0.1, 0])
NEVER = 0  # the place of the threshold that no correction meets
GRID = 200  # steps of forecast IoU, within each of which images share their prospects

_LUCK = np.array([NormalDist().inv_cdf((step + 0.5) / 12) for step in range(12)])


def recalibrated(
    tasks: Sequence[Task], iou: np.ndarray, is_readable: np.ndarray, head_start: float, per_object: bool
) -> np.ndarray:
    """Return the forecast IoUs, with each tool's shortfalls scaled to those of its masks in this project.

    Without `per_object`, each answer counts once however many masks it has.
    """
    found, forecast = np.zeros((2, len(TOOLS)))

    def count(answer: Answer, expected: np.ndarray) -> None:
        for tool, column in ((tool, TOOLS.index(tool)) for tool in set(answer.tools)):
            masks = zip(answer.tools, answer.confidences, strict=False)
            if shortfalls := [1 - sure for used, sure in masks if used == tool and sure is not None]:
                weight = len(shortfalls) if per_object else 1
                found[column] += weight * fmean(shortfalls)
                forecast[column] += weight * expected[column]

    drawn = [
        (row, task) for row, task in enumerate(tasks) if task.answers and is_readable[row] and task.prelabels is None
    ]
    for row, task in drawn:
        for answer in task.answers:
            count(answer, 1 - iou[row])
    if not forecast.any():
        return iou
    prior = head_start * (1 - iou[is_readable]).mean(axis=0) + 1e-6
    # Most answers use the quickest tool, so what it shows is the first guess for the others.
    quickest = TOOLS.index(TOOLS.quickest.name)
    usual = ((found + prior) / (forecast + prior))[quickest]
    guess = np.where(np.arange(len(TOOLS)) == quickest, 1, usual**CARRY_OVER)

    for row, task in drawn:  # a mask that is drawn again is held against what `redrawing` expects of it
        for sent in task.follow_ups:
            if shortfalls := [1 - doubt.confidence for doubt in sent.doubts if TOOLS[doubt.tool].draws]:
                missed_by = fmean(shortfalls) / max(1e-3, usual * (1 - iou[row, quickest]))
                for answer in sent.answers:
                    count(answer, SECOND_TRY * (1 - iou[row]) * missed_by**CARRY_OVER)
    return np.asarray((1 - (1 - iou) * (found + prior * guess) / (forecast + prior)).clip(0, 1))


def on_own_objects(iou: np.ndarray, from_box: float) -> np.ndarray:
    """Return one image's IoU by tool, given what a box is known to give on its own objects."""
    quickest = TOOLS.index(TOOLS.quickest.name)
    harder = (1 - from_box) / max(1e-3, 1 - iou[quickest])
    return np.asarray((1 - (1 - iou) * harder ** np.where(np.arange(len(TOOLS)) == quickest, 1, CARRY_OVER)).clip(0, 1))


def redrawing(confidence: np.ndarray, drawn_with: np.ndarray, forecast: np.ndarray, sure: float) -> np.ndarray:
    """Return the IoU that masks gain by going back, with a last axis for the new tool.

    `forecast` has that axis too, and `drawn_with` holds tools' columns. The same tool again gains nothing, and a check
    changes no outline.
    """
    is_same = drawn_with[..., None] == np.arange(len(TOOLS))
    shortfall, expected = (1 - confidence[..., None]).clip(0), (1 - forecast).clip(1e-3)
    missed_by = shortfall / (expected * is_same).sum(axis=-1, keepdims=True)
    remaining = np.where([spec.is_exact for spec in TOOLS], 1 - forecast, SECOND_TRY * expected * missed_by**CARRY_OVER)
    remaining[..., TOOLS.index(CLICKS.name)] = 1 - after_clicks(confidence, USUAL_CLICKS)
    remaining[..., TOOLS.index(CHECK.name)] = 1
    return np.where(is_same | (confidence[..., None] >= sure), 0, (shortfall - remaining).clip(0))


@dataclass(frozen=True)
class Prospects:
    """What sending back the worst masks will gain and cost, on average, for an object that is yet to be drawn."""

    group: np.ndarray  # for each task: its row in the two tables, which tasks with like forecasts share
    mended: np.ndarray  # by group, first tool and threshold: the share of the shortfall that corrections make good
    seconds: np.ndarray  # likewise
    prices: np.ndarray  # for each threshold, the IoU that a second has to gain

    @classmethod
    def of(cls, iou: np.ndarray, masks: ExistingMasks) -> "Prospects":
        """Spread each confidence around its forecast, and choose the best correction for each at each threshold."""
        cells = np.rint(iou * GRID).astype(np.int16)
        _, members, group = np.unique(cells @ (GRID + 1) ** np.arange(len(TOOLS)), True, True)
        typical = cells[members] / GRID
        shortfalls = logistic(np.log((1.001 - typical) / (typical + 0.001))[..., None] + SPREAD * _LUCK)
        confidence = 1 - shortfalls * ((1 - typical) / shortfalls.mean(axis=-1))[..., None]
        gains = redrawing(confidence, np.arange(len(TOOLS))[:, None], typical[:, None, None], masks.sure)

        may_correct = np.isfinite(masks.seconds)
        gains = np.concatenate([np.zeros_like(gains[..., :1]), gains[..., may_correct]], axis=-1)
        seconds = np.append(0, masks.seconds[may_correct])  # the first choice leaves the mask as it is
        prices, gained, taken = THRESHOLDS / max(seconds.max(), 1), [], []
        for price in prices:
            choice = (gains - price * seconds).argmax(axis=-1)
            gained.append(np.take_along_axis(gains, choice[..., None], axis=-1).mean(axis=(-2, -1)))
            taken.append(seconds[choice].mean(axis=-1))
        mended = (np.stack(gained, axis=-1) / (1 - typical).clip(1e-9)[..., None]).clip(max=1)
        return cls(group, mended, np.stack(taken, axis=-1), prices)

    def around(self, price: float) -> set[int]:
        """Return the two thresholds between which the price lies. At that price, one of them is the best."""
        below = int(np.clip(np.count_nonzero(self.prices > price), 1, len(self.prices) - 1))
        return {below - 1, below}
