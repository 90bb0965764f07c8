"""The simulated annotator. Its boxes are loose, it overlooks objects, and it waves wrong proposals through."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from suffice.domain.prices import Prices
from suffice.domain.tasks import Answer
from suffice.evaluate.instances.scene import Mark, Scene
from suffice.tools import CHECK, CLICKS, TOOLS, Tool

OVERLOOKED = 0.05  # of the objects that are not proposed
WAVED_THROUGH = 0.15  # of the wrong proposals, at each look. The planner assumes less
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

    def answer(self, scene: Scene, tool: Tool, proposed: Sequence[Mark] = ()) -> Visit:
        """Check the proposals, and draw the objects that they miss."""
        checked = [_checked(scene, mark, look=0) for mark in proposed]
        kept = [mark for mark in checked if mark]
        renamed = sum(
            after is not None and after.label != mark.label for mark, after in zip(proposed, checked, strict=True)
        )
        drawn = list(_missing(scene, tool if TOOLS[tool].draws else TOOLS.quickest.name, kept))
        answer = _answer(drawn, kept=len(kept), removed=len(proposed) - len(kept))
        marks = {str(number): mark for number, mark in enumerate([*kept, *drawn])}
        return Visit(marks, self._timed(scene, answer, renamed, "answer"))

    def follow_up(self, scene: Scene, marks: Mapping[str, Mark], doubts: Mapping[str, Tool]) -> Visit:
        """Give each doubtful region its tool. One that turns out to be wrong is removed or renamed."""
        marks, drawn, clicks, looks = dict(marks), [], 0, 0
        for region, tool in doubts.items():
            before = marks.pop(region)
            mark = _checked(scene, before, look=1)
            looks += mark != before
            if mark and mark.place is not None and tool == CLICKS.name:
                mark = scene.clicked(mark)
                clicks, looks = clicks + mark.clicks, looks + (not mark.clicks)
            elif mark and mark.place is not None and TOOLS[tool].draws and (redrawn := scene.drawn(mark.place, tool)):
                region, mark = f"{region}+", redrawn
                drawn.append(redrawn)
            elif tool != CHECK.name:
                looks += 1
            if mark:
                marks[region] = mark
        answer, checks = _answer(drawn, clicks=clicks), list(doubts.values()).count(CHECK.name)
        answer = replace(
            answer, tools=answer.tools + (CHECK.name,) * checks, confidences=answer.confidences + (None,) * checks
        )
        return Visit(marks, self._timed(scene, answer, looks, tuple(doubts)))

    def _timed(self, scene: Scene, answer: Answer, looks: int, occasion: object) -> Answer:
        """Return the answer with its seconds. `looks` take as long as checks, and leave no trace on a server."""
        luck = scene.random("time", occasion).lognormal(-(TIME_SPREAD**2) / 2, TIME_SPREAD)
        return replace(answer, seconds=luck * (self.prices.spent(answer) + looks * self.prices.per_object(CHECK.name)))


def _checked(scene: Scene, mark: Mark, look: int) -> Mark | None:
    """Return a mask after a look at it: as it is, with its true class, or None if it is removed."""
    if scene.is_right(mark) or scene.random("wave", mark.mask.bounds, look).random() < WAVED_THROUGH:
        return mark
    return None if mark.place is None else replace(mark, label=scene.objects[mark.place].label)


def _missing(scene: Scene, tool: Tool, kept: Sequence[Mark]) -> Iterator[Mark]:
    found, is_noticed = {mark.place for mark in kept}, scene.random("notice").random(len(scene.objects)) >= OVERLOOKED
    for place in range(len(scene.objects)):
        if is_noticed[place] and place not in found and (mark := scene.drawn(place, tool)):
            yield mark


def _answer(drawn: Sequence[Mark], kept: int = 0, removed: int = 0, clicks: int = 0) -> Answer:
    tools, confidences = tuple(mark.tool for mark in drawn), tuple(mark.confidence for mark in drawn)
    return Answer("0", tools, None, confidences=confidences, kept=kept, removed=removed, clicks=clicks)
