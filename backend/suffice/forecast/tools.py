"""The chance that a box, or a contour, will suffice (Jain & Grauman 3.2 and 3.3).

GrabCut is run on prompts simulated from the saliency estimate, and a linear model reads the result. Each
engine has its own linear models, but all read this one probe, since SAM would take a second for each image.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from suffice.forecast.saliency import foreground, simulate_prompts
from suffice.images import Image, Mask
from suffice.segment.grabcut import GrabCut
from suffice.shapes import bounding_box, fill, iou

SIDE = 160  # the longer side at which GrabCut is tried
BINS = 8  # a colour channel
SURROUND = 13  # pixels at that size


@dataclass(frozen=True)
class ToolModel:
    """A logistic regression, kept as plain numbers."""

    weights: list[float]
    intercept: float

    def probability(self, features: np.ndarray) -> float:
        return float(1 / (1 + np.exp(-(features @ self.weights + self.intercept))))


def shrink(image: Image) -> Image:
    height, width = image.shape[:2]
    scale = SIDE / max(height, width)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8)


def describe(small: Image, saliency: np.ndarray) -> np.ndarray:
    """The features of both tool models, for an image that has been through `shrink`."""
    height, width = small.shape[:2]
    salient = foreground(saliency, height, width)
    from_box, from_contour = (GrabCut().segment(small, prompt) for prompt in simulate_prompts(salient))
    return np.array(
        [
            np.log(salient.mean()),
            salient.sum() / fill(bounding_box(salient), height, width).sum(),
            (saliency * (1 - saliency)).sum() / (saliency.sum() + 1),
            from_box.confidence,
            from_contour.confidence,
            iou(from_box.mask, salient),
            iou(from_contour.mask, salient),
            iou(from_box.mask, from_contour.mask),
            *_separability(small, from_contour.mask),
            *_complexity(small, from_contour.mask),
        ]
    )


def _separability(image: Image, mask: Mask) -> list[float]:
    """How far the object's colours are from the background's, and from those right around it."""
    around = cv2.dilate(mask.astype(np.uint8), np.ones((2 * SURROUND + 1,) * 2, np.uint8)) > 0
    lab = cv2.cvtColor(image, cv2.COLOR_RGB2LAB)
    return [_chi_squared(image, mask, ~mask), _chi_squared(lab, mask, ~mask), _chi_squared(image, mask, around & ~mask)]


def _chi_squared(image: np.ndarray, first: Mask, second: Mask) -> float:
    cells = (image // (256 // BINS)).astype(int) @ [BINS * BINS, BINS, 1]
    one, other = (np.bincount(cells[part], minlength=BINS**3) / max(1, part.sum()) for part in (first, second))
    return float((np.square(one - other) / (one + other + 1e-9)).sum() / 2)


def _complexity(image: Image, mask: Mask) -> list[float]:
    """Detail inside and outside the object, the length of its outline, and its number of pieces."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    gradient = np.hypot(cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1))
    detail = [np.log1p(gradient[part].sum() / max(1, part.sum())) for part in (mask, ~mask)]
    outline = cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    pieces, _ = cv2.connectedComponents(mask.astype(np.uint8))
    return [*detail, np.log1p(outline.sum() / np.sqrt(mask.sum() + 1)), np.log(pieces)]
