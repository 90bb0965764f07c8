"""What to expect of an image that nobody has touched."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from suffice.schemas import stored
from suffice.tools import TOOLS, Tool

LIKELY = 0.5  # the chance from which a tool is expected to suffice


@stored("ambiguity", "grades", "boxed")
@dataclass(frozen=True)
class RawForecast:
    """A forecast before a quality threshold is applied to it."""

    ambiguity: float
    grades: list[list[float]]  # for each object, one for each tool that the models forecast
    boxed: bool  # whether the objects' boxes were known


@dataclass(frozen=True)
class Forecast:
    """What to expect of an image that nobody has touched."""

    ambiguity: float
    chances: Mapping[Tool, float]  # of a mask that is good enough, for each tool that has a forecast of its own
    ious: Mapping[Tool, float] = field(default_factory=dict)  # expected of that mask, where known

    def chance(self, tool: Tool) -> float:
        """Return the chance that the tool gives a mask that is good enough."""
        return _look_up(self.chances, tool) or 0

    def iou(self, tool: Tool) -> float | None:
        """Return the IoU to expect of the tool's mask, if it is known."""
        return _look_up(self.ious, tool)

    @property
    def tool(self) -> Tool:
        """Return the quickest tool that is likely to suffice, as in Jain & Grauman's cascade."""
        return self.tool_among(TOOLS.names)

    def tool_among(self, offered: Collection[Tool]) -> Tool:
        """Return the quickest of those tools that is likely to suffice or, if none is, the likeliest."""
        candidates = [spec.name for spec in TOOLS if spec.may_start and spec.name in offered]
        for tool in candidates:
            if self.chance(tool) >= LIKELY:
                return tool
        return max(candidates, key=self.chance)


@dataclass(frozen=True)
class ChanceScale:
    """Converts between a tool's chance of sufficing and its expected IoU, which rise together."""

    chances: np.ndarray
    ious: np.ndarray

    def iou(self, chance: np.ndarray) -> np.ndarray:
        return np.asarray(np.interp(chance, self.chances, self.ious))

    def chance(self, iou: np.ndarray) -> np.ndarray:
        return np.asarray(np.interp(iou, self.ious, self.chances))


def _look_up(figures: Mapping[Tool, float], tool: Tool) -> float | None:
    spec = TOOLS[tool]
    return 1.0 if spec.is_exact else figures.get(spec.name, figures.get(spec.forecast_shape))
