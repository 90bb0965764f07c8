"""Gurari et al.'s baselines for whether an image shows one clear object (section 4)."""

from itertools import combinations, product

import cv2
import numpy as np
from sklearn.decomposition import PCA

from suffice.evaluate.papers.svm import Svm
from suffice.forecast.foreground import salient
from suffice.forecast.network import CELLS
from suffice.imaging.shapes import main_pieces

COMPONENTS = 100
SUPPRESSED = 0.1  # the IoU from which a window counts as the same as a better one
STEP, SURROUND = 4, 4  # cells between the edges of windows, and around one

_SPANS = [pair for pair in combinations(range(0, CELLS + 1, STEP), 2) if STEP < pair[1] - pair[0] < CELLS]
WINDOWS = np.array([(x0, y0, x1, y1) for (x0, x1), (y0, y1) in product(_SPANS, repeat=2)])


def cubic_svm(features: np.ndarray, labels: np.ndarray, groups: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    """Train a cubic SVM on the features after PCA, and return its `guess` for the `unseen` ones."""
    reduced = PCA(min(COMPONENTS, *features.shape), random_state=0).fit(features)
    return Svm.cubic(reduced.transform(features), labels, groups).guess(reduced.transform(unseen))


def window_lead(saliency: np.ndarray) -> float:
    """Return how far the window that stands out most from its surroundings leads the best one elsewhere."""
    around = (WINDOWS + np.array([-1, -1, 1, 1]) * SURROUND).clip(0, CELLS)
    inner, outer = _sums(saliency, WINDOWS), _sums(saliency, around)
    scores = inner / _areas(WINDOWS) - (outer - inner) / (_areas(around) - _areas(WINDOWS))
    best = WINDOWS[scores.argmax()]
    shared = _areas(np.hstack([np.maximum(WINDOWS[:, :2], best[:2]), np.minimum(WINDOWS[:, 2:], best[2:])]))
    apart = shared < SUPPRESSED * (_areas(WINDOWS) + _areas(best) - shared)
    return float(scores.max() - scores[apart].max(initial=0))


def salient_objects(saliency: np.ndarray) -> int:
    """Count the separate salient pieces."""
    return len(main_pieces(salient(saliency)))


def _areas(windows: np.ndarray) -> np.ndarray:
    return np.asarray((windows[..., 2:] - windows[..., :2]).clip(0).prod(axis=-1))


def _sums(values: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """Return the sum of the values within each window."""
    table = cv2.integral(values.astype(np.float64))
    x0, y0, x1, y1 = windows.T
    return np.asarray(table[y1, x1] - table[y0, x1] - table[y1, x0] + table[y0, x0])
