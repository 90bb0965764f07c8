"""CVAT's masks: run lengths within the bounding box, background first, and then that box's inclusive corners."""

from collections.abc import Sequence

import numpy as np

from suffice.imaging.patches import Patch


def encode(patch: Patch) -> list[int]:
    """Return the `points` of a CVAT mask for a patch that is not empty.

    >>> encode(Patch(1, 1, np.array([[1, 1, 1], [1, 0, 0]], bool)))
    [0, 4, 2, 1, 1, 3, 2]
    """
    top, left, bottom, right = patch.bounds
    changes = np.flatnonzero(np.diff(patch.mask.ravel(), prepend=False))
    runs = np.diff(changes, prepend=0, append=patch.mask.size).tolist()
    return [*runs, left, top, right - 1, bottom - 1]


def decode(points: Sequence[float], height: int, width: int) -> Patch:
    """Return the part of a CVAT mask that lies in an image of that size. Raise ValueError if it is damaged.

    The editor lets people drag a mask over the edge.
    """
    *runs, left, top, right, bottom = map(round, points)
    rows, columns = bottom - top + 1, right - left + 1
    if min(rows, columns) < 1 or sum(runs) != rows * columns or min(runs) < 0:
        raise ValueError("the mask's runs do not fill its box")
    if rows > 3 * height or columns > 3 * width:
        raise ValueError("the mask is far larger than the image")
    mask = (np.arange(len(runs)) % 2 == 1).repeat(runs).reshape(rows, columns)
    inside = mask[max(0, -top) : max(0, height - top), max(0, -left) : max(0, width - left)]
    return Patch.of(inside, max(0, top), max(0, left)) if inside.size else Patch(0, 0, inside)
