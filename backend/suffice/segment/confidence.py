"""A mask's expected IoU: a logistic curve over cues that the engine leaves behind.

The coefficients are in confidence.json; `benchmarks/fit_confidence.py` makes them.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from suffice.domain.odds import log_odds
from suffice.imaging.images import Mask
from suffice.imaging.masks import rim
from suffice.imaging.shapes import Box, Prompt, bounding_box, fill, iou, label_pieces
from suffice.segment.window import Level, Window

Cues = dict[str, float]
Model = dict[str, Any]  # an intercept, and for each cue its centre, spread and two slopes
COEFFICIENTS = Path(__file__).with_name("confidence.json")


def kind(prompt: Prompt | None) -> str:
    return "clicks" if prompt is None else "box" if isinstance(prompt, Box) else "contour"


def expected_iou(engine: str, prompt: Prompt | None, cues: Cues) -> float:
    # No photograph that the models were fitted to is flat, so they cannot know that a mask there is a guess.
    ceiling = 0.3 + float(cues["edge"])
    return min(predict(_models()[engine][kind(prompt)], cues), ceiling)


def predict(model: Model, cues: Cues) -> float:
    centres, spreads, *slopes = np.array([model["cues"][name] for name in cues]).T
    total = terms(np.array(list(cues.values())), centres, spreads) @ np.concatenate(slopes) + model["intercept"]
    return float(1 / (1 + np.exp(-total)))


def terms(cues: np.ndarray, centres: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """Each cue acts along a line with one bend, at its centre, and stops acting where few masks have been seen."""
    standard = ((cues - centres) / spreads).clip(-4, 4)
    return np.concatenate([standard, np.maximum(standard, 0)], axis=-1)


def cues(window: Window, level: Level, mask: Mask, colour_odds: np.ndarray) -> Cues:
    """Signs of a good mask: it fills the prompt, follows image edges, and agrees with the colours."""
    region = level.region
    filled = mask.sum() / region.sum()
    edge = rim(mask)
    grey = cv2.cvtColor(level.image, cv2.COLOR_RGB2GRAY)
    gradient = cv2.magnitude(cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1))
    looks_like_object = colour_odds > 0
    gap = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3)[rim(region)] / np.sqrt(region.sum())
    pieces = label_pieces(mask)
    return {
        "filled": filled,
        "log_filled": np.log(filled),
        "filled_odds": log_odds(filled),
        "spanned": log_odds(reach(mask, region)),
        "along_prompt": (edge & rim(region)).sum() / edge.sum(),
        "ragged": np.log(edge.sum() / np.sqrt(mask.sum())),
        "prompt_ragged": np.log(rim(region).sum() / np.sqrt(region.sum())),
        "size": np.log(min(window.size, 150)),
        "edge": np.log1p(gradient[edge].mean()),
        "detail": np.log1p(gradient[region].mean()),
        "colour_iou": iou(looks_like_object & region, mask),
        "colour_outside": (looks_like_object & ~region).sum() / max(1, (~region).sum()),
        "colour_inside": colour_odds[mask].mean(),
        "colour_sure": np.abs(colour_odds[region]).mean(),
        "gap": np.log(gap.mean() + 0.01),
        "gap_spread": np.log(gap.std() + 0.01),
        "gap_widest": np.log(gap.max() + 0.01),
        "one_piece": np.bincount(pieces[mask]).max() / mask.sum(),
        "clicks": np.log1p(len(level.clicks)),
    }


def mean_over(values: np.ndarray, where: Mask) -> float:
    return float(values[where].mean()) if where.any() else 0


def soft_iou(mask: Mask, odds: np.ndarray, region: Mask) -> float:
    """The IoU to expect if the log odds were true, once tempered."""
    chances = region / (1 + np.exp(-odds.clip(-20, 20) / 1.5))
    shared = chances[mask].sum()
    return float(shared / (mask.sum() + chances.sum() - shared))


def reach(mask: Mask, region: Mask) -> float:
    """How far the mask spans the region: the IoU of their bounding boxes."""
    return iou(fill(bounding_box(mask), *mask.shape), fill(bounding_box(region), *mask.shape))


@cache
def _models() -> dict[str, dict[str, Model]]:
    models: dict[str, dict[str, Model]] = json.loads(COEFFICIENTS.read_text())
    return models
