"""How a model's objects fare against people's answers, and the chances that follow from that.

Suffice's own proposer and a team's model are scored alike.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from suffice.domain.odds import logistic
from suffice.domain.proposals import HIT_IOU, CheckPrices, Outlook, Source
from suffice.domain.submissions import MarkedObject
from suffice.imaging.patches import overlaps
from suffice.imaging.shapes import box_ious
from suffice.schemas import Schema, stored

FEWEST_SCORED = 5  # images, on which a team's own model is scored
DIGITS = 3  # of a chance
SHIFTS = np.linspace(-8, 8, 161)  # in log odds, among which the chance of an empty image is corrected
SHIFT_SPREAD = 2


@dataclass(frozen=True)
class Outcome:
    """One image's predicted objects, held against its true ones."""

    scores: Sequence[float | None]
    ious: Sequence[float]  # of each predicted object with the true one that it hits, or 0 if it is wrong
    matches: Sequence[int | None]  # the place of that true one
    objects: int  # the true ones

    @classmethod
    def of(cls, predicted: Sequence[MarkedObject], true: Sequence[MarkedObject]) -> "Outcome":
        """Match the objects. Where either of two is only a box, their boxes are compared."""
        ious = box_ious([found.patch.box for found in predicted], [found.patch.box for found in true])
        for row, column in np.argwhere(ious > 0):
            first, second = predicted[row], true[column]
            if not (first.is_box or second.is_box):
                shared, areas = overlaps([first.patch, second.patch])
                ious[row, column] = shared[0, 1] / (areas.sum() - shared[0, 1])
        labels = [found.label for found in predicted]
        return cls.of_ious(ious, [found.score for found in predicted], labels, [found.label for found in true])

    @classmethod
    def of_ious(
        cls,
        ious: np.ndarray,
        scores: Sequence[float | None],
        labels: Sequence[str | None],
        true_labels: Sequence[str | None],
    ) -> "Outcome":
        """Let each predicted object, the surest first, take the closest true one of its class that is still free.

        An object without a class agrees with any.

        >>> ious = np.array([[0.6, 0.0], [0.9, 0.0], [0.0, 0.8]])
        >>> Outcome.of_ious(ious, [0.9, 0.5, 0.7], ["cat", "cat", "cat"], ["cat", "dog"]).ious
        [0.6, 0.0, 0.0]
        """
        is_free, hits = np.ones(len(true_labels), bool), [0.0] * len(labels)
        matches: list[int | None] = [None] * len(labels)
        for row in sorted(range(len(labels)), key=lambda row: -(scores[row] or 0)):
            agrees = np.array([None in (label, labels[row]) or label == labels[row] for label in true_labels], bool)
            candidates = ious[row] * (is_free & agrees)
            if candidates.max(initial=0) >= HIT_IOU:
                matches[row] = column = int(candidates.argmax())
                hits[row], is_free[column] = float(candidates[column]), False
        return cls(scores, hits, matches, len(true_labels))


@stored("centre", "slope", "shift", "found", "missed", "empty_shift")
@dataclass(frozen=True)
class Calibration:
    """Turns a model's scores into chances of being right, and those into what to expect of the whole image."""

    centre: float  # the usual score, which also stands in for a missing one
    slope: float
    shift: float
    found: float  # the true objects for each one that is expected to be right
    missed: float  # the true objects an image, beyond those
    empty_shift: float  # in log odds

    @classmethod
    def fit(cls, outcomes: Sequence[Outcome]) -> "Calibration":
        """Fit it to at least one image that the model had not seen."""
        from scipy.optimize import nnls

        scores = [score for outcome in outcomes for score in outcome.scores]
        curve = _fit_curve(scores, [iou > 0 for outcome in outcomes for iou in outcome.ious])
        chances = [cls(*curve, 1, 0, 0).chances(outcome.scores) for outcome in outcomes]

        # A count's variance grows with its mean. One imagined image keeps a few real ones from deciding alone.
        right, counts = np.array(list(map(sum, chances)), float), np.array([outcome.objects for outcome in outcomes])
        terms = np.column_stack([np.append(right, 1), np.append(np.ones(len(right)), 0)])
        weights = 1 / np.sqrt(terms.sum(axis=1))
        (further, missed), _ = nnls(terms * weights[:, None], np.append(counts - right, 0) * weights)

        odds = np.array([_odds_of_nothing(of_image, missed) for of_image in chances])
        empty = logistic(SHIFTS[:, None] + odds).clip(1e-6, 1 - 1e-6)
        merit = np.log(np.where(counts == 0, empty, 1 - empty)).sum(axis=1) - (SHIFTS / SHIFT_SPREAD) ** 2 / 2
        return cls(*curve, 1 + float(further), float(missed), float(SHIFTS[merit.argmax()]))

    def chances(self, scores: Sequence[float | None]) -> list[float]:
        offsets = np.array([0 if score is None else score - self.centre for score in scores], float)
        chances: list[float] = logistic(self.shift + self.slope * offsets).round(DIGITS).tolist()
        return chances

    def expected(self, chances: Sequence[float]) -> float:
        """Return the true objects to expect in an image, given the chances of all that the model found there."""
        return round(self.found * sum(chances) + self.missed, 2)

    def empty_chance(self, chances: Sequence[float]) -> float:
        return round(float(logistic(self.empty_shift + _odds_of_nothing(chances, self.missed))), DIGITS)


