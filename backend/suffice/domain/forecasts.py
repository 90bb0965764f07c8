"""What to expect of an image that nobody has touched."""

from dataclasses import dataclass

import numpy as np

from suffice.schemas import stored
from suffice.tools import TOOLS, Tool


@stored("ambiguity", "grades", "boxed")
@dataclass(frozen=True)
class RawForecast:
    """A forecast before a quality threshold is applied to it."""

    ambiguity: float
    grades: list[list[float]]  # for each object, that of a box and of a contour
    boxed: bool  # whether the objects' boxes were known


@dataclass(frozen=True)
class Forecast:
    """What to expect of an image that nobody has touched."""

    ambiguity: float
    p_box: float
    p_contour: float
    iou_box: float | None = None  # expected
    iou_contour: float | None = None

    @property
    def chances(self) -> tuple[float, float, float]:
        """Each tool's chance of sufficing. A polygon is taken as exact."""
        return self.p_box, self.p_contour, 1.0

    @property
    def tool(self) -> Tool:
        """Jain & Grauman's cascade: the quickest tool that is likely to suffice."""
        return next(tool for tool, chance in zip(TOOLS, self.chances, strict=True) if chance >= 0.5)


@dataclass(frozen=True)
class ChanceScale:
    """Between a tool's chance of sufficing and its expected IoU, which rise together."""

    chances: np.ndarray
    ious: np.ndarray

    def iou(self, chance: np.ndarray) -> np.ndarray:
        return np.asarray(np.interp(chance, self.chances, self.ious))

    def chance(self, iou: np.ndarray) -> np.ndarray:
        return np.asarray(np.interp(iou, self.ious, self.chances))
