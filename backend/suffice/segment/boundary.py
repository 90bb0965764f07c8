"""From a small mask to a sharp one at full size, by cutting again along its boundary at each larger scale."""

import math

import cv2
import numpy as np

from suffice.imaging.images import Mask
from suffice.imaging.shapes import label_pieces
from suffice.segment.colours import ColourModels, quadratic_terms
from suffice.segment.crop import CropLevel, PromptCrop
from suffice.segment.graph import PixelGraph

LARGEST_STEP = 3.0  # between scales
SMOOTHNESS = 6.0
KEEP = 2.0  # log odds for a pixel at the band's edge keeping its coarser label
THIN_ODDS = 4.0  # how surely its colour must speak for a thin part
THIN_BONUS = 4.0  # log odds for a thin part, which the cut would smooth away since its edges are long and faint
THIN_WIDTH = 6  # anything wider would have shown at the scale before
SEARCHED = 2_000_000  # pixels. A larger level only places the boundary more finely, in a narrower band


def enlarge(crop: PromptCrop, scale: float, mask: Mask, models: ColourModels, trust: float = 1) -> Mask:
    """Return the whole image's mask, given the crop's `mask` at `scale`.

    `trust` is how firmly that mask stands against the colours.
    """
    steps = math.ceil(math.log(1 / scale, LARGEST_STEP))
    for larger in np.geomspace(scale, 1, steps + 1)[1:].tolist():
        mask = _sharpen(crop.at(larger), mask, models, trust)
    return crop.paste(mask)


def _sharpen(level: CropLevel, coarse: Mask, models: ColourModels, trust: float) -> Mask:
    """Enlarge a coarser mask to the level, and cut again in a band along its boundary."""
    soft = coarse.view(np.uint8) * np.uint8(255)
    search = level.free.size <= SEARCHED
    if search:  # blurring widens the band; half of the sharp mask stays in, so that a thin part is not blurred away
        soft = np.asarray(cv2.addWeighted(soft, 0.5, cv2.blur(soft, (3, 3)), 0.5, 0), np.uint8)
    ramp = cv2.resize(soft, level.free.shape[::-1], interpolation=cv2.INTER_LINEAR)
    mask = (ramp > 127) & level.free | level.certain
    band = cv2.inRange(ramp, np.array(8), np.array(247)).astype(bool) & level.free
    undecided = band | _thin_parts(level, mask, band, models) if search else band
    graph = PixelGraph(level.image, undecided, mask, SMOOTHNESS)
    kept = (ramp.take(graph.pixels) / 127.5 - 1) * np.where(band.take(graph.pixels), KEEP * trust, -THIN_BONUS)
    sharp = graph.cut(models.log_odds(quadratic_terms(graph.colours)) + kept)
    if sharp.any():
        return sharp
    return mask if mask.any() else level.region


def _thin_parts(level: CropLevel, mask: Mask, band: Mask, models: ColourModels) -> Mask:
    """Find lines and gaps that a smaller scale could not show: their colour belies their label, up to the boundary."""
    codes = cv2.cvtColor(level.image, cv2.COLOR_BGR2BGR555).view(np.uint16)[..., 0]
    verdict = (np.sign(models.palette_odds) * (np.abs(models.palette_odds) > THIN_ODDS)).astype(np.int8).take(codes)
    odd = ((verdict != 0) & ((verdict > 0) != mask) & level.free).view(np.uint8)
    thin = odd > cv2.morphologyEx(odd, cv2.MORPH_OPEN, np.ones((THIN_WIDTH, THIN_WIDTH), np.uint8))
    parts = label_pieces(thin)
    joined = np.zeros(parts.max() + 1, bool)
    joined[parts[band & thin]] = True
    thin[thin] = joined[parts[thin]]
    return np.asarray(thin)
