"""Scores of yes-or-no forecasts, for many bootstrap draws at once."""

import numpy as np

DRAWS = 2000
BINS = 10


def resample(groups: np.ndarray, seed: int) -> np.ndarray:
    """How often each image counts: once in the first row, and then as its group is drawn, DRAWS times over."""
    names, index = np.unique(groups, return_inverse=True)
    drawn = np.random.default_rng(seed).multinomial(len(names), np.full(len(names), 1 / len(names)), DRAWS)
    return np.vstack([np.ones(len(groups)), drawn[:, index]])


def auc(scores: np.ndarray, labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each row of `counts`. NaN where it holds only one label."""
    yes, no = _by_score(scores, labels, counts)
    return _ratio((no * (yes.cumsum(axis=1) - yes / 2)).sum(axis=1), yes.sum(axis=1) * no.sum(axis=1))


def average_precision(scores: np.ndarray, labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    yes, no = _by_score(scores, labels, counts)
    precision = yes.cumsum(axis=1) / (yes + no).cumsum(axis=1).clip(1)
    return _ratio((yes * precision).sum(axis=1), yes.sum(axis=1))


def reliability(chances: np.ndarray, outcomes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each tenth of the range that holds forecasts: their mean, the share that came true, and their number."""
    bins = (chances * BINS).astype(int).clip(max=BINS - 1)
    forecast, happened, sizes = (np.bincount(bins, each)[np.unique(bins)] for each in (chances, outcomes, None))
    return forecast / sizes, happened / sizes, sizes


def calibration_error(chances: np.ndarray, outcomes: np.ndarray) -> float:
    forecast, happened, sizes = reliability(chances, outcomes)
    return float(np.average(np.abs(forecast - happened), weights=sizes))


def calibration_floor(chances: np.ndarray) -> float:
    """The error that so few forecasts would show by luck alone, if each were exactly right."""
    draws = np.random.default_rng(0).random((200, len(chances))) < chances
    return float(np.mean([calibration_error(chances, outcomes) for outcomes in draws]))


def _by_score(scores: np.ndarray, labels: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The yeses and the noes at each distinct score, highest first."""
    order = np.argsort(-scores)
    _, starts = np.unique(-scores[order], return_index=True)
    yes, no = (np.add.reduceat((counts * each)[:, order], starts, axis=1) for each in (labels, ~labels))
    return yes, no


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.asarray(part / np.where(whole > 0, whole, np.nan))
