"""Converting between chances and log odds."""

import numpy as np


def log_odds(share: float) -> float:
    return float(np.log((share + 0.01) / (1.01 - share)))


def logistic(odds: float | np.ndarray) -> np.ndarray:
    return np.asarray(0.5 + np.tanh(odds / 2) / 2)
