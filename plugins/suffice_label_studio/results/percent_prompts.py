"""What an annotator drew for one object, in Label Studio's coordinates: percent of the image.

Stored pre-labels are keyed by a hash of a prompt's `repr`, and region ids by a hash of its stored form. So both keep
the names and the order of the first release.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from suffice.imaging.shapes import Box, Click, Contour, Point, Prompt
from suffice.schemas import stored

PromptKind = Literal["clicks", "box", "contour"]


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


@stored("id", "points", "labels", "rotation", kind="means", clicks="marks")
@dataclass(frozen=True)
class PercentPrompt:
    """A box or a ring with the clicks that refine it, or clicks alone. It is the core's `Sketch`."""

    id: str  # of the box, of the ring's first point, or of the first click
    kind: PromptKind
    points: tuple[Point, ...]  # a box's two corners, or a ring; none for clicks alone
    labels: tuple[str, ...]
    rotation: float = 0  # of a box, in degrees clockwise about its first corner
    clicks: tuple[PercentClick, ...] = ()

    def __repr__(self) -> str:
        return (
            f"Drawn(id={self.id!r}, means={self.kind!r}, points={self.points!r}, labels={self.labels!r}, "
            f"rotation={self.rotation!r}, marks={self.clicks!r})"
        )

    @property
    def corrective_clicks(self) -> int:
        """Count its clicks, without one that began the object."""
        return len(self.clicks) - (self.kind == "clicks")

    @property
    def bounds_in_percent(self) -> Box:
        """Return the bounding box of the points and the positive clicks."""
        places = [*self.points, *((click.x, click.y) for click in self.clicks if click.positive)]
        return Box(*np.min(places, axis=0).tolist(), *np.max(places, axis=0).tolist())

    def prompt(self, height: int, width: int) -> Prompt | None:
        """Return the box or ring in pixels, or None for clicks alone. A rotated box becomes a ring."""
        if self.kind == "clicks":
            return None
        points = np.array(self.points) * (width / 100, height / 100)
        if self.kind == "contour":
            return Contour([points.tolist()])
        (x0, y0), (x1, y1) = points.tolist()
        if not self.rotation:
            return Box(x0, y0, x1, y1)
        cos, sin = math.cos(math.radians(self.rotation)), math.sin(math.radians(self.rotation))
        corners = (0, 0), (x1 - x0, 0), (x1 - x0, y1 - y0), (0, y1 - y0)
        return Contour([[(x0 + x * cos - y * sin, y0 + x * sin + y * cos) for x, y in corners]])

    def clicks_in_pixels(self, height: int, width: int) -> list[Click]:
        return [Click(click.x / 100 * width, click.y / 100 * height, click.positive) for click in self.clicks]
