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
    def cell(self) -> float:
        """Return the size of one cell, in the image's pixels."""
        return math.sqrt(np.linalg.det(self._to_image()))

    def in_image(self, x: float, y: float) -> Point:
        image_x, image_y, _ = (self._to_image() @ (x, y, 1)).tolist()
        return image_x, image_y

    def box_around(self, mask: Mask, margin: float = 0) -> Box:
        """Return the box, in the image's pixels, around a mask on this grid. The margin is a share of its size."""
        box = bounding_box(mask)
        gap = margin * math.sqrt((box.x1 - box.x0) * (box.y1 - box.y0))
        return Box(*self.in_image(box.x0 - gap, box.y0 - gap), *self.in_image(box.x1 + gap, box.y1 + gap))

    def from_image(self, x: float, y: float) -> Point:
        grid_x, grid_y, _ = np.linalg.solve(self._to_image(), (x, y, 1)).tolist()
        return grid_x, grid_y

    def resample(self, values: np.ndarray, source: "Grid", border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
        """Interpolate values that lie on `source` onto this grid."""
        centres = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])  # OpenCV puts pixels' centres on whole numbers
        mapping = np.linalg.solve(source._to_image() @ centres, self._to_image() @ centres)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        size = self.width, self.height
        return cv2.warpAffine(values.astype(np.float32), mapping[:2], size, flags=flags, borderMode=border)

    def _to_image(self) -> np.ndarray:
        place = self.place
        across, down = (place.x1 - place.x0) / self.width, (place.y1 - place.y0) / self.height
        return np.array([[across, 0, place.x0], [0, down, place.y0], [0, 0, 1]])
