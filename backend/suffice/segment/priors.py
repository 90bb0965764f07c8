"""What speaks for a pixel besides its colour: where it lies in the prompt, and how near the clicks are."""

import numpy as np

from suffice.imaging.images import Mask
from suffice.imaging.shapes import depth, label_pieces
from suffice.segment.crop import CropLevel
from suffice.segment.geodesic import GeodesicGraph

# Geodesic distances are in levels of colour. A step across a flat surface costs little on the way in from
# the background, which may be wide, and more on the way from a click, which should stay local.
BACKGROUND_STEP, SURFACE_STEP, CLICK_STEP = 0.1, 1.0, 2.5
CLICK_ODDS = 8.0  # log odds at a click
CLICK_FADE = 30.0  # the distance over which they fall by a factor of e
HALFWAY = 0.55  # clicks alone take the object to end a little before halfway to the background


def inwardness(region: Mask) -> np.ndarray:
    """Return how deep each pixel lies in its piece of the region: from 0 at the edge to 1 at the deepest point."""
    distance = depth(region)
    pieces = label_pieces(region)
    deepest = np.ones(pieces.max() + 1, np.float32)
    np.maximum.at(deepest, pieces.ravel(), distance.ravel())
    return np.asarray(distance / deepest[pieces])


def enclosure(level: CropLevel) -> np.ndarray:
    """Return log odds from -1, for a pixel that the background reaches without crossing an edge, to 1."""
    outside = depth(level.region) <= 1 if level.region.all() else ~level.region
    if not (level.free & ~outside).any():
        return np.zeros(outside.shape)
    distance = GeodesicGraph(level.image, BACKGROUND_STEP).distance(outside)
    return np.asarray(np.minimum(distance / distance[level.free].mean(), 2) - 1)


def click_odds(level: CropLevel, step: float = CLICK_STEP) -> np.ndarray:
    """Return the clicks' log odds. A click speaks for the surface that it is on, and fades across edges."""
    on, off = _click_distances(level, GeodesicGraph(level.image, step))
    return np.asarray(CLICK_ODDS * (np.exp(-on / CLICK_FADE) - np.exp(-off / CLICK_FADE)))


def clicks_alone(level: CropLevel) -> np.ndarray:
    """Return log odds by whether the positive clicks are nearer than the negative ones and the image's border."""
    graph = GeodesicGraph(level.image, CLICK_STEP)
    on, off = _click_distances(level, graph)
    off = np.minimum(off, graph.distance(depth(np.ones_like(level.free)) <= 1) + CLICK_FADE)
    return np.asarray(CLICK_ODDS * (off / (on + off + 1e-6) - HALFWAY))


def _click_distances(level: CropLevel, graph: GeodesicGraph) -> tuple[np.ndarray, np.ndarray]:
    on, off = np.zeros((2, *level.free.shape), bool)
    for row, column, positive in level.clicks:
        (on if positive else off)[row, column] = True
    return graph.distance(on), graph.distance(off)
