"""Converting between chances and log odds."""

import numpy as np


def log_odds(share: float) -> float:
    """Return the log odds of a share from 0 to 1. A margin of 0.01 at each end keeps them finite."""
    return float(np.log((share + 0.01) / (1.01 - share)))


def logistic(odds: float | np.ndarray) -> np.ndarray:
    """Return the chance that has those log odds."""
    return np.asarray(0.5 + np.tanh(odds / 2) / 2)
