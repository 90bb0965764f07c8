"""From the box network's log odds to a mask at full size."""

import numpy as np

from suffice.imaging.images import Mask
from suffice.segment import boundary
from suffice.segment.boxes.window import BoxWindow
from suffice.segment.colours import ColourModels, quadratic_terms
from suffice.segment.crop import CropLevel, PromptCrop
from suffice.segment.graph import PixelGraph

FINE_ENOUGH = 1.5  # pixels in a cell of the window, up to which its odds are the mask
PIXELS = 30_000  # the box's area where a larger object's odds and its colours are weighed together
COLOUR = 0.2  # the weight of colour beside the odds
SMOOTHNESS = 1.5
SETTLED = 2.5  # log odds beyond which a pixel is left out of the cut
TRUST = 4.0  # in this mask, against the colours at larger scales


def mask_from(odds: np.ndarray, window: BoxWindow, crop: PromptCrop) -> Mask:
    """Return the whole image's mask. Where the window is coarser than the pixels, a graph cut places the boundary."""
    scale = crop.scale_for(PIXELS)
    level = window.level if scale == 1 and window.level.grid.cell == 1 else crop.at(scale)
    odds = level.grid.resample(odds, window.grid)
    if scale == 1 and window.grid.cell <= FINE_ENOUGH:
        return crop.paste(likeliest(odds, level))
    first, terms = likeliest(odds, level), quadratic_terms(level.image)
    models = ColourModels.fit(terms, first)
    odds += COLOUR * models.log_odds(terms).reshape(odds.shape)
    graph = PixelGraph(level.image, (np.abs(odds) < SETTLED) & level.free, (odds > 0) & level.free, SMOOTHNESS)
    mask = graph.cut(odds.take(graph.pixels))
    return boundary.enlarge(crop, scale, mask if mask.any() else first, models, TRUST)


def likeliest(odds: np.ndarray, level: CropLevel) -> Mask:
    """Return the box's pixels that are likely on the object. The annotator saw one, so there are always some."""
    mask = (odds > 0) & level.free
    return np.asarray(mask if mask.any() else (odds >= np.median(odds[level.free])) & level.free)
