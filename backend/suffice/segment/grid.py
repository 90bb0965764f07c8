"""An array laid over a rectangle of an image, and the conversions between the two."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from suffice.imaging.images import Mask
from suffice.imaging.shapes import Box, Point, bounding_box


@dataclass(frozen=True)
class Grid:
    """An array of `height` x `width` cells that covers `place`, a box in an image's pixels."""

    place: Box
    height: int
    width: int

    @property
    def steps(self) -> tuple[float, float]:
        """Return a cell's width and height, in the image's pixels."""
        return (self.place.x1 - self.place.x0) / self.width, (self.place.y1 - self.place.y0) / self.height

    @property
    def cell(self) -> float:
        """Return the size of one cell, in the image's pixels."""
        return math.sqrt(math.prod(self.steps))

    def in_image(self, x: float, y: float) -> Point:
        across, down = self.steps
        return self.place.x0 + float(x) * across, self.place.y0 + float(y) * down

    def box_around(self, mask: Mask, margin: float = 0) -> Box:
        """Return the box, in the image's pixels, around a mask on this grid. The margin is a share of its size."""
        box = bounding_box(mask)
        gap = margin * math.sqrt((box.x1 - box.x0) * (box.y1 - box.y0))
        return Box(*self.in_image(box.x0 - gap, box.y0 - gap), *self.in_image(box.x1 + gap, box.y1 + gap))

    def from_image(self, x: float, y: float) -> Point:
        across, down = self.steps
        return (x - self.place.x0) / across, (y - self.place.y0) / down

    def resample(self, values: np.ndarray, source: "Grid", border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
        """Interpolate values that lie on `source` onto this grid."""
        left, top = source.from_image(*self.in_image(0.5, 0.5))
        across, down = (ours / theirs for ours, theirs in zip(self.steps, source.steps, strict=True))
        mapping = np.array([[across, 0, left - 0.5], [0, down, top - 0.5]])  # OpenCV's centres are on whole numbers
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        size = self.width, self.height
        return cv2.warpAffine(np.asarray(values, np.float32), mapping, size, flags=flags, borderMode=border)
