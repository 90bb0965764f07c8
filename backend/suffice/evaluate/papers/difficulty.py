"""Jain & Grauman's 17 features of how hard a mask was to cut (section 3.2)."""

import cv2
import numpy as np

from suffice.evaluate.papers.superpixels import means
from suffice.forecast.foreground import shrink
from suffice.imaging.images import Image, Mask
from suffice.imaging.masks import rim, scale_mask
from suffice.imaging.shapes import label_pieces
from suffice.segment.colours import ColourModels, quadratic_terms
from suffice.segment.cues import mean_over
from suffice.segment.grabcut import SMOOTHNESS
from suffice.segment.graph import PixelGraph

SURROUND = 0.08  # of the longer side: the paper's 40 pixels, in its photographs of about 500
GRAPH_SIDE = 80  # the longer side at which min-marginals are found
SAMPLED = 100  # pixels whose min-marginals are found
DOUBTS = (2, 5, 10, 20)  # edges of the histogram of what it costs to flip a label, in log odds


def describe(image: Image, region: Mask, mask: Mask, segments: np.ndarray) -> dict[str, float]:
    """Return the 17 features by name.

    `mask` is what an engine made of a prompt that encloses `region`. `segments` are the image's superpixels.
    """
    small = shrink(image, GRAPH_SIDE)
    small_region = scale_mask(region, *small.shape[:2])
    small_mask = scale_mask(mask, *small.shape[:2])
    terms = quadratic_terms(small)
    models = ColourModels.fit(terms, small_mask)
    ratios = (models.foreground.log_density(terms) - models.background.log_density(terms)).reshape(small_mask.shape)
    return {
        **_separability(image, mask),
        "colour_kl": float(np.log1p(max(0, mean_over(ratios, small_mask)))),  # the object's pixels sample its mixture
        **_edge_complexity(image, mask),
        **_uncertainty(PixelGraph(small, small_region, np.zeros_like(small_mask), SMOOTHNESS), models, small_mask),
        "alignment": _alignment(mask, segments),
        "pieces": float(np.log1p(label_pieces(mask).max())),
    }


def _separability(image: Image, mask: Mask) -> dict[str, float]:
    """Return how far the object's colours lie from the background's, overall and nearby."""
    near = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3) <= SURROUND * max(mask.shape)
    rgb = _cells(image, 16)
    lab = _cells(cv2.cvtColor(image, cv2.COLOR_RGB2LAB), 21)
    return {
        "colour_rgb": _chi_squared(rgb, mask, ~mask),
        "colour_lab": _chi_squared(lab, mask, ~mask),
        "colour_nearby": _chi_squared(rgb, mask, near & ~mask),
    }


def _cells(image: np.ndarray, bins: int) -> np.ndarray:
    """Return each pixel's cell in a colour histogram that has so many bins a channel."""
    first, second, third = np.moveaxis(image.astype(np.int32) * bins >> 8, 2, 0)
    return np.asarray((first * bins + second) * bins + third)


def _chi_squared(cells: np.ndarray, first: Mask, second: Mask) -> float:
    """Return the chi-squared distance between the colour histograms of two regions."""
    size = cells.max() + 1
    one, other = (np.bincount(cells[part], minlength=size) / max(1, part.sum()) for part in (first, second))
    return float((np.square(one - other) / (one + other + 1e-9)).sum() / 2)


def _edge_complexity(image: Image, mask: Mask) -> dict[str, float]:
    """Return the directions of the object's edges, and their strength against the background's."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    strength, angle = cv2.cartToPolar(cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1))
    votes = np.bincount(np.rint(angle[mask] * 5 / np.pi).astype(int) % 5, strength[mask], 5)
    detail = np.log1p(mean_over(strength, mask)) - np.log1p(mean_over(strength, ~mask))
    return _histogram("orientation", votes) | {"detail_ratio": float(detail)}


def _uncertainty(graph: PixelGraph, models: ColourModels, mask: Mask) -> dict[str, float]:
    """Return a histogram of what it costs to flip the labels of the object's pixels.

    The first bin holds the labels that are cheapest to flip, and so the least certain.
    """
    inside = np.flatnonzero(mask.take(graph.pixels))
    sampled = np.random.default_rng(0).permutation(inside)[:SAMPLED]
    costs = graph.flip_costs(models.log_odds(quadratic_terms(graph.colours)), sampled)
    return _histogram("uncertainty", np.bincount(np.digitize(costs, DOUBTS), minlength=5))


def _alignment(mask: Mask, segments: np.ndarray) -> float:
    """Return the mean share inside the mask of the superpixels along the inner side of its boundary."""
    return float(means(mask, segments)[np.unique(segments[rim(mask)])].mean())


def _histogram(name: str, counts: np.ndarray) -> dict[str, float]:
    """Return the counts as shares, named NAME_1, NAME_2 and so on."""
    return {f"{name}_{index}": float(count / (counts.sum() or 1)) for index, count in enumerate(counts, start=1)}
