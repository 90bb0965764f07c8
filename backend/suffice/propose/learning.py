"""Learning a proposer from finished images, and holding it against the one in use.

A proposer has three heads, and each is trained without a third of the images. So every image is learned from, and
every image is also held out from one head, whose answer on it gives the chances and the scorecard. An image stays in
its third from one training to the next, so that the old heads and the new can be compared on all the images.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from suffice.domain.proposals import CheckPrices
from suffice.domain.submissions import FinishedImage
from suffice.propose.encoder import Encoder
from suffice.propose.examples import CanvasExample, in_order_of_use, on_canvases, zoom_for
from suffice.propose.proposer import Proposer
from suffice.propose.scoring import Rating, Scorecard
from suffice.propose.trained import HEADS, Design, TrainedModel
from suffice.runtime.progress import Track
from suffice.settings import Kind

FEWEST_IMAGES, FEWEST_WITH_OBJECTS = 8, 4
CROWDED = 12  # objects an image, from which SAM's second opinion costs more than it gains


@dataclass(frozen=True)
class Lesson:
    """What came of one training."""

    images: int  # that it went by
    model: TrainedModel | None = None  # None if those were too few
    rating: Rating | None = None
    is_better: bool = False  # than the proposer in use, or than none

    @property
    def summary(self) -> str:
        if not self.rating:
            return (
                f"No proposer is learned from {self.images} finished images. It takes {FEWEST_IMAGES}, of which "
                f"{FEWEST_WITH_OBJECTS} have an object. Until then, people draw."
            )
        if not self.is_better:
            return f"A proposer that was learned from {self.images} images did no better, so the earlier one stays."
        return f"The proposer has learned from {self.images} images. On held-out ones its F1 is {self.rating.f1:.2f}."

    @property
    def figures(self) -> dict[str, Any]:
        """Return the same for scripts."""
        return {"images": self.images, "replaced": self.is_better, **(vars(self.rating) if self.rating else {})}


def learn(
    images: Sequence[FinishedImage],
    kind: Kind,
    encoder: Encoder,
    prices: CheckPrices,
    old: Proposer | None,
    track: Track,
) -> Lesson:
    """Learn from the images, which are oldest first, and tell whether the result is better than the `old` proposer."""
    ordered = in_order_of_use(images)
    zoom = zoom_for(ordered, kind)
    examples = on_canvases(ordered, kind, zoom, track)
    if len(examples) < FEWEST_IMAGES or sum(bool(example.objects) for example in examples) < FEWEST_WITH_OBJECTS:
        return Lesson(len(examples))

    from suffice.propose.training import Training

    classes = sorted({marked.label for example in examples for marked in example.objects if marked.label})
    refines = zoom == 1 and fmean(len(example.objects) for example in examples) < CROWDED
    design = Design(kind, tuple(classes), zoom, refines, encoder.version)
    folds = _folds(examples, old.model.folds if old else {})
    training = Training(design, encoder, examples, folds, track)
    network, outcomes = training.fit()
    is_better = old is None or _merit(Scorecard.of(outcomes), prices) > _merit(
        Scorecard.of(training.outcomes_of(old)), prices
    )
    scorecard = Scorecard.of(training.refined_outcomes(network) if refines else outcomes)
    model = TrainedModel(design, network.arrays(), {**(old.model.folds if old else {}), **folds}, scorecard)
    return Lesson(len(examples), model, scorecard.rating(prices), is_better)


def _merit(scorecard: Scorecard, prices: CheckPrices) -> tuple[float, float]:
    """Return what two proposers are compared by: the time that they save, and then the objects that they find."""
    return scorecard.rating(prices).saving, sum(scorecard.hits)


def _folds(examples: Sequence[CanvasExample], earlier: Mapping[str, int]) -> dict[str, int]:
    """Give each image the fold that it had, or else the smallest. Copies of one image share theirs."""
    folds = {example.digest: earlier[example.digest] for example in examples if example.digest in earlier}
    sizes = Counter(folds.values())
    for example in sorted(examples, key=lambda example: -len(example.objects)):
        if example.digest not in folds:
            folds[example.digest] = min(range(HEADS), key=sizes.__getitem__)
            sizes[folds[example.digest]] += 1
    return folds
