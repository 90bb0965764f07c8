"""What answers cost, in annotator seconds."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from suffice.domain.tasks import Answer, Doubt
from suffice.settings import Settings
from suffice.tools import TOOLS

CONVINCING_ANSWERS = 5  # after this many, the answers alone say how many objects an image holds


@dataclass(frozen=True)
class Prices:
    tool_seconds: tuple[float, float, float]
    overhead: float
    objects: float  # expected in an image
    counted: int = 0  # the answers behind `objects`

    @classmethod
    def assumed(cls, settings: Settings, answers: Sequence[Answer] = ()) -> "Prices":
        seconds = settings.box_seconds, settings.contour_seconds, settings.polygon_seconds
        if settings.kind == "foreground":
            return cls(seconds, overhead=0, objects=1)
        counts = [len(answer.tools) for answer in answers if not answer.skipped]
        trust = min(1, len(counts) / CONVINCING_ANSWERS)
        objects = (1 - trust) * settings.objects + trust * fmean(counts or [0])
        return cls(seconds, settings.overhead_seconds, objects, len(counts))

    def per_answer(self, objects: np.ndarray) -> np.ndarray:
        """N x 3: one answer with each tool. Even an empty image takes a second to dismiss."""
        return np.maximum(self.overhead + np.outer(objects, self.tool_seconds), min(1, *self.tool_seconds))

    def redrawing(self, doubts: Sequence[Doubt]) -> float:
        """Return the price of a follow-up."""
        return self.overhead + sum(self.tool_seconds[TOOLS.index(each.tool)] for each in doubts)

    def spent(self, answer: Answer) -> float:
        """The time that the server recorded, or else the price of the tools used."""
        if answer.seconds is not None:
            return answer.seconds
        return self.overhead + sum(self.tool_seconds[TOOLS.index(tool)] for tool in answer.tools)
