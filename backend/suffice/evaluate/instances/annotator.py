"""The simulated annotator. Its boxes are loose, it overlooks objects, and it waves wrong proposals through."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from suffice.domain.prices import Prices
from suffice.domain.reviews import Review
from suffice.domain.tasks import Answer
from suffice.evaluate.instances.scene import Mark, Scene
from suffice.tools import CHECK, CLICKS, TOOLS, Tool

OVERLOOKED = 0.05  # of the objects that are not proposed
WAVED_THROUGH = 0.15  # of the wrong proposals, at each look. The planner assumes less
UNNOTICED = 0.3  # of the mistakes that a review does not mark, and that the reviewer would not make. Likewise
TIME_SPREAD = 0.25  # of the logarithm of an answer's seconds, around their price


@dataclass(frozen=True)
class Visit:
    """One piece of work on an image, and the masks that it leaves."""

    marks: Mapping[str, Mark]  # by region
    answer: Answer


@dataclass(frozen=True)
class Annotator:
    """Works at those true prices, which the planner does not see."""

    prices: Prices
    name: str = "0"
    luck: tuple[object, ...] = ()  # which gives each person slips of their own
    overlooks_lesser: float = OVERLOOKED  # the objects other than an image's largest
    confuses: tuple[str | None, str | None] | None = None  # a class, and the one that they always take it for
    slips: float = 0  # the share of the drawn objects that get a class at random

    def answer(self, scene: Scene, tool: Tool, proposed: Sequence[Mark] = (), attempt: int = 0) -> Visit:
        """Check the proposals, and draw the objects that they miss. Each `attempt` has boxes of its own."""
        checked = [self._checked(scene, mark, look=0) for mark in proposed]
        kept = [mark for mark in checked if mark]
        renamed = sum(
            after is not None and after.label != mark.label for mark, after in zip(proposed, checked, strict=True)
        )
        drawn = list(self._missing(scene, tool if TOOLS[tool].draws else TOOLS.quickest.name, kept, attempt))
        answer = self._answer(drawn, kept=len(kept), removed=len(proposed) - len(kept))
        marks = {str(number): mark for number, mark in enumerate([*kept, *drawn])}
        return Visit(marks, self._timed(scene, answer, renamed, "answer"))

    def follow_up(self, scene: Scene, marks: Mapping[str, Mark], doubts: Mapping[str, Tool]) -> Visit:
        """Give each doubtful region its tool. One that turns out to be wrong is removed or renamed."""
        marks, drawn, clicks, looks = dict(marks), [], 0, 0
        for region, tool in doubts.items():
            before = marks.pop(region)
            mark = self._checked(scene, before, look=1)
            looks += mark != before
            if mark and mark.place is not None and tool == CLICKS.name:
                mark = scene.clicked(mark)
                clicks, looks = clicks + mark.clicks, looks + (not mark.clicks)
            elif mark and mark.place is not None and TOOLS[tool].draws and (redrawn := scene.drawn(mark.place, tool)):
                region, mark = f"{region}+", self._named(scene, redrawn)
                drawn.append(redrawn)
            elif tool != CHECK.name:
                looks += 1
            if mark:
                marks[region] = mark
        answer = self._answer(drawn, checks=list(doubts.values()).count(CHECK.name), clicks=clicks)
        return Visit(marks, self._timed(scene, answer, looks, tuple(doubts)))

    def review(self, scene: Scene, marks: Mapping[str, Mark], review: Review, number: int) -> Visit:
        """Go over an answer, in the follow-up of that number. What is marked gets a proper look."""
        random, marked = self._random(scene, "review", number), {each.region for each in review.suspicions}
        after = {
            region: self._checked(scene, mark, 1 + number) if region in marked or random.random() > UNNOTICED else mark
            for region, mark in marks.items()
        }
        changes = sum(after[region] != mark for region, mark in marks.items())
        left = {region: mark for region, mark in after.items() if mark}
        taken = {mark.place for mark in left.values()}
        offered = [replace(each, place=None) if each.place in taken else each for each in scene.matched(review.missing)]
        kept = [mark for each in offered if (mark := self._checked(scene, each, 1 + number))]
        noticed = self._missing(scene, TOOLS.quickest.name, [*left.values(), *kept], 0)
        drawn = [mark for mark in noticed if random.random() > UNNOTICED]
        answer = self._answer(drawn, len(marked), kept=len(kept), removed=len(offered) - len(kept))
        left |= {f"{number}-{place}": mark for place, mark in enumerate([*kept, *drawn])}
        return Visit(left, self._timed(scene, replace(answer, reviewed=review.objects), changes, number))

    def _checked(self, scene: Scene, mark: Mark, look: int) -> Mark | None:
        """Return a mask after a look at it: as it is, with the class that they see, or None if it is removed."""
        seen = None if mark.place is None else replace(mark, label=self._class_of(scene.objects[mark.place].label))
        if seen == mark or self._random(scene, "wave", mark.mask.bounds, look).random() < WAVED_THROUGH:
            return mark
        return seen

    def _missing(self, scene: Scene, tool: Tool, kept: Sequence[Mark], attempt: int) -> Iterator[Mark]:
        found, luck = {mark.place for mark in kept}, self._random(scene, "notice").random(len(scene.objects))
        for place in range(len(scene.objects)):
            is_noticed = luck[place] >= (OVERLOOKED if place == scene.largest else self.overlooks_lesser)
            if is_noticed and place not in found and (mark := scene.drawn(place, tool, attempt)):
                yield self._named(scene, mark)

    def _named(self, scene: Scene, mark: Mark) -> Mark:
        if self.slips and (random := self._random(scene, "slip", mark.place)).random() < self.slips:
            return replace(mark, label=scene.objects[random.integers(len(scene.objects))].label)
        return replace(mark, label=self._class_of(mark.label))

    def _class_of(self, label: str | None) -> str | None:
        return self.confuses[1] if self.confuses and label == self.confuses[0] else label

    def _answer(
        self, drawn: Sequence[Mark], checks: int = 0, kept: int = 0, removed: int = 0, clicks: int = 0
    ) -> Answer:
        tools = (*(mark.tool for mark in drawn), *[CHECK.name] * checks)
        confidences = (*(mark.confidence for mark in drawn), *[None] * checks)
        return Answer(self.name, tools, None, confidences=confidences, kept=kept, removed=removed, clicks=clicks)

    def _timed(self, scene: Scene, answer: Answer, looks: int, occasion: object) -> Answer:
        """Return the answer with its seconds. `looks` take as long as checks, and leave no trace on a server."""
        luck = self._random(scene, "time", occasion).lognormal(-(TIME_SPREAD**2) / 2, TIME_SPREAD)
        return replace(answer, seconds=luck * (self.prices.spent(answer) + looks * self.prices.per_object(CHECK.name)))

    def _random(self, scene: Scene, *purpose: object) -> np.random.Generator:
        return scene.random(*purpose, *self.luck)
