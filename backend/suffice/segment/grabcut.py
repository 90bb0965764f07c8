"""GrabCut (Rother et al. 2004; Jain & Grauman 2013, section 3.1), solved coarse to fine.

Colour models and graph cuts alternate on a small copy of the prompt's surroundings. Each larger copy
then cuts again, only in a narrow band along the boundary.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from suffice.errors import ImageError, PromptError
from suffice.images import Image, Mask
from suffice.segment import Segmentation, confidence
from suffice.segment.colours import Mixture, quadratic_terms
from suffice.segment.graph import PixelGraph
from suffice.segment.window import Level, Window
from suffice.shapes import Box, Click, Prompt, fill

COARSE_PIXELS = 12_000  # the prompt's area at the coarsest level
LARGEST_STEP = 3.0  # between levels
ROUNDS = 4
SMOOTHNESS = 8.0  # the cost of cutting between neighbours of the same colour, in log odds
COLOUR_LIMIT = 6.0  # the most that colour alone may say about one pixel, in log odds
KEEP = 1.0  # log odds for a boundary pixel keeping its coarser label
START_DEPTH = 0.1  # the first guess at the object is the prompt without its rim
# People draw close to the object, so its log odds rise from the prompt's edge to its deepest point:
# (at the edge, at the deepest point, the power of depth in between). Steeper ones for contours score
# better on loose outlines, but eat into tight ones.
BOX_PRIOR = (-0.1, 1.0, 1.0)
CONTOUR_PRIOR = (-1.0, 3.0, 0.5)


@dataclass(frozen=True)
class ColourModels:
    foreground: Mixture
    background: Mixture

    def log_odds(self, terms: np.ndarray) -> np.ndarray:
        odds = self.foreground.log_density(terms) - self.background.log_density(terms)
        limited: np.ndarray = odds.clip(-COLOUR_LIMIT, COLOUR_LIMIT)
        return limited


class GrabCut:
    def segment(self, image: Image, prompt: Prompt, clicks: Sequence[Click] = ()) -> Segmentation:
        mask, cues = solve(image, prompt, clicks)
        return Segmentation(mask, confidence.expected_iou(cues, prompt))


def solve(image: Image, prompt: Prompt, clicks: Sequence[Click] = ()) -> tuple[Mask, np.ndarray]:
    """The mask, and the cues from which its confidence is estimated."""
    if image.ndim != 3 or image.shape[2] != 3 or image.dtype != np.uint8:
        raise ImageError(f"Expected H x W x 3 uint8 as load_image gives, not {image.shape} {image.dtype}.")
    height, width = image.shape[:2]
    region = fill(prompt, height, width)
    if not region.any():
        raise PromptError(f"The prompt encloses no pixel of this {width} x {height} image. Draw it again.")

    window = Window(image, region, clicks)
    coarsest, *finer = _scales(int(np.count_nonzero(region)))
    level = window.at(coarsest)
    mask, models, odds = _iterate(level, isinstance(prompt, Box))
    cues = confidence.cues(level, mask, odds)
    for scale in finer:
        mask = _sharpen(window.at(scale), mask, models)
    return window.paste(mask), cues


def _scales(area: int) -> list[float]:
    shrink = math.sqrt(max(1.0, area / COARSE_PIXELS))
    steps = math.ceil(math.log(shrink, LARGEST_STEP))
    return [float(scale) for scale in np.geomspace(1 / shrink, 1, steps + 1)]


def _iterate(level: Level, from_box: bool) -> tuple[Mask, ColourModels, np.ndarray]:
    """GrabCut proper. Returns the mask, the colour models, and every pixel's log odds by colour."""
    terms = quadratic_terms(level.image.reshape(-1, 3))
    graph = PixelGraph(level.image, level.free, level.certain, SMOOTHNESS)
    depth = _depth(level.free | level.certain)
    edge, centre, power = BOX_PRIOR if from_box else CONTOUR_PRIOR
    prior = edge + (centre - edge) * depth**power
    mask = (depth > START_DEPTH) & level.free | level.certain
    foreground = background = None
    for _ in range(ROUNDS):
        inside = mask.ravel()
        # A prompt over the whole image may leave no background; then colour has nothing to say.
        foreground = Mixture.fit(terms[inside if inside.any() else ~inside], foreground)
        background = Mixture.fit(terms[inside if inside.all() else ~inside], background)
        models = ColourModels(foreground, background)
        odds = models.log_odds(terms).reshape(mask.shape)
        improved = graph.cut((odds + prior)[level.free])
        if not improved.any():  # the annotator saw an object here, so keep the last guess
            break
        mask = improved
    return mask, models, odds


def _depth(region: Mask) -> np.ndarray:
    """How far inside the region each pixel lies, from 0 to 1."""
    distance = cv2.distanceTransform(np.pad(region, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    return np.asarray(distance / max(1, distance.max()))


def _sharpen(level: Level, coarse: Mask, models: ColourModels) -> Mask:
    """Enlarge a coarse mask, and cut again along its boundary."""
    height, width = level.free.shape
    enlarged = cv2.resize(coarse.astype(np.uint8) * 255, (width, height), interpolation=cv2.INTER_LINEAR)
    mask = (enlarged > 127) & level.free | level.certain
    reach = math.ceil(width / coarse.shape[1])
    kernel = np.ones((2 * reach + 1, 2 * reach + 1), np.uint8)
    band = (cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_GRADIENT, kernel) > 0) & level.free
    graph = PixelGraph(level.image, band, mask, SMOOTHNESS)
    odds = models.log_odds(quadratic_terms(graph.colours)) + KEEP * (enlarged[band] / 127.5 - 1)
    sharp = graph.cut(odds)
    return sharp if sharp.any() else mask
