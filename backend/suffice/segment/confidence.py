"""A mask's expected IoU: a logistic curve over the cues that an engine measures.

The shipped coefficients are in confidence.json, which `benchmarks/fit_confidence.py` makes. A file of that name
in a folder of models replaces them, for the engines that it names.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Literal, get_args

import numpy as np
from pydantic import Field, FiniteFloat, TypeAdapter, ValidationError

from suffice.errors import SufficeError
from suffice.imaging.shapes import Box, Prompt
from suffice.segment.cues import Cues
from suffice.segment.fingerprints import short_digest

CONFIDENCE_FILE = "confidence.json"
SHIPPED_FILE = Path(__file__).with_name(CONFIDENCE_FILE)
# Cues that release 0.1 measured, by engine and curve. In a file from then, each counts as being at its centre.
RETIRED = {("sam2", "box"): {"grabcut"}}

CurveName = Literal["box", "contour", "clicks"]
Spread = Annotated[FiniteFloat, Field(gt=0)]


@dataclass(frozen=True)
class Curve:
    """The logistic regression for one engine and one kind of prompt."""

    intercept: FiniteFloat
    cues: dict[str, tuple[FiniteFloat, Spread, FiniteFloat, FiniteFloat]]  # each one's centre, spread and two slopes

    def predict(self, cues: Cues) -> float:
        """Return the IoU to expect of a mask with those cues."""
        centres, spreads, *slopes = np.array(list(self.cues.values())).T
        values = np.array([cues.get(name, centre) for name, (centre, *_) in self.cues.items()])
        total = terms(values, centres, spreads) @ np.concatenate(slopes) + self.intercept
        return float(1 / (1 + np.exp(-total)))


@dataclass(frozen=True)
class ConfidenceModel:
    """One engine's curves, one for each kind of prompt."""

    box: Curve
    contour: Curve
    clicks: Curve

    def expected_iou(self, prompt: Prompt | None, cues: Cues) -> float:
        """Return the confidence of a mask that was made from that prompt and has those cues."""
        curve: Curve = getattr(self, curve_name(prompt))
        # No photograph that the curves were fitted to is flat, so they cannot know that a mask there is a guess.
        ceiling = 0.3 + float(cues["edge"])
        return min(curve.predict(cues), ceiling)

    @cached_property
    def digest(self) -> str:
        """Return a digest of the coefficients, which does not depend on how their file is laid out."""
        return short_digest(json.dumps(asdict(self), sort_keys=True).encode())

    def cue_names(self, curve: CurveName) -> set[str]:
        return set(getattr(self, curve).cues)


def curve_name(prompt: Prompt | None) -> CurveName:
    """Return the name of the curve that judges masks from that kind of prompt."""
    if prompt is None:
        return "clicks"
    return "box" if isinstance(prompt, Box) else "contour"


def terms(cues: np.ndarray, centres: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """Return the regression's two terms for each cue.

    So a cue acts along a line with one bend, at its centre, and stops acting where few masks have been seen.
    """
    standard = ((cues - centres) / spreads).clip(-4, 4)
    return np.concatenate([standard, np.maximum(standard, 0)], axis=-1)


@cache
def shipped_confidence() -> Mapping[str, ConfidenceModel]:
    """Return the shipped confidence models, by engine."""
    return _parse(SHIPPED_FILE)


def read_confidence(folder: Path | None) -> Mapping[str, ConfidenceModel]:
    """Return the confidence models by engine: those in a folder of models, and the shipped ones for the rest."""
    shipped = shipped_confidence()
    if folder is None or not (folder / CONFIDENCE_FILE).exists():
        return shipped
    own = _parse(folder / CONFIDENCE_FILE)
    for engine, model in own.items():
        for curve in get_args(CurveName) if engine in shipped else ():
            known = shipped[engine].cue_names(curve) | RETIRED.get((engine, curve), set())
            if not set() < model.cue_names(curve) <= known:
                raise _unusable(folder / CONFIDENCE_FILE, f"its cues are not those that {engine} measures")
    return {**shipped, **own}


def _parse(path: Path) -> dict[str, ConfidenceModel]:
    try:
        return TypeAdapter(dict[str, ConfidenceModel]).validate_json(path.read_bytes())
    except OSError as error:
        raise _unusable(path, str(error.strerror)) from error
    except ValidationError as error:
        raise _unusable(path, "it is damaged, or not laid out like the shipped one") from error


def _unusable(path: Path, reason: str) -> SufficeError:
    return SufficeError(f"{path} cannot be used: {reason}. Mend it, or remove it to use the shipped coefficients.")
