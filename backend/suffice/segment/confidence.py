"""GrabCut's expected IoU: a logistic curve over cues that the cut leaves behind.

The coefficients are in confidence.json; `benchmarks/fit_confidence.py` makes them.
"""

import json
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from suffice.images import Mask
from suffice.segment.window import Level
from suffice.shapes import Box, Prompt, bounding_box, fill, iou

COEFFICIENTS = Path(__file__).with_name("confidence.json")


def cues(level: Level, mask: Mask, colour_odds: np.ndarray) -> np.ndarray:
    """Signs of a good cut: it fills the prompt, follows image edges, and agrees with the colours."""
    region = level.free | level.certain
    if not mask.any():
        mask = region = np.ones_like(mask)
    filled = mask.sum() / region.sum()
    rim = mask & ~_erode(mask)
    grey = cv2.cvtColor(level.image, cv2.COLOR_RGB2GRAY)
    gradient = np.hypot(cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1))
    looks_like_object = colour_odds > 0
    return np.array(
        [
            filled,
            np.log(filled),
            iou(fill(bounding_box(mask), *mask.shape), fill(bounding_box(region), *mask.shape)),
            (rim & ~_erode(region)).sum() / rim.sum(),  # where the cut only followed the prompt
            np.log(rim.sum() / np.sqrt(mask.sum())),
            np.log(region.sum()),
            np.log1p(gradient[rim].mean()),
            np.log1p(gradient[region].mean()),
            iou(looks_like_object & region, mask),
            (looks_like_object & ~region).sum() / max(1, (~region).sum()),
            colour_odds[mask].mean(),
            np.abs(colour_odds[region]).mean(),
        ]
    )


def expected_iou(cues: np.ndarray, prompt: Prompt) -> float:
    model = _models()["box" if isinstance(prompt, Box) else "contour"]
    return float(1 / (1 + np.exp(-(cues @ model[:-1] + model[-1]))))


@cache
def _models() -> dict[str, list[float]]:
    models: dict[str, list[float]] = json.loads(COEFFICIENTS.read_text())
    return models


def _erode(mask: Mask) -> Mask:
    return cv2.erode(np.pad(mask, 1).astype(np.uint8), np.ones((3, 3), np.uint8))[1:-1, 1:-1] > 0
