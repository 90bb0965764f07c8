"""The quality of a data set as it would be exported now."""

from dataclasses import dataclass

import numpy as np

from suffice.domain.prices import Prices
from suffice.measure.draws import Draws, Expected, Range
from suffice.measure.evidence import Evidence
from suffice.schemas import stored
from suffice.settings import Kind
from suffice.tools import POLYGON, TOOLS

FEWEST_CHECKED, FEWEST_COMPARED = 5, 5  # the answers and the masks from which a figure is given


@stored(
    "overall",
    "found",
    "classes_right",
    "spurious",
    "outlines",
    "tasks",
    "objects",
    "gold",
    "blind",
    "reviewed",
    "compared",
    "checks_lacking",
    "outlines_lacking",
    "seconds_to_measure",
)
@dataclass(frozen=True)
class Quality:
    """A data set's measured figures, and what they rest on. A figure is None while it is not measured."""

    overall: Range | None  # the mean IoU, in which a missed, misclassed or spurious object counts 0
    found: Range | None  # the share of the true objects
    classes_right: Range | None  # the share of those found
    spurious: Range | None  # the share of the masks
    outlines: Range | None  # the mean IoU of the masks of true objects
    tasks: int  # that people have answered
    objects: int
    gold: int  # tasks on which answers were held against ground truth
    blind: int  # or against a second opinion
    reviewed: int  # or only reviewed
    compared: int  # masks that were held against an exact outline
    checks_lacking: int  # second opinions, before the first three shares are measured
    outlines_lacking: int  # masks to draw again exactly, before the outlines are
    seconds_to_measure: float  # the price of both

    @classmethod
    def of(cls, draws: Draws, kind: Kind, prices: Prices) -> "Quality":
        evidence, expected, objects = draws.evidence, Expected(), 0
        for place, count in evidence.places.items():
            label = evidence.trust.outcome(place)
            objects += count * (label is not None)
            draws.add_place(expected, place, label, 0, count)
        for search, occasions in evidence.searches.items():
            if search.is_first:
                draws.add_search(expected, search, occasions)

        # A foreground project has one object an image, so only its outlines have to be measured.
        is_foreground = kind == "foreground"
        missed, misnamed, spurious = (draws.count(expected, fault) for fault in ("missed", "misnamed", "spurious"))
        if is_foreground:
            missed, spurious = np.zeros((2, len(missed)))
        real = (objects - spurious).clip(0)
        right = (real - misnamed).clip(0)
        checks, masks = lacking(evidence)
        iou = draws.iou(list(evidence.masks)) if evidence.masks and not masks else None
        has_shares = bool(objects) and not checks

        def share(part: np.ndarray, whole: np.ndarray | int, is_known: bool) -> Range | None:
            return Range.of(part / np.maximum(whole, 1e-9)) if is_known else None

        checks *= not is_foreground
        opinion = prices.overhead + prices.objects * prices.per_object(TOOLS.quickest.name)
        return cls(
            overall=None if iou is None else share(iou * right, objects + missed, has_shares or is_foreground),
            found=share(real, real + missed, has_shares and not is_foreground),
            classes_right=share(right, real, has_shares),
            spurious=share(objects - real, objects, has_shares and not is_foreground),
            outlines=None if iou is None else Range.of(iou),
            tasks=evidence.tasks["all"],
            objects=objects,
            gold=evidence.tasks["gold"],
            blind=evidence.tasks["blind"],
            reviewed=evidence.tasks["reviewed"],
            compared=len(evidence.compared),
            checks_lacking=checks,
            outlines_lacking=masks,
            seconds_to_measure=round(checks * opinion + masks * (prices.overhead + prices.per_object(POLYGON.name))),
        )


def lacking(evidence: Evidence) -> tuple[int, int]:
    """Count the checked answers and the compared masks that a first figure still needs."""
    return max(0, FEWEST_CHECKED - evidence.checked_answers.total()), max(0, FEWEST_COMPARED - len(evidence.compared))
