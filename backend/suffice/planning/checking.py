"""What checking proposals would come to on each task, in place of drawing its objects."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import zip_longest
from statistics import fmean

import numpy as np

from suffice.consensus.findings import Findings
from suffice.domain.prices import Prices
from suffice.domain.proposals import WAVED_THROUGH, Offer, Outlook, iou_if_right
from suffice.tools import CHECK, TOOLS

FEWEST_OF_CLASS = 5  # masks, from which a class has a difficulty of its own


@dataclass(frozen=True)
class Checking:
    """The proposals to expect, with a row for each task. A task that is to have none has zeros."""

    right: np.ndarray  # proposals
    wrong: np.ndarray
    missing: np.ndarray  # the objects that are left to draw with the quickest tool
    right_iou: np.ndarray  # the mean of the right ones
    from_box: np.ndarray  # the IoU that drawn boxes would give on all of the task's objects
    is_foreseen: np.ndarray  # whether this rests on the outlook, since its proposals are not made yet

    @classmethod
    def of(
        cls,
        offers: Mapping[int, Offer],
        outlook: Outlook | None,
        is_waiting: np.ndarray,
        objects: np.ndarray,
        usual_iou: np.ndarray,
        findings: Iterable[Findings],
    ) -> "Checking":
        """Go by each offer, and for the other tasks that are waiting by the outlook. `usual_iou` is a drawn box's."""
        (right, wrong), right_iou, from_box = np.zeros((2, len(objects))), usual_iou.copy(), usual_iou.copy()
        is_foreseen = is_waiting & bool(outlook and outlook.right)
        is_foreseen[list(offers)] = False
        if outlook and is_foreseen.any():
            right, wrong = np.outer([outlook.right, outlook.wrong], objects * is_foreseen)
            right_iou = np.vectorize(iou_if_right, [float])(usual_iou, outlook.right / (outlook.right + outlook.wrong))

        by_class = _confidence_by_class(findings) if offers else {}
        for row, offer in offers.items():
            if not any(offer.chances):
                continue
            known = zip_longest(offer.chances, offer.labels, offer.confidences)
            drawn = [confidence or by_class.get(label, usual_iou[row]) for _, label, confidence in known]
            right[row], wrong[row] = min(sum(offer.chances), objects[row]), len(offer.chances) - sum(offer.chances)
            right_iou[row] = np.average(list(map(iou_if_right, drawn, offer.chances)), weights=offer.chances)
            share = right[row] / (objects[row] or 1)
            from_box[row] += share * (np.average(drawn, weights=offer.chances) - usual_iou[row])
        return cls(right, wrong, objects - right, right_iou, from_box, is_foreseen)

    @property
    def checks(self) -> np.ndarray:
        """Count the uses of the tool `check`, of which a wrong proposal takes two."""
        return np.asarray(self.right + 2 * self.wrong)

    def seconds(self, prices: Prices) -> np.ndarray:
        """Return the price of an answer that checks the proposals and draws the rest."""
        drawing = prices.per_object(TOOLS.quickest.name) * self.missing
        return np.asarray(np.maximum(1, prices.overhead + prices.per_object(CHECK.name) * self.checks + drawing))

    def iou(self, usual_iou: np.ndarray) -> np.ndarray:
        """Return that answer's mean IoU, in which a wrong proposal that is waved through counts 0."""
        masks = self.right + self.missing + WAVED_THROUGH * self.wrong
        total = self.right * self.right_iou + self.missing * usual_iou
        return np.asarray(np.divide(total, masks, out=usual_iou.copy(), where=self.checks > 0))


def _confidence_by_class(findings: Iterable[Findings]) -> dict[str | None, float]:
    """Return the mean confidence of each class's masks from the quickest tool."""
    confidences = defaultdict(list)
    for mask in (mask for found in findings for mask in found.objects):
        if mask.confidence and mask.tool == TOOLS.quickest.name:
            confidences[mask.label].append(mask.confidence)
    return {label: fmean(found) for label, found in confidences.items() if len(found) >= FEWEST_OF_CLASS}
