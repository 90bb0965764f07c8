"""A mask as one polygon, for formats that hold nothing else."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from suffice.imaging.images import Mask
from suffice.imaging.shapes import Ring

SPECK = 0.0005  # pieces and holes below this share of the mask's area are dropped
TOLERANCE = 0.003  # how far the polygon may stray, as a share of the root of the area


def outline(mask: Mask) -> Ring:
    """Return one ring of (x, y) points around a mask that is not empty.

    Its pieces and holes hang together by seams of no width. Holes run against the pieces, so the even-odd and the
    non-zero rule fill it alike.

    >>> mask = np.array([[0, 1, 1, 1], [0, 1, 1, 1]], bool)
    >>> [(round(x), round(y)) for x, y in outline(mask)]
    [(1, 0), (1, 2), (4, 2), (4, 0)]
    """
    area = np.count_nonzero(mask)
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    # OpenCV traces through pixels' centres, half a pixel inside. A small mask would lose much by that.
    zoom = int(np.clip(1000 // max(width, height), 1, 8))
    crop = mask[top : top + height, left : left + width].view(np.uint8)
    large = cv2.resize(crop, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST_EXACT)
    found, _ = cv2.findContours(large, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    largest, *others = sorted(found, key=cv2.contourArea, reverse=True)
    kept = [largest, *(contour for contour in others if cv2.contourArea(contour) >= SPECK * area * zoom**2)]
    tolerance = zoom * max(0.45, TOLERANCE * np.sqrt(area))

    path, *rings = (_simplify(contour, tolerance) for contour in kept)
    for ring in rings:  # each is joined to the path where the two come closest
        gaps, nearest = KDTree(path).query(ring)
        start = gaps.argmin()
        path = np.concatenate([path[: nearest[start] + 1], ring[start:], ring[: start + 1], path[nearest[start] :]])
    return tuple((x, y) for x, y in ((path + 0.5) / zoom + (left, top)).tolist())


def _simplify(contour: np.ndarray, tolerance: float) -> np.ndarray:
    """Return N x 2 points that stay within the tolerance of one of OpenCV's contours; at least three."""
    points = cv2.approxPolyDP(contour, tolerance, closed=True)
    if len(points) < 3:  # a line, or a dot
        return np.asarray(cv2.boxPoints(cv2.minAreaRect(np.concatenate([contour - 0.5, contour + 0.5], dtype="f4"))))
    return points.reshape(-1, 2)
