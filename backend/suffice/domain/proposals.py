"""Objects that a model proposes for an image, and the one rule that says when showing them saves time.

A proposal is right if it has the class of a true object, and an IoU of at least `HIT_IOU` with it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from suffice.imaging.patches import PackedPatch
from suffice.imaging.shapes import Box
from suffice.schemas import stored

HIT_IOU = 0.5
UNRATED_CHANCE = 0.9  # of an object from the team's own model, until answers have shown how good that is
# A right proposal falls short of an IoU of 1 by so many times what its confidence says, and by so much more times its
# chance of being wrong. Both are fitted to learned proposals on the tuning images, with both engines.
OVERCONFIDENCE, LOOSER = 1.35, 0.13
WAVED_THROUGH = 0.1  # the share of wrong proposals that a check is assumed to let pass
CLEAR_SAVING = 0.25  # the share of the time of drawing it, which a likely proposal saves at least
MOST_IMAGES = 120  # that a proposer learns from, which bounds its time and memory however large the project
GROWTH = 0.4  # the power of those images at which the odds of finding an object rise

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

    @property
    def likely_chance(self) -> float:
        """Return the chance from which a proposal also makes up for its looser mask, and for being waved through.

        >>> round(CheckPrices(check=2, draw=7).likely_chance, 2)
        0.64
        """
        return (2 * self.check + CLEAR_SAVING * self.draw) / (self.draw + self.check)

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
    confidence: float | None  # the engine's, as `iou_if_right` takes it; None where no engine made the mask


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
    """What a task can open with if one person is to answer it: objects to check, in place of drawing them."""

    chances: tuple[float, ...]  # of each proposed object
    expected: float  # the image's true objects
    source: Source = "server"
    labels: tuple[str | None, ...] = ()  # beside `chances`, where they are known
    confidences: tuple[float | None, ...] = ()  # likewise
    proposals: Proposals | None = field(default=None, hash=False)  # None where the server holds the objects already

    @classmethod
    def of(cls, proposals: Proposals) -> "Offer":
        objects = proposals.objects
        return cls(
            chances=tuple(proposal.chance for proposal in objects),
            expected=proposals.expected,
            source=proposals.source,
            labels=tuple(proposal.label for proposal in objects),
            confidences=tuple(proposal.confidence for proposal in objects),
            proposals=proposals,
        )

    @classmethod
    def unrated(cls, objects: int) -> "Offer":
        """Return the offer of so many objects from a model that has not been scored."""
        return cls((UNRATED_CHANCE,) * objects, expected=objects)

    def from_chance(self, least: float) -> "Offer":
        """Return the offer without the proposals below that chance. A team's own model is shown as it is."""
        if self.source != "learned" or not self.proposals or min(self.chances, default=1) >= least:
            return self
        objects = tuple(proposal for proposal in self.proposals.objects if proposal.chance >= least)
        return Offer.of(replace(self.proposals, objects=objects))

    @property
    def stamp(self) -> str:
        """Return a short text that changes with the offer, and is the same after a restart."""
        return self.proposals.version if self.proposals else repr(self.chances)


@dataclass(frozen=True)
class Outlook:
    """What to expect of proposals that are not made yet, going by a model's record."""

    right: float  # proposals for each true object
    wrong: float  # likewise
    images: int  # that the record rests on
    learned_from: int | None = None  # images, if the model goes on learning
    likely: "Outlook | None" = None  # the same for the likely proposals alone, if the others can be held back

    def over(self, images: int) -> "Outlook":
        """Return the mean outlook over so many further images, from which the model goes on learning.

        >>> [round(Outlook(0.5, 0.1, 40, learned_from=40).over(images).right, 2) for images in (1, 80, 1000)]
        [0.5, 0.56, 0.6]
        """
        if not (self.learned_from and images):
            return self
        seen = (self.learned_from + np.arange(images)).clip(max=max(MOST_IMAGES, self.learned_from))
        found = self.right * (seen / self.learned_from) ** GROWTH
        return replace(self, right=float(np.mean(found / (found + 1 - self.right))))


def iou_if_right(confidence: float, chance: float) -> float:
    """Return the IoU to expect of a right proposal. Its confidence takes the model's box for a person's.

    >>> round(iou_if_right(confidence=0.9, chance=0.8), 2)
    0.84
    """
    return max(0, 1 - OVERCONFIDENCE * (1 - confidence) - LOOSER * (1 - chance))


def risk_if_kept(chance: float) -> float:
    """Return the chance that a proposal is wrong, although someone has checked it and kept it.

    >>> round(risk_if_kept(0.5), 2)
    0.09
    """
    return WAVED_THROUGH * (1 - chance) / (chance + WAVED_THROUGH * (1 - chance))