@dataclass(frozen=True)
class Rating:
    """What a model's proposals come to, on answers that it had not seen."""

    precision: float  # the share of the proposals that are right
    recall: float  # the share of the true objects that are proposed
    f1: float
    saving: float  # seconds an image


@stored("calibration", "images", "objects", "chances", "hits")
@dataclass(frozen=True)
class Scorecard:
    """A model's record on answers that it had not seen."""

    calibration: Calibration
    images: int
    objects: int  # the true ones
    chances: tuple[float, ...]  # of every object that it found
    hits: tuple[bool, ...]

    @classmethod
    def of(cls, outcomes: Sequence[Outcome], calibration: Calibration | None = None) -> "Scorecard":
        """Sum up the outcomes, with chances from that calibration, or else from one that is fitted to them."""
        calibration = calibration or Calibration.fit(outcomes)
        chances = calibration.chances([score for outcome in outcomes for score in outcome.scores])
        hits = tuple(iou > 0 for outcome in outcomes for iou in outcome.ious)
        return cls(calibration, len(outcomes), sum(outcome.objects for outcome in outcomes), tuple(chances), hits)

    def rating(self, prices: CheckPrices, shows_all: bool = False) -> Rating:
        """Rate the objects that are worth checking at those prices, or with `shows_all` every one."""
        shown = self._hits_from(0 if shows_all else prices.least_chance)
        right = sum(shown)
        return Rating(
            precision=right / max(1, len(shown)),
            recall=right / max(1, self.objects),
            f1=2 * right / max(1, len(shown) + self.objects),
            saving=prices.saving(shown) / self.images,
        )

    def outlook(self, prices: CheckPrices) -> Outlook:
        """Return what to expect of further proposals by a team's own model."""
        return self._outlook(prices.least_chance, None)

    def own_outlook(self, prices: CheckPrices, learned_from: int | None) -> Outlook:
        """Return the same for Suffice's proposer. If that goes on learning, it has `learned_from` so many images."""
        likely = self._outlook(prices.likely_chance, learned_from)
        return replace(self._outlook(prices.least_chance, learned_from), likely=likely)

    def _outlook(self, least_chance: float, learned_from: int | None) -> Outlook:
        shown, objects = self._hits_from(least_chance), max(1, self.objects)
        return Outlook(shown.count(True) / objects, shown.count(False) / objects, self.images, learned_from)

    def _hits_from(self, least_chance: float) -> list[bool]:
        return [hit for chance, hit in zip(self.chances, self.hits, strict=True) if chance >= least_chance]


SCORECARD = Schema(Scorecard, "A model's scorecard")


def worth_showing(ratings: Mapping[Source, Rating | None]) -> list[Source]:
    """Return the sources that save time, the best first. A team's own model comes first until it has been rated."""
    savings = {source: rating.saving if rating else math.inf for source, rating in ratings.items()}
    return [source for source in sorted(savings, key=lambda source: -savings[source]) if savings[source] > 0]


def _fit_curve(scores: Sequence[float | None], hits: Sequence[bool]) -> tuple[float, float, float]:
    """Return the centre, slope and shift of a logistic curve. One imagined hit and miss keep it from certainty."""
    from sklearn.linear_model import LogisticRegression

    known = [score for score in scores if score is not None] or [0]
    centre, spread = float(np.mean(known)), float(np.std(known)) or 1
    offsets = [0 if score is None else (score - centre) / spread for score in scores]
    curve = LogisticRegression(C=10).fit(np.array([*offsets, 0, 0])[:, None], [*hits, True, False])
    return centre, float(curve.coef_[0, 0]) / spread, float(curve.intercept_[0])


def _odds_of_nothing(chances: Sequence[float], missed: float) -> float:
    """Return the log odds that every found object is wrong and none is missed, if those were independent."""
    nothing = float(np.clip(math.prod(1 - chance for chance in chances) * math.exp(-missed), 1e-4, 0.99))
    return math.log(nothing / (1 - nothing))
