"""What the answers to a random sample say about the rest, and how surely."""

import hashlib
import heapq
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from suffice.domain.prices import Prices
from suffice.domain.tasks import Answer
from suffice.planning import pace
from suffice.sources.batch import Batch
from suffice.tools import CHECK, CLICKS, TOOLS

ENOUGH = 20  # answers, from which a pilot is used while it is still going on
REPLICAS = 400
UNMEASURED_SECONDS, UNMEASURED_IOU = 0.4, 0.05  # the spread of log seconds and of IoU, for a tool that nobody used
UNMEASURED_PROPOSALS = 0.015  # the spread of their IoU, beside that of drawn boxes


@dataclass(frozen=True)
class Replicas:
    """What a pilot measured. Row 0 of each array is the estimate, and the other rows are bootstrap replicas of it."""

    seconds: np.ndarray  # the overhead, and then each tool's
    objects: np.ndarray  # an image
    shift: np.ndarray  # by tool: how far its confidences lay above its forecast IoU
    uses: list[int]  # of each tool
    answers: int
    shortened: int  # answers that were taken to include a break


def sample(names: Sequence[str], size: int) -> list[int]:
    """Return indices in a random order that depends on the names alone, so that a larger pilot extends a smaller."""
    keys = [hashlib.blake2b(name.encode(errors="replace"), digest_size=8).digest() for name in names]
    return heapq.nsmallest(size, range(len(names)), key=keys.__getitem__)


def first_answers(batch: Batch) -> dict[int, Answer]:
    """Return each pilot task's first answer by its row, or nothing while there are too few to go by.

    The pilot is served in a random order, so a part of it is a sample too.
    """
    visited = {row: batch.tasks[row].answers for row in batch.pilot if batch.tasks and batch.tasks[row].answers}
    drawn = {row: [answer for answer in answers if not answer.skipped] for row, answers in visited.items()}
    first = {row: answers[0] for row, answers in drawn.items() if answers}
    is_finished = len(visited) == len(batch.pilot)
    return first if len(first) >= (2 if is_finished else ENOUGH) else {}


def measure(answers: Sequence[Answer], forecast_iou: np.ndarray, assumed: Prices, per_object: bool) -> Replicas:
    """Measure a pilot under random weights for its answers. `forecast_iou` has a row for each answer."""
    counts, uses = pace.uses(answers, per_object=True), pace.uses(answers, per_object)
    random = np.random.default_rng(0)
    weights = np.vstack([np.ones(len(answers)), random.exponential(size=(REPLICAS, len(answers)))])
    noise = np.vstack([np.zeros(2 * len(TOOLS)), random.normal(size=(REPLICAS, 2 * len(TOOLS)))])
    seconds_noise, iou_noise = np.hsplit(noise, 2)

    seconds, shortened = pace.fit(answers, uses, assumed, weights, np.exp(UNMEASURED_SECONDS * seconds_noise))
    masks, excess = _excess(answers, forecast_iou)
    shift = (weights @ excess + UNMEASURED_IOU * iou_noise) / (weights @ masks + 1)
    shift[:, [spec.is_exact or spec == CLICKS for spec in TOOLS]] = 0
    # A pilot checks nothing, and a proposal's mask comes from the same engine as a box's.
    check = TOOLS.index(CHECK.name)
    shift[:, check] = shift[:, TOOLS.index(TOOLS.quickest.name)] + UNMEASURED_PROPOSALS * iou_noise[:, check]
    objects = (
        weights @ [answer.objects for answer in answers] / weights.sum(axis=1) if per_object else np.ones(len(weights))
    )
    return Replicas(seconds, objects, shift, counts.sum(axis=0).astype(int).tolist(), len(answers), shortened)


def _excess(answers: Sequence[Answer], forecast_iou: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return by answer and tool the masks that have a confidence, and its summed excess over the forecast."""
    masks, excess = np.zeros((2, len(answers), len(TOOLS)))
    for row, answer in enumerate(answers):
        for tool, confidence in zip(map(TOOLS.index, answer.tools), answer.confidences, strict=False):
            if confidence is not None:
                masks[row, tool] += 1
                excess[row, tool] += confidence - forecast_iou[row, tool]
    return masks, excess
