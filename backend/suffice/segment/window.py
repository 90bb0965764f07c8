"""The part of an image that matters to one prompt, at any scale."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from suffice.errors import PromptError
from suffice.images import Image, Mask
from suffice.shapes import Click, bounding_box

MARGIN = 0.2  # background kept on each side, as a share of the prompt's size
CLICK_RADIUS = 0.025  # as a share of the prompt's size


@dataclass(frozen=True)
class Level:
    """Pixels are `certain` to be the object, `free` to be either, or else background."""

    image: Image
    free: Mask
    certain: Mask


class Window:
    def __init__(self, image: Image, region: Mask, clicks: Sequence[Click]) -> None:
        self._shape = region.shape
        size = np.sqrt(np.count_nonzero(region))
        certain, region = np.zeros_like(region), region.copy()
        for click in clicks:  # where two overlap, the later one wins
            spot = _spot(click, CLICK_RADIUS * size, *region.shape)
            certain[spot] = region[spot] = click.positive
        box = bounding_box(region if region.any() else ~region)
        margin = int(MARGIN * size) + 3
        self._slices = np.s_[
            max(0, int(box.y0) - margin) : int(box.y1) + margin, max(0, int(box.x0) - margin) : int(box.x1) + margin
        ]
        self._full = Level(image[self._slices], (region & ~certain)[self._slices], certain[self._slices])

    def at(self, scale: float) -> Level:
        height, width = self._full.free.shape
        size = max(1, round(width * scale)), max(1, round(height * scale))
        if size == (width, height):
            return self._full
        image = cv2.resize(self._full.image, size, interpolation=cv2.INTER_AREA)
        certain = _shrink(self._full.certain, size)
        return Level(np.asarray(image, np.uint8), _shrink(self._full.free, size) & ~certain, certain)

    def paste(self, mask: Mask) -> Mask:
        """A full-scale mask of the window, as a mask of the whole image."""
        whole = np.zeros(self._shape, bool)
        whole[self._slices] = mask
        return whole


def _shrink(mask: Mask, size: tuple[int, int]) -> Mask:
    return cv2.resize(mask.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT) > 0


def _spot(click: Click, radius: float, height: int, width: int) -> tuple[slice, slice]:
    if not (0 <= click.x <= width and 0 <= click.y <= height):
        raise PromptError(f"The click at {click.x:g},{click.y:g} is outside this {width} x {height} image.")
    x, y, reach = min(int(click.x), width - 1), min(int(click.y), height - 1), round(radius)
    return slice(max(0, y - reach), y + reach + 1), slice(max(0, x - reach), x + reach + 1)
