"""How good, how quick and how honest an engine's masks are."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score

from suffice.datasets.example import Example
from suffice.errors import ImageError, PromptError
from suffice.segment import Engine

log = logging.getLogger(__name__)

POOR = 0.8  # the IoU below which the confidence should give a mask away


@dataclass(frozen=True)
class MaskTrial:
    """One mask that an engine made from a prompt, measured against the true one."""

    dataset: str
    tool: str
    iou: float
    confidence: float
    seconds: float


@dataclass(frozen=True)
class MaskScore:
    """The summary of the trials of one tool on one data set. Its fields are the keys of `--json`."""

    dataset: str
    tool: str
    images: int
    iou: float
    confidence_error: float
    confidence_auc: float | None  # None where no mask is poor, or all are
    seconds: float  # the median


def attempt(engine: Engine, example: Example) -> list[MaskTrial]:
    """Make a mask from each object's box and contour. An image that fails is logged, and gives no trials.

    The box comes first, so that its time includes any encoding of the image.
    """
    trials = []
    try:
        image, marks = example.load()
        for truth in marks.truths:
            for tool, prompt in example.prompts(truth)._asdict().items():
                start = time.perf_counter()
                found = engine.segment(image, prompt)
                seconds = time.perf_counter() - start
                trials.append(MaskTrial(example.dataset, tool, truth.iou(found.mask), found.confidence, seconds))
    except (ImageError, PromptError) as error:
        log.warning("%s is left out. %s", example.name, error)
        return []
    return trials


def summarize(trials: Iterable[MaskTrial]) -> list[MaskScore]:
    """Return a score for each tool on each data set."""
    groups = defaultdict(list)
    for trial in trials:
        groups[trial.tool, trial.dataset].append((trial.iou, trial.confidence, trial.seconds))
    scores = []
    for (tool, dataset), rows in sorted(groups.items()):
        ious, confidences, seconds = np.array(rows).T
        auc = float(roc_auc_score(ious >= POOR, confidences)) if ious.min() < POOR <= ious.max() else None
        error = float(np.abs(confidences - ious).mean())
        scores.append(MaskScore(dataset, tool, len(rows), float(ious.mean()), error, auc, float(np.median(seconds))))
    return scores
