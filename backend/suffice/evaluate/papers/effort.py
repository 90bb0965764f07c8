"""Effort Prediction (Vijayanarasimhan & Grauman 2009): how long an image takes to outline, from how busy it looks.

The original learns from people's times, and learns a weight for each kernel. The sets here have no times, so the
corners of the true outline stand for them, and the kernels weigh the same.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.svm import SVR

from suffice.datasets.example import Example
from suffice.domain.odds import logistic
from suffice.imaging.images import Image, Mask, resize
from suffice.imaging.shapes import trace

EFFORT = "Effort Prediction"
SIDE = 128
GRIDS = 1, 2, 4  # cells along a side, at each level of the pyramid
DIRECTIONS, SHADES = 8, 8
TOLERANCE = 0.004  # of the image's longer side, by which a polygon may stray from the outline


@dataclass(frozen=True)
class EffortPredictor:
    """The likeness of every two images, and each one's true effort."""

    kernel: np.ndarray
    efforts: np.ndarray  # logarithms

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "EffortPredictor":
        """Read the examples, each of which has at least one true mask."""
        histograms, efforts = [], []
        for example in examples:
            image, marks = example.load()
            histograms.append(busyness(image))
            efforts.append(sum(corners(truth.mask) for truth in marks.truths))
        distances = (-additive_chi2_kernel(np.array(level)) for level in zip(*histograms, strict=True))
        return cls(np.mean([np.exp(-each / (each.mean() or 1)) for each in distances], axis=0), np.log1p(efforts))

    def ease(self, seen: np.ndarray, asked: np.ndarray) -> np.ndarray:
        """Learn from the rows `seen`, and return the chance that each row `asked` is quicker than their median."""
        known = self.efforts[seen]
        regression = SVR(kernel="precomputed").fit(self.kernel[np.ix_(seen, seen)], known)
        predicted = regression.predict(self.kernel[np.ix_(asked, seen)])
        return logistic(2 * (np.median(known) - predicted) / (known.std() or 1))


def busyness(image: Image) -> list[np.ndarray]:
    """Return histograms of gradient directions, of edge density and of colours, at each level of a pyramid."""
    square = resize(image, height=SIDE, width=SIDE)
    grey = cv2.cvtColor(square, cv2.COLOR_RGB2GRAY)
    strength, angle = cv2.cartToPolar(cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1))
    directions = np.eye(DIRECTIONS)[(angle * DIRECTIONS / np.pi).astype(int) % DIRECTIONS] * strength[..., None]
    edges = cv2.Canny(grey, 100, 200)[..., None] / 255
    colours = np.eye(SHADES)[square // (256 // SHADES)].reshape(SIDE, SIDE, -1)
    return [
        planes.reshape(grid, SIDE // grid, grid, SIDE // grid, -1).mean(axis=(1, 3)).ravel()
        for planes in (directions, edges, colours)
        for grid in GRIDS
    ]


def corners(mask: Mask) -> int:
    """Count the clicks that a tight polygon around the mask takes."""
    return sum(map(len, trace(mask, TOLERANCE * max(mask.shape)).rings))
