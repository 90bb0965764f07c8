"""Scores of yes-or-no forecasts, for many bootstrap draws at once."""

import numpy as np

DRAWS = 2000
BINS = 10


def resample(groups: np.ndarray, seed: int) -> np.ndarray:
    """Return how often each image counts, by draw and image.

    In the first row each counts once. In the DRAWS rows after it, each counts as often as its group is drawn.
    """
    names, index = np.unique(groups, return_inverse=True)
    drawn = np.random.default_rng(seed).multinomial(len(names), np.full(len(names), 1 / len(names)), DRAWS)
    return np.vstack([np.ones(len(groups)), drawn[:, index]])


def auc(scores: np.ndarray, labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the area under the ROC curve for each row of `counts`, or NaN where a row holds only one label."""
    yes, no = _by_score(scores, labels, counts)
    return _ratio((no * (yes.cumsum(axis=1) - yes / 2)).sum(axis=1), yes.sum(axis=1) * no.sum(axis=1))


def average_precision(scores: np.ndarray, labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the average precision for each row of `counts`, or NaN where a row holds no yes."""
    yes, no = _by_score(scores, labels, counts)
    precision = yes.cumsum(axis=1) / (yes + no).cumsum(axis=1).clip(1)
    return _ratio((yes * precision).sum(axis=1), yes.sum(axis=1))


def reliability(chances: np.ndarray, outcomes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mean forecast, the share that came true, and the number of forecasts in each tenth of the range.

    A tenth that holds no forecast is left out.
    """
    bins = (chances * BINS).astype(int).clip(max=BINS - 1)
    forecast, happened, sizes = (np.bincount(bins, weights)[np.unique(bins)] for weights in (chances, outcomes, None))
    return forecast / sizes, happened / sizes, sizes


def calibration_error(chances: np.ndarray, outcomes: np.ndarray) -> float:
    """Return the mean gap between the forecast chances and the shares that came true."""
    forecast, happened, sizes = reliability(chances, outcomes)
    return float(np.average(np.abs(forecast - happened), weights=sizes))


def calibration_floor(chances: np.ndarray) -> float:
    """Return the calibration error that so few forecasts would show by luck alone, if each were exactly right."""
    draws = np.random.default_rng(0).random((200, len(chances))) < chances
    return float(np.mean([calibration_error(chances, outcomes) for outcomes in draws]))


def _by_score(scores: np.ndarray, labels: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Count the yeses and the noes at each distinct score, highest first."""
    order = np.argsort(-scores)
    _, starts = np.unique(-scores[order], return_index=True)
    yes, no = (np.add.reduceat((counts * side)[:, order], starts, axis=1) for side in (labels, ~labels))
    return yes, no


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.asarray(part / np.where(whole > 0, whole, np.nan))
