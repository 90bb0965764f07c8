"""What the answers to a random sample say about the rest, and how surely."""

import hashlib
import heapq
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from suffice.domain.prices import Prices
from suffice.domain.tasks import Answer
from suffice.planning import pace
from suffice.tools import TOOLS

ENOUGH = 20  # answers, from which a pilot is used while it is still going on
REPLICAS = 400
UNMEASURED = 0.4, 0.05  # the spread allowed to a tool that nobody used: of log seconds, and of its IoU


@dataclass(frozen=True)
class Measured:
    """Row 0 of each array is the estimate. The other rows are bootstrap replicas of it."""

    seconds: np.ndarray  # R x 4: the overhead, then each tool
    objects: np.ndarray  # R
    shift: np.ndarray  # R x 3: by how much each tool's confidence lay above its forecast IoU
    uses: list[int]  # of each tool
    answers: int
    shortened: int  # answers that were taken to include a break

    def costs(self, replica: int = 0) -> Prices:
        overhead, box, contour, polygon = self.seconds[replica].tolist()
        return Prices(
            {"box": box, "contour": contour, "polygon": polygon}, overhead, float(self.objects[replica]), self.answers
        )


def sample(names: Sequence[str], size: int) -> list[int]:
    """Indices in a random order that depends on the names alone, so that a larger pilot extends a smaller."""
    keys = [hashlib.blake2b(name.encode(errors="replace"), digest_size=8).digest() for name in names]
    return heapq.nsmallest(size, range(len(names)), key=keys.__getitem__)


def measure(answers: Sequence[Answer], forecast_iou: np.ndarray, assumed: Prices, per_object: bool) -> Measured:
    """`forecast_iou` has a row for each answer. Without `per_object`, an answer is one use of its tools."""
    counts, uses = pace.uses(answers, per_object=True), pace.uses(answers, per_object)
    objects = counts.sum(axis=1)
    random = np.random.default_rng(0)
    weights = np.vstack([np.ones(len(answers)), random.exponential(size=(REPLICAS, len(answers)))])
    doubt = np.vstack([np.zeros(6), random.normal(size=(REPLICAS, 6))]) * np.repeat(UNMEASURED, 3)

    seconds, shortened = pace.fit(answers, uses, assumed, weights, np.exp(doubt[:, :3]))
    masks, excess = _excess(answers, forecast_iou)
    shift = (weights @ excess + doubt[:, 3:]) / (weights @ masks + 1) * (1, 1, 0)
    mean_objects = weights @ objects / weights.sum(axis=1) if per_object else np.ones(len(weights))
    return Measured(seconds, mean_objects, shift, counts.sum(axis=0).astype(int).tolist(), len(answers), shortened)


def _excess(answers: Sequence[Answer], forecast_iou: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each answer and tool: the masks that have a confidence, and its summed excess over the forecast."""
    masks, excess = np.zeros((2, len(answers), 3))
    for row, answer in enumerate(answers):
        for tool, confidence in zip(map(TOOLS.index, answer.tools), answer.confidences, strict=False):
            if confidence is not None:
                masks[row, tool] += 1
                excess[row, tool] += confidence - forecast_iou[row, tool]
    return masks, excess
