"""What corrective clicks do to a mask on average. An engine's confidence and a plan both go by it."""

from typing import TypeVar

import numpy as np

IoU = TypeVar("IoU", float, np.ndarray)

USUAL_CLICKS = 3  # on a mask that goes back for clicks, until a team has shown its own number
FADING = 0.4  # the power at which a mask's shortfall falls with its clicks


def after_clicks(iou: IoU, clicks: float) -> IoU:
    """Return the IoU to expect of a mask after so many clicks. Each mends less than the one before.

    >>> [round(after_clicks(0.8, clicks), 2) for clicks in (0, 1, 3)]
    [0.8, 0.85, 0.89]
    """
    reached: IoU = 1 - (1 - iou) * float((1 + clicks) ** -FADING)
    return reached


def before_clicks(iou: float, clicks: int) -> float:
    """Return the IoU that was expected of a mask before its clicks."""
    return max(0, 1 - (1 - iou) * float((1 + clicks) ** FADING)) if clicks else iou
