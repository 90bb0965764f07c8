"""The square around a click within which it may change a mask, and what the network sees there."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from suffice.imaging.images import Image, Mask
from suffice.imaging.patches import Patch
from suffice.imaging.shapes import Box, Click
from suffice.segment.grid import Grid

CELLS = 64  # along a window's side
HINTS = 5  # the maps that an engine may add
PLANES = 10 + HINTS  # that the network reads
# The planes of the share that the click could change, of likeness to its colour, and of nearness in gaps.
CHANGEABLE, LIKENESS, NEARNESS = 0, 5, 7
SIDE_IN_GAPS = 10  # a window's side, in distances from the click to the mask's outline
SMALLEST, LARGEST = 0.5, 2  # the limits of that, in sizes of the mask. A size is the root of an area


@dataclass(frozen=True)
class Hints:
    """An engine's own readings of a click, as `HINTS` maps of log odds.

    The first two are for the object after the click, and the others for the thing that the click is on.
    """

    maps: Sequence[np.ndarray]
    grid: Grid


@dataclass(frozen=True)
class Window:
    """A click on a mask that disagrees with it, and their surroundings. It may reach beyond the image."""

    image: Image
    mask: Mask
    click: Click
    gap: float  # the click's distance from the mask's outline, in pixels
    reach: int  # from the clicked pixel to each side, likewise

    @classmethod
    def around(cls, image: Image, mask: Mask, click: Click) -> "Window":
        """Return a window that is the larger, the further the click lies from the outline."""
        patch, (row, column) = Patch.of(mask), pixel_of(click, mask)
        outlines, _ = cv2.findContours(patch.mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        points = np.concatenate(outlines).reshape(-1, 2) + np.array([patch.left, patch.top])
        gap, size = max(1, float(np.hypot(*(points - (column, row)).T).min())), math.sqrt(patch.area)
        side = max(np.clip(SIDE_IN_GAPS * gap, SMALLEST * size, LARGEST * size), 4 * gap, 12)
        return cls(image, mask, click, gap, math.ceil(side / 2)).scaled(1)

    def scaled(self, factor: float) -> "Window":
        """Return a window that is so many times as wide, or else just wide enough for the whole image."""
        (row, column), (height, width) = pixel_of(self.click, self.mask), self.mask.shape
        return replace(self, reach=min(round(factor * self.reach), max(row, column, height - row, width - column)))

    @cached_property
    def grid(self) -> Grid:
        row, column = pixel_of(self.click, self.mask)
        place = Box(column - self.reach, row - self.reach, column + self.reach + 1, row + self.reach + 1)
        return Grid(place, CELLS, CELLS)

    @cached_property
    def pixels(self) -> Grid:
        """Return the grid of the image's pixels that lie in the window."""
        place, (height, width) = self.grid.place, self.mask.shape
        inside = Box(max(0, place.x0), max(0, place.y0), min(width, place.x1), min(height, place.y1))
        return Grid(inside, int(inside.y1 - inside.y0), int(inside.x1 - inside.x0))

    @property
    def slices(self) -> tuple[slice, slice]:
        place = self.pixels.place
        return slice(int(place.y0), int(place.y1)), slice(int(place.x0), int(place.x1))

    def cells(self, values: np.ndarray) -> np.ndarray:
        """Return each cell's mean of an array that covers the image. Beyond the image it is 0."""
        part = values[self.slices]
        shrink = min(1, CELLS / (2 * self.reach + 1))
        small = Grid(self.pixels.place, max(1, round(part.shape[0] * shrink)), max(1, round(part.shape[1] * shrink)))
        means = cv2.resize(part.astype(np.float32), (small.width, small.height), interpolation=cv2.INTER_AREA)
        return self.grid.resample(means, small, cv2.BORDER_CONSTANT)

    def planes(self, hints: Hints | None) -> np.ndarray:
        """Return the network's input, as planes x rows x columns."""
        sign, middle = (1 if self.click.positive else -1), slice(CELLS // 2 - 1, CELLS // 2 + 1)
        inside, covered = self.cells(np.broadcast_to(True, self.mask.shape)), self.cells(self.mask)
        changeable, settled = (inside - covered, covered)[::sign]
        colours = cv2.cvtColor(self.cells(self.image) / 255, cv2.COLOR_RGB2Lab)
        apart = (colours - colours[middle, middle].mean(axis=(0, 1))) * inside[..., None]
        apart /= np.sqrt(np.square(apart).sum() / (inside.sum() or 1)) + 3
        distance = np.hypot(*(np.indices((CELLS, CELLS)) - (CELLS - 1) / 2)) / CELLS
        in_gaps = distance * (2 * self.reach + 1) / self.gap
        maps = np.zeros((HINTS, CELLS, CELLS))
        if hints:
            maps = np.tanh([self.grid.resample(plane, hints.grid) / 6 for plane in hints.maps]) * inside
            maps[:2] *= sign
        own = changeable, settled, *apart.transpose(2, 0, 1), np.exp(-np.square(3 * apart).sum(axis=2)) * inside
        where = np.exp(-5 * distance), 1 / (1 + in_gaps**2), sign * inside, bool(hints) * inside
        return np.array([*own, *where, *maps], np.float32)


def pixel_of(click: Click, mask: Mask) -> tuple[int, int]:
    """Return the row and the column of a click. One on the image's far edge is on its last pixel."""
    return min(int(click.y), mask.shape[0] - 1), min(int(click.x), mask.shape[1] - 1)
