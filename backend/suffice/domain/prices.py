"""What answers cost, in annotator seconds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from suffice.domain.clicks import USUAL_CLICKS
from suffice.domain.proposals import CheckPrices
from suffice.domain.reviews import Review
from suffice.domain.tasks import Answer, FollowUp
from suffice.settings import Settings
from suffice.tools import CHECK, CLICKS, TOOLS, Tool

CONVINCING_ANSWERS = 5  # after this many, a project's answers replace the settings completely


@dataclass(frozen=True)
class Prices:
    """The seconds that each part of an answer takes, and the number of objects that an answer holds."""

    tool_seconds: Mapping[Tool, float]  # for one use
    overhead: float  # for looking over an image
    objects: float  # expected in an image
    counted: int = 0  # the answers behind `objects`
    clicks: float = USUAL_CLICKS  # on a mask that is to be corrected by them
    glance: float = 1  # for each object of an answer that is reviewed

    @classmethod
    def assumed(cls, settings: Settings, answers: Sequence[Answer] = ()) -> "Prices":
        """Return the prices in the settings. The answers only show how many objects an image holds."""
        seconds = {spec.name: getattr(settings, f"{spec.name}_seconds", spec.seconds) for spec in TOOLS}
        if settings.kind == "foreground":
            return cls(seconds, overhead=0, objects=1)
        counts = [answer.objects for answer in answers if not answer.skipped]
        trust = min(1, len(counts) / CONVINCING_ANSWERS)
        objects = (1 - trust) * settings.objects + trust * fmean(counts or [0])
        return cls(seconds, settings.overhead_seconds, objects, len(counts), glance=settings.review_seconds)

    @property
    def by_column(self) -> np.ndarray:
        """Return one use's seconds, with a column for each tool."""
        return np.array([self.tool_seconds[name] for name in TOOLS.names], float)

    @property
    def of_checks(self) -> CheckPrices:
        return CheckPrices(self.tool_seconds[CHECK.name], self.tool_seconds[TOOLS.quickest.name])

    def per_object(self, tool: Tool) -> float:
        """Return the seconds that the tool takes for one object."""
        return self.tool_seconds[tool] * (self.clicks if tool == CLICKS.name else 1)

    def per_answer(self, objects: np.ndarray) -> np.ndarray:
        """Return one answer's seconds, by task and tool. Even an empty image takes a second to dismiss."""
        seconds = self.overhead + np.outer(objects, list(map(self.per_object, TOOLS.names)))
        return np.asarray(np.maximum(seconds, min(1, *self.tool_seconds.values())))

    def of_follow_up(self, follow_up: FollowUp) -> float:
        if follow_up.review:
            return self.of_review(follow_up.review)
        return self.overhead + sum(self.per_object(doubt.tool) for doubt in follow_up.doubts)

    def of_review(self, review: Review) -> float:
        """Return the price of going over an answer, checking each suspicion, and drawing what else is missing."""
        prices = self.of_checks
        marks = prices.checking([found.chance for found in review.missing]) + prices.check * len(review.suspicions)
        return self.overhead + self.glance * review.objects + marks + prices.draw * review.unmarked

    def spent(self, answer: Answer) -> float:
        """Return the time that the server recorded, or else the price of the tools used."""
        if answer.seconds is not None:
            return answer.seconds
        tools = sum(self.tool_seconds[tool] * uses for tool, uses in answer.uses.items())
        return self.overhead + self.glance * (answer.reviewed or 0) + tools
