"""Resizing a mask, and finding its edge."""

import cv2
import numpy as np

from suffice.imaging.images import Mask


def stretch(values: np.ndarray, height: int, width: int) -> np.ndarray:
    """Chances or a mask at another size, as floats."""
    method = cv2.INTER_AREA if height * width < values.size else cv2.INTER_LINEAR
    return cv2.resize(values.astype(np.float32), (width, height), interpolation=method)


def scale_mask(mask: Mask, height: int, width: int) -> Mask:
    """However thin it is, it does not vanish."""
    shares = stretch(mask, height, width)
    return np.asarray((shares >= shares.max() / 2) & (shares > 0))


def rim(mask: Mask) -> Mask:
    inner = cv2.erode(np.pad(mask, 1).view(np.uint8), np.ones((3, 3), np.uint8))[1:-1, 1:-1]
    return np.asarray(mask & (inner == 0))
