"""From the objects that a model has found to proposals, each with its mask and its chance."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from suffice.domain.proposals import UNRATED_CHANCE, CheckPrices, Proposal, Proposals, Source
from suffice.domain.submissions import MarkedObject
from suffice.errors import PromptError
from suffice.imaging.images import Image
from suffice.imaging.patches import PackedPatch, Patch
from suffice.imaging.shapes import Box, bounding_box
from suffice.propose.scoring import Calibration
from suffice.runtime.cache import SeenKeys
from suffice.segment import Engine, Segmentation
from suffice.segment.prompts import segment_each

log = logging.getLogger(__name__)

REACH = 0.05  # of a learned box's sides, by which its object may stick out on each side

_reported = SeenKeys(1000)


@dataclass(frozen=True)
class Outliner:
    """Makes one source's proposals for one project."""

    source: Source
    version: str
    calibration: Calibration | None  # None while the source has not been scored
    prices: CheckPrices
    classes: Collection[str] | None  # the project's; None takes any

    def proposals(self, found: Sequence[MarkedObject], image: Image, engine: Callable[[], Engine]) -> Proposals:
        """Keep the objects that are worth checking, and have the engine outline those that are only boxes."""
        calibration = self.calibration
        scores = [marked.score for marked in found]
        chances = calibration.chances(scores) if calibration else [UNRATED_CHANCE] * len(found)
        wanted = [
            (chance, marked)
            for chance, marked in sorted(zip(chances, found, strict=True), key=lambda pair: -pair[0])
            if chance >= self.prices.least_chance and self._has_class(marked)
        ]
        boxes = [marked.patch.box for _, marked in wanted if marked.is_box]
        if boxes and self.source == "learned":
            boxes = fitted_boxes(engine(), image, boxes)
        masks = zip(boxes, segment_each(engine(), image, boxes), strict=True) if boxes else iter(())
        objects = [proposal for chance, marked in wanted if (proposal := self._proposal(marked, chance, masks))]
        if calibration:
            expected, empty_chance = calibration.expected(chances), calibration.empty_chance(chances)
        else:
            expected, empty_chance = len(found), (1 - UNRATED_CHANCE) ** len(found) if found else UNRATED_CHANCE
        return Proposals(self.source, self.version, image.shape[:2], tuple(objects), expected, empty_chance)

    def _has_class(self, marked: MarkedObject) -> bool:
        """Tell whether the project has the object's class, and warn once if not."""
        if marked.label and class_among(marked.label, self.classes) is None:
            if _reported.is_first_time((self.version, marked.label)):
                log.warning("The project has no class %r, so objects of that class are not proposed.", marked.label)
            return False
        return True

    def _proposal(
        self, marked: MarkedObject, chance: float, masks: Iterator[tuple[Box, Segmentation | PromptError]]
    ) -> Proposal | None:
        """Return the object's proposal. If it is only a box, it takes the next of the engine's `masks`."""
        label = class_among(marked.label, self.classes)
        if not marked.is_box:
            return Proposal(label, chance, marked.patch.box, PackedPatch.of(marked.patch), None)
        box, made = next(masks)
        if isinstance(made, PromptError):
            return None
        patch = Patch.of(made.mask)
        if not patch.area:
            return None
        return Proposal(label, chance, box, PackedPatch.of(patch), round(made.confidence, 3))


def fitted_boxes(engine: Engine, image: Image, boxes: Sequence[Box]) -> list[Box]:
    """Return for each rough box the tight one around the engine's mask from a wider box.

    An engine takes a box for a person's, and so cuts off whatever part of the object sticks out of it.
    """
    found = segment_each(engine, image, [box.widened(REACH) for box in boxes])
    return [
        bounding_box(made.mask) if isinstance(made, Segmentation) and made.mask.any() else box
        for box, made in zip(boxes, found, strict=True)
    ]


def class_among(label: str | None, classes: Collection[str] | None) -> str | None:
    """Return the one of `classes` that the label means, in any letter case, or None if there is none.

    >>> class_among("cat", ["Cat", "Dog"]), class_among("bird", ["Cat", "Dog"]), class_among("bird", None)
    ('Cat', None, 'bird')
    """
    if label is None or classes is None or label in classes:
        return label
    return next((name for name in classes if name.casefold() == label.casefold()), None)
