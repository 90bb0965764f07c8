"""Resizing a mask, and finding its edge."""

import cv2
import numpy as np

from suffice.imaging.images import Mask


def stretch(values: np.ndarray, height: int, width: int) -> np.ndarray:
    """Resize a mask or a map of chances, and return floats. Shrinking averages the pixels.

    >>> stretch(np.array([[1, 1, 1, 0], [1, 1, 0, 0]], bool), height=1, width=2).tolist()
    [[1.0, 0.25]]
    """
    method = cv2.INTER_AREA if height * width < values.size else cv2.INTER_LINEAR
    return cv2.resize(values.astype(np.float32), (width, height), interpolation=method)


def scale_mask(mask: Mask, height: int, width: int) -> Mask:
    """Resize a mask. However thin it is, it does not vanish.

    >>> dot = np.array([[0, 0, 0, 1], [0, 0, 0, 0]], bool)
    >>> scale_mask(dot, height=1, width=2).astype(int).tolist()
    [[0, 1]]
    """
    shares = stretch(mask, height, width)
    return np.asarray((shares >= shares.max() / 2) & (shares > 0))


def rim(mask: Mask) -> Mask:
    """Return the pixels of a mask that touch its outside or the array's edge, also diagonally.

    >>> print(rim(np.ones((3, 4), bool)).astype(int))
    [[1 1 1 1]
     [1 0 0 1]
     [1 1 1 1]]
    """
    inner = cv2.erode(mask.view(np.uint8), np.ones((3, 3), np.uint8), borderValue=0)
    return np.asarray(mask & (inner == 0))
