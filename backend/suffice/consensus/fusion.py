"""One mask from several of the same object."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from suffice.domain.submissions import Region
from suffice.imaging.patches import Patch, around

BY_HAND, BY_ENGINE = 0.95, 0.93  # the IoU to expect of a hand's mask, and the most to expect of an engine's
BEST = 0.975  # the most to expect of a hand that has been measured
SIDE = 5  # pixels, of the neighbourhood that breaks a tie


def weight(region: Region) -> int:
    """Return a mask's weight in a vote, which is the inverse of the error to expect of it.

    That is 20 for a mask by hand, and 5 for one with a confidence of 0.8.
    """
    measured = region.measured_iou
    if region.confidence is None:
        expected_iou = BY_HAND if measured is None else min(measured, BEST)
    else:
        expected_iou = min(region.confidence if measured is None else measured, BY_ENGINE)
    return round(1 / (1 - expected_iou))


def fuse(regions: Sequence[Region]) -> Patch:
    """Fuse masks by a weighted vote on each pixel, in which a tied pixel follows its neighbours.

    What everyone agrees on is kept to the pixel, holes and thin parts too.
    """
    if len(regions) == 1:
        return regions[0].patch
    top, left, bottom, right = window = around([region.patch for region in regions])
    weights = [weight(region) for region in regions]
    shares = [full // math.gcd(*weights) for full in weights]  # so that the votes mostly fit a byte
    total = sum(shares)
    votes = np.zeros((bottom - top, right - left), np.min_scalar_type(total))
    for region, share in zip(regions, shares, strict=True):
        pixels = region.patch.mask.view(np.uint8)
        votes[region.patch.place_in(window)] += pixels if share == 1 else pixels * votes.dtype.type(share)
    mask = votes > total // 2
    if total % 2 == 0:
        nearby = cv2.boxFilter(votes, cv2.CV_32S, (SIDE, SIDE), normalize=False, borderType=cv2.BORDER_CONSTANT)
        mask |= (votes == total // 2) & (nearby >= SIDE * SIDE * total // 2)
    return Patch.of(mask, top, left) if mask.any() else max(regions, key=weight).patch
