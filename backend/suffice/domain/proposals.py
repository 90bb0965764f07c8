"""Objects that a model proposes for an image, and the one rule that says when showing them saves time.

A proposal is right if it has the class of a true object, and an IoU of at least `HIT_IOU` with it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from suffice.imaging.patches import PackedPatch
from suffice.imaging.shapes import Box
from suffice.schemas import stored

HIT_IOU = 0.5
UNRATED_CHANCE = 0.9  # of an object from the team's own model, until answers have shown how good that is
USUAL_IOU = 0.85  # of a right proposal whose mask has no confidence

# Suffice's own proposer, the predictions that the team has on its server, or the file in the setting `detections`.
Source = Literal["learned", "server", "file"]


@dataclass(frozen=True)
class CheckPrices:
    """The seconds that it takes to check one proposal, and to draw one object with the quickest tool."""

    check: float
    draw: float

    @property
    def least_chance(self) -> float:
        """Return the chance from which a proposal is expected to save time.

        >>> round(CheckPrices(check=2, draw=7).least_chance, 2)
        0.44
        """
        return 2 * self.check / (self.draw + self.check)

    def checking(self, chances: Sequence[float]) -> float:
        """Return the seconds to look at each proposal, and as many again to remove or rename each wrong one."""
        return self.check * sum(2 - chance for chance in chances)

    def saving(self, chances: Sequence[float]) -> float:
        """Return the seconds that proposals with those chances save, against drawing their objects.

        >>> CheckPrices(check=2, draw=7).saving([1, 1, 0])
        6
        """
        return self.draw * sum(chances) - self.checking(chances)


@stored("label", "chance", "box", "mask", "confidence")
@dataclass(frozen=True)
class Proposal:
    """One object, outlined and named by a model."""

    label: str | None
    chance: float  # of being right
    box: Box  # from which the engine made the mask, or else around the mask
    mask: PackedPatch
    confidence: float | None  # the IoU to expect if it is right; None where no engine made the mask


@stored("source", "version", "size", "objects", "expected", "empty_chance")
@dataclass(frozen=True)
class Proposals:
    """All that one model proposes for one image."""

    source: Source
    version: str  # changes with the model, and with whatever else decides the objects
    size: tuple[int, int]  # the image's height and width
    objects: tuple[Proposal, ...]  # those that are worth checking, the likeliest first
    expected: float  # the image's true objects, whether or not they are proposed
    empty_chance: float  # that it has none


@dataclass(frozen=True)
class Offer:
    """What a task opens with if one person is to answer it: objects to check, in place of drawing them."""

    chances: tuple[float, ...]  # of each proposed object
    expected: float  # the image's true objects
    iou: float = USUAL_IOU  # to expect of the right ones
    proposals: Proposals | None = field(default=None, hash=False)  # None where the server holds the objects already

    @classmethod
    def of(cls, proposals: Proposals) -> "Offer":
        objects = proposals.objects
        ious = [USUAL_IOU if proposal.confidence is None else proposal.confidence for proposal in objects]
        iou = sum(ious) / len(ious) if ious else USUAL_IOU
        return cls(tuple(proposal.chance for proposal in objects), proposals.expected, iou, proposals)

    @property
    def stamp(self) -> str:
        """Return a short text that changes with the offer, and is the same after a restart."""
        return self.proposals.version if self.proposals else repr(self.chances)

    @classmethod
    def unrated(cls, objects: int) -> "Offer":
        """Return the offer of so many objects from a model that has not been scored."""
        return cls((UNRATED_CHANCE,) * objects, expected=objects)
