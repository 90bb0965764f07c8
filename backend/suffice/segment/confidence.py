"""A mask's expected IoU: a logistic curve over cues that the engine leaves behind.

The coefficients are in confidence.json; `benchmarks/fit_confidence.py` makes them.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from suffice.imaging.shapes import Box, Prompt
from suffice.segment.cues import Cues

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


@cache
def _models() -> dict[str, dict[str, Model]]:
    models: dict[str, dict[str, Model]] = json.loads(COEFFICIENTS.read_text())
    return models
