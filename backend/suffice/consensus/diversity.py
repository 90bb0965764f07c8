"""How far people's masks lie from their majority (Gurari et al., section 5)."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy import ndimage

from suffice.imaging.images import Mask
from suffice.imaging.patches import Patch, around

Distance = Callable[[Mask, Mask], float]  # of a mask from a reference

RADIUS, SIGMA = 3, 5  # of the neighbourhood in which errors depend on each other
HALF_WAY = 5  # pixels from the object, at which a false pixel counts 1.5 times


def region_distance(mask: Mask, reference: Mask) -> float:
    """Return one minus the weighted F-measure of Margolin, Zelnik-Manor and Tal (2014)."""
    if not reference.any():
        return float(mask.any())
    mask, reference = _near(mask, reference)
    far, nearest = ndimage.distance_transform_edt(~reference, return_indices=True)
    missed = (reference & ~mask).astype(float)
    among_neighbours = ndimage.gaussian_filter(missed[tuple(nearest)], SIGMA, mode="constant", radius=RADIUS)
    hit = reference.sum() - np.minimum(missed, among_neighbours).sum()
    false = (2 - 0.5 ** (far[mask & ~reference] / HALF_WAY)).sum()
    return float(1 - 2 * hit / (hit + false + reference.sum()))


def boundary_distance(mask: Mask, reference: Mask) -> float:
    """Return the Chamfer distance in pixels: the mean way from each outline to the other, averaged over both.

    From an outline to none, it is the image's diagonal.
    """
    if not mask.any() and not reference.any():
        return 0.0
    if not mask.any() or not reference.any():
        return math.hypot(*mask.shape)
    ours, theirs = (part & ~ndimage.binary_erosion(part) for part in _near(mask, reference))
    there = ndimage.distance_transform_edt(~theirs)[ours].mean()
    back = ndimage.distance_transform_edt(~ours)[theirs].mean()
    return float((there + back) / 2)


def diversities(masks: Sequence[Mask], distance: Distance) -> list[float]:
    """Return each mask's distance from the pixels that more than half of the masks hold."""
    majority = 2 * sum(mask.astype(np.uint16) for mask in masks) > len(masks)
    return [distance(mask, np.asarray(majority)) for mask in masks]


def _near(first: Mask, second: Mask) -> tuple[Mask, Mask]:
    """Crop both masks to the part of the image that matters to either distance."""
    top, left, bottom, right = around([Patch.of(first | second)], RADIUS)
    window = slice(max(0, top), bottom), slice(max(0, left), right)
    return first[window], second[window]
