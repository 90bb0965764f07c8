"""What an annotator draws, in pixels: x runs right and y down, and pixel (0, 0) spans 0 to 1 in both."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from suffice.errors import PromptError
from suffice.images import Mask

Point = tuple[float, float]
Ring = tuple[Point, ...]


@dataclass(frozen=True)
class Box:
    """A rectangle between two opposite corners, given in either order."""

    x0: float
    y0: float
    x1: float
    y1: float

    def __post_init__(self) -> None:
        _require_finite((self.x0, self.y0, self.x1, self.y1))


@dataclass(frozen=True, init=False)
class Contour:
    """A rough outline: rings of (x, y) points, drawn around the object or its pieces."""

    rings: tuple[Ring, ...]

    def __init__(self, rings: Iterable[Iterable[Sequence[float]]]) -> None:
        try:
            parsed = tuple(tuple((float(x), float(y)) for x, y in ring) for ring in rings)
        except (TypeError, ValueError) as error:
            raise PromptError("A contour is a list of rings, and a ring is a list of (x, y).") from error
        if not parsed or min(map(len, parsed)) < 3:
            raise PromptError("A contour needs a ring, and each ring needs at least three points.")
        _require_finite(value for ring in parsed for point in ring for value in point)
        object.__setattr__(self, "rings", parsed)


@dataclass(frozen=True)
class Click:
    """A point that is on the object, or with `positive=False` off it."""

    x: float
    y: float
    positive: bool = True

    def __post_init__(self) -> None:
        _require_finite((self.x, self.y))


Prompt = Box | Contour


def fill(prompt: Prompt, height: int, width: int) -> Mask:
    """The pixels whose centres the prompt encloses.

    >>> fill(Box(1, 0, 3, 1), 2, 4).astype(int).tolist()
    [[0, 1, 1, 0], [0, 0, 0, 0]]
    """
    region = np.zeros((height, width), bool)
    if isinstance(prompt, Box):
        top, bottom = _first_centres(sorted((prompt.y0, prompt.y1)), height)
        left, right = _first_centres(sorted((prompt.x0, prompt.x1)), width)
        region[top:bottom, left:right] = True
    else:
        for ring in prompt.rings:
            region |= _winding_numbers(ring, height, width) != 0
    return region


def bounding_box(mask: Mask) -> Box:
    """The tightest box around a mask that is not empty."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return Box(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)


def iou(first: Mask, second: Mask) -> float:
    """Intersection over union. Two empty masks agree fully."""
    union = np.count_nonzero(first | second)
    return float(np.count_nonzero(first & second) / union) if union else 1.0


def _winding_numbers(ring: Ring, height: int, width: int) -> np.ndarray:
    """How often the ring circles each pixel, so that a ring which crosses itself leaves no hole."""
    crossings = np.zeros((height, width + 1), np.int8)
    for start, end in zip(ring, ring[1:] + ring[:1], strict=True):
        (x0, y0), (x1, y1) = sorted((start, end), key=lambda point: point[1])
        rows = np.arange(*_first_centres((y0, y1), height))
        columns = _first_centres(x0 + (rows + 0.5 - y0) * (x1 - x0) / (y1 - y0), width)
        crossings[rows, columns] += 1 if end[1] > start[1] else -1
    return crossings.cumsum(axis=1, dtype=np.int8)[:, :width]


def _first_centres(coordinates: Sequence[float] | np.ndarray, size: int) -> np.ndarray:
    """For each coordinate, the first pixel whose centre is at or after it."""
    indices: np.ndarray = np.clip(np.ceil(np.subtract(coordinates, 0.5)), 0, size).astype(int)
    return indices


def _require_finite(values: Iterable[float]) -> None:
    if not all(map(math.isfinite, values)):
        raise PromptError("Coordinates must be finite numbers of pixels.")
