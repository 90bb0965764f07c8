"""What an annotator draws, in pixels: x runs right and y down, and pixel (0, 0) spans 0 to 1 in both."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from functools import reduce

import cv2
import numpy as np
from numpy.typing import NDArray

from suffice.errors import PromptError
from suffice.imaging.images import Mask
from suffice.schemas import stored

Point = tuple[float, float]
Ring = tuple[Point, ...]

SPECK = 0.05  # a piece below this share of the largest piece's area is a speck


@stored("x0", "y0", "x1", "y1")
@dataclass(frozen=True)
class Box:
    """A rectangle between two opposite corners, given in either order.

    It is in pixels, unless the name that holds it says otherwise, as `boxes_in_shares` does.
    """

    x0: float
    y0: float
    x1: float
    y1: float

    def __post_init__(self) -> None:
        _require_finite((self.x0, self.y0, self.x1, self.y1))

    def scaled(self, across: float, down: float) -> "Box":
        """Return the box with its x multiplied by `across` and its y by `down`."""
        return Box(self.x0 * across, self.y0 * down, self.x1 * across, self.y1 * down)

    def widened(self, share: float) -> "Box":
        """Return the box with that share of its width and height added on each side."""
        across, down = share * (self.x1 - self.x0), share * (self.y1 - self.y0)
        return Box(self.x0 - across, self.y0 - down, self.x1 + across, self.y1 + down)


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
    """Return the pixels whose centres the prompt encloses.

    >>> print(fill(Box(1, 0, 3, 1), height=2, width=4).astype(int))
    [[0 1 1 0]
     [0 0 0 0]]
    >>> print(fill(Contour([[(0, 0), (4, 0), (0, 2)]]), height=2, width=4).astype(int))
    [[1 1 1 0]
     [1 0 0 0]]
    """
    if isinstance(prompt, Contour):
        return reduce(np.logical_or, (_fill_ring(ring, height, width) for ring in prompt.rings))
    box, region = whole_pixels(prompt, height, width), np.zeros((height, width), bool)
    region[int(box.y0) : int(box.y1), int(box.x0) : int(box.x1)] = True
    return region


def whole_pixels(box: Box, height: int, width: int) -> Box:
    """Return the box around those of an image's pixels whose centres it encloses.

    >>> whole_pixels(Box(3.2, -1, 0.7, 1), height=2, width=4)
    Box(x0=1, y0=0, x1=3, y1=1)
    """
    top, bottom = _first_centres(sorted((box.y0, box.y1)), height).tolist()
    left, right = _first_centres(sorted((box.x0, box.x1)), width).tolist()
    return Box(left, top, right, bottom)


def trace(region: Mask, tolerance: float) -> Contour:
    """Return rings around a region's pieces, which stray from them by at most `tolerance` pixels.

    >>> trace(np.array([[0, 1, 1], [0, 1, 1]], bool), tolerance=0.1).rings
    (((1.25, 0.25), (1.25, 1.75), (2.75, 1.75), (2.75, 0.25)),)
    """
    # Outlines run through pixel centres, so trace at twice the size, where even a thin line has an inside.
    doubled = region.astype(np.uint8).repeat(2, axis=0).repeat(2, axis=1)
    outlines, _ = cv2.findContours(doubled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    simple = [cv2.approxPolyDP(outline, 2 * tolerance, closed=True) for outline in outlines]
    rings = [short if len(short) > 3 else full for short, full in zip(simple, outlines, strict=True)]
    return Contour((ring.reshape(-1, 2) + 0.5) / 2 for ring in rings)


def depth(region: Mask) -> np.ndarray:
    """Return each pixel's distance from the nearest one outside the region or the array.

    >>> print(depth(np.ones((3, 4), bool)).round().astype(int))
    [[1 1 1 1]
     [1 2 2 1]
     [1 1 1 1]]
    """
    return cv2.distanceTransform(np.pad(region, 1).view(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]


def label_pieces(region: Mask) -> NDArray[np.int32]:
    """Number the region's connected pieces from 1, and return each pixel's number. Diagonal neighbours connect.

    >>> print(label_pieces(np.array([[1, 0, 0, 1], [0, 1, 0, 1]], bool)))
    [[1 0 0 2]
     [0 1 0 2]]
    """
    return np.asarray(cv2.connectedComponents(region.view(np.uint8))[1], np.int32)


def main_pieces(region: Mask) -> list[Mask]:
    """Return the region's connected pieces, largest first, without specks.

    >>> [int(piece.sum()) for piece in main_pieces(np.array([[1, 0, 1, 1, 0] + [1] * 30], bool))]
    [30, 2]
    """
    pieces = label_pieces(region)
    areas = np.bincount(pieces.ravel())[1:]
    return [pieces == index + 1 for index in np.argsort(-areas, kind="stable") if areas[index] >= SPECK * areas.max()]


def bounding_box(mask: Mask) -> Box:
    """Return the tightest box around a mask that is not empty.

    >>> bounding_box(np.array([[0, 1, 1, 0], [0, 0, 1, 0]], bool))
    Box(x0=1, y0=0, x1=3, y1=2)
    """
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return Box(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)


def box_area(box: Box) -> float:
    """Return the area of a box whose corners are in order."""
    return (box.x1 - box.x0) * (box.y1 - box.y0)


def shared_area(first: Box, second: Box) -> float:
    """Return the area that two boxes have in common. Their corners must be in order."""
    across = min(first.x1, second.x1) - max(first.x0, second.x0)
    down = min(first.y1, second.y1) - max(first.y0, second.y0)
    return max(0, across) * max(0, down)


def box_iou(first: Box, second: Box) -> float:
    """Return the intersection over union of two boxes whose corners are in order.

    >>> box_iou(Box(0, 0, 3, 1), Box(1, 0, 4, 1))
    0.5
    """
    shared = shared_area(first, second)
    return shared / (box_area(first) + box_area(second) - shared) if shared else 0


def box_nesting(first: Box, second: Box) -> float:
    """Return the share of the smaller box that lies within the larger. Their corners must be in order.

    >>> box_nesting(Box(0, 0, 8, 1), Box(7, 0, 9, 1))
    0.5
    >>> box_nesting(Box(0, 0, 8, 1), Box(2, 0, 2, 1))
    0
    """
    shared = shared_area(first, second)
    return shared / min(box_area(first), box_area(second)) if shared else 0


def box_ious(first: Sequence[Box] | np.ndarray, second: Sequence[Box] | np.ndarray) -> np.ndarray:
    """Return `box_iou` of every pair, with a row for each of `first`. An array has a box's corners in each row.

    >>> box_ious([Box(0, 0, 3, 1)], [Box(1, 0, 4, 1), Box(5, 5, 6, 6)]).tolist()
    [[0.5, 0.0]]
    """
    rows, columns = (
        boxes if isinstance(boxes, np.ndarray) else np.array(list(map(astuple, boxes)), float).reshape(-1, 4)
        for boxes in (first, second)
    )
    sides = np.minimum(rows[:, None, 2:], columns[:, 2:]) - np.maximum(rows[:, None, :2], columns[:, :2])
    shared = sides.clip(0).prod(axis=2)
    row_areas, column_areas = ((boxes[:, 2:] - boxes[:, :2]).prod(axis=1) for boxes in (rows, columns))
    return np.asarray(shared / (row_areas[:, None] + column_areas - shared).clip(1e-12))


def iou(first: Mask, second: Mask) -> float:
    """Return the intersection over union of two masks. Two empty masks agree fully.

    >>> iou(np.array([[1, 1, 1, 0]], bool), np.array([[0, 1, 1, 1]], bool))
    0.5
    """
    union = np.count_nonzero(first | second)
    return float(np.count_nonzero(first & second) / union) if union else 1.0


def _fill_ring(ring: Ring, height: int, width: int) -> Mask:
    """Return the pixels that a ring winds around, so that a ring which crosses itself leaves no hole."""
    places = [np.array([0, height * width])]  # where the ring crosses each row, as indices into the flat image
    turns = [np.zeros(2, int)]  # by how much each crossing changes the winding number
    for start, end in zip(ring, ring[1:] + ring[:1], strict=True):
        (x0, y0), (x1, y1) = sorted((start, end), key=lambda point: point[1])
        rows = np.arange(*_first_centres((y0, y1), height))
        places.append(rows * width + _first_centres(x0 + (rows + 0.5 - y0) * (x1 - x0) / (y1 - y0), width))
        turns.append(np.full(len(rows), 1 if end[1] > start[1] else -1))
    # Every row's crossings cancel out, so the rows can be read as one line, in runs between crossings.
    crossings = np.concatenate(places)
    order = np.argsort(crossings)
    inside: Mask = np.concatenate(turns)[order].cumsum()[:-1] != 0
    return inside.repeat(np.diff(crossings[order])).reshape(height, width)


def _first_centres(coordinates: Sequence[float] | np.ndarray, size: int) -> np.ndarray:
    """Return, for each coordinate, the first pixel whose centre is at or after it."""
    indices: np.ndarray = np.clip(np.ceil(np.subtract(coordinates, 0.5)), 0, size).astype(int)
    return indices


def _require_finite(values: Iterable[float]) -> None:
    if not all(map(math.isfinite, values)):
        raise PromptError("Coordinates must be finite numbers of pixels.")
