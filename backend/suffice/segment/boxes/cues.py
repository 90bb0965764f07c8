"""The signs of a good mask that the box network gives."""

import numpy as np

from suffice.domain.odds import log_odds, logistic
from suffice.imaging.shapes import iou
from suffice.segment.boxes.window import INSIDE, SHARED_PLANES, BoxWindow
from suffice.segment.cues import Cues


def network_cues(odds: np.ndarray, planes: np.ndarray, window: BoxWindow) -> Cues:
    """Measure how sure the network is, and how much it had to change the engine's mask."""
    odds = odds[INSIDE]
    mask, chances = odds > 0, logistic(odds)
    shared = chances[mask].sum()
    rows, columns = mask.any(axis=1), mask.any(axis=0)
    return {
        "network_iou": log_odds(shared / (mask.sum() + chances.sum() - shared + 1e-6)),
        "network_stable": log_odds(iou(odds > 1, odds > -1)),
        "network_very_stable": log_odds(iou(odds > 3, odds > -3)),
        "network_unchanged": log_odds(iou(mask, planes[INSIDE][..., SHARED_PLANES] > 0)),
        "network_reach": log_odds(rows.mean() * columns.mean()),
        "narrowness": np.log(min(*window.grid.steps, 3)),
    }
