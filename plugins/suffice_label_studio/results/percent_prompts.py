"""What an annotator drew for one object, in Label Studio's coordinates: percent of the image."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from suffice.imaging.shapes import Box, Click, Contour, Point, Prompt
from suffice.schemas import stored

Means = Literal["clicks", "box", "contour"]


@stored("id", "x", "y", "positive")
@dataclass(frozen=True)
class PercentClick:
    """A click, as the editor sent it."""

    id: str
    x: float
    y: float
    positive: bool

    def __repr__(self) -> str:
        return f"Mark(id={self.id!r}, x={self.x!r}, y={self.y!r}, positive={self.positive!r})"


@stored("id", "means", "points", "labels", "rotation", "marks")
@dataclass(frozen=True)
class PercentPrompt:
    id: str
    means: Means
    points: tuple[Point, ...]  # a box's two corners, or a ring; none for clicks alone
    labels: tuple[str, ...]
    rotation: float = 0  # of a box, in degrees clockwise about its first corner
    marks: tuple[PercentClick, ...] = ()

    def __repr__(self) -> str:
        return (
            f"Drawn(id={self.id!r}, means={self.means!r}, points={self.points!r}, labels={self.labels!r}, "
            f"rotation={self.rotation!r}, marks={self.marks!r})"
        )

    @property
    def bounds(self) -> Box:
        places = [*self.points, *((mark.x, mark.y) for mark in self.marks if mark.positive)]
        return Box(*np.min(places, axis=0).tolist(), *np.max(places, axis=0).tolist())

    def prompt(self, height: int, width: int) -> Prompt | None:
        if self.means == "clicks":
            return None
        points = np.array(self.points) * (width / 100, height / 100)
        if self.means == "contour":
            return Contour([points.tolist()])
        (x0, y0), (x1, y1) = points.tolist()
        if not self.rotation:
            return Box(x0, y0, x1, y1)
        cos, sin = math.cos(math.radians(self.rotation)), math.sin(math.radians(self.rotation))
        corners = (0, 0), (x1 - x0, 0), (x1 - x0, y1 - y0), (0, y1 - y0)
        return Contour([[(x0 + x * cos - y * sin, y0 + x * sin + y * cos) for x, y in corners]])

    def clicks(self, height: int, width: int) -> list[Click]:
        return [Click(mark.x / 100 * width, mark.y / 100 * height, mark.positive) for mark in self.marks]
