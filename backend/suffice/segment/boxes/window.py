"""A box and its surroundings, stretched onto a square, so that a small or thin object gets as many cells as any."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from suffice.imaging.shapes import Box
from suffice.segment.colours import OPPONENTS
from suffice.segment.crop import CropLevel
from suffice.segment.grid import Grid

CELLS, MARGIN = 64, 6  # along the window's side, and between that and the box
INSIDE = np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]
SHADES = 8  # of each colour axis, in the histograms
# The planes that every engine's window begins with. The engine's own follow.
COLOURS, WIDTH, HEIGHT, LIKE_THE_MASK, SHARED_PLANES = slice(0, 3), 3, 4, 8, 9

_BOX = np.pad(np.ones((CELLS - 2 * MARGIN,) * 2, np.float32), MARGIN)
_INWARD = cv2.distanceTransform(_BOX.astype(np.uint8), cv2.DIST_C, 3) / (CELLS / 2 - MARGIN)


@dataclass(frozen=True)
class BoxWindow:
    """What the box network sees of one box."""

    level: CropLevel  # a small copy of the box's surroundings
    box: Box  # in whole pixels, within the image

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.box.widened(MARGIN / (CELLS - 2 * MARGIN)), CELLS, CELLS)

    def planes(self, odds: np.ndarray, others: Sequence[np.ndarray | float]) -> np.ndarray:
        """Return rows x columns x planes, given an engine's log odds on the grid and whatever else it has to say."""
        level = self.level
        colours = self.grid.resample(level.image, level.grid) @ OPPONENTS.T
        mean, spread = (part.ravel().astype(np.float32) for part in cv2.meanStdDev(colours))
        colours = (colours - mean) / (float(np.linalg.norm(spread)) + 4)
        seen = self.grid.resample(np.ones(level.free.shape, np.float32), level.grid, cv2.BORDER_CONSTANT)
        shades = ((colours * (SHADES / 3) + SHADES / 2).clip(0, SHADES - 1).astype(np.float32)).astype(np.intp)
        shades = shades[..., 0] * SHADES**2 + shades[..., 1] * SHADES + shades[..., 2]
        chosen = (odds > 0) * _BOX
        parts = [
            *np.moveaxis(colours, 2, 0),
            *(math.log(min(step, 4)) / 2 for step in self.grid.steps),
            seen,
            _BOX + _INWARD - 1,
            _typical(shades, _BOX, (1 - _BOX) * seen),
            _typical(shades, chosen, (1 - chosen) * seen),
            odds.clip(-8, 8) / 4,
            *others,
        ]
        planes = np.empty((CELLS, CELLS, len(parts)), np.float32)
        for index, part in enumerate(parts):
            planes[..., index] = part
        return planes


def _typical(shades: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return how much commoner each cell's shade is in the first region than in the second, from -1 to 1."""
    one, other = (np.bincount(shades.ravel(), part.ravel(), SHADES**3) / (part.sum() + 1) for part in (first, second))
    return np.asarray(((one - other) / (one + other + 0.002))[shades])
