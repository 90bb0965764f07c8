"""Distances that are short within a surface and long across an edge (Gulshan et al. 2010)."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from suffice.imaging.images import Image, Mask
from suffice.segment.colours import OPPONENTS


class GeodesicGraph:
    """An image's pixels as a graph in which to find shortest paths.

    A step to a neighbour costs `flat`, plus however far their colours differ more than is usual.
    """

    def __init__(self, image: Image, flat: float) -> None:
        colours = image.astype(np.float32) @ OPPONENTS.T
        self._shape = height, width = image.shape[:2]
        # Each pixel's steps left, right, up and down. One that would leave the image leads back to itself.
        places = np.arange(height * width, dtype=np.int32).reshape(height, width)
        edged = np.pad(places, 1, mode="edge")
        ends = np.stack([edged[1:-1, :-2], edged[1:-1, 2:], edged[:-2, 1:-1], edged[2:, 1:-1]], axis=2)
        steps = np.zeros(ends.shape)
        steps[:, 1:, 0] = steps[:, :-1, 1] = _length(np.diff(colours, axis=1))
        steps[1:, :, 2] = steps[:-1, :, 3] = _length(np.diff(colours, axis=0))
        costs = np.maximum(steps - np.median(steps[::2, ::2]), 0) + flat
        starts = np.arange(0, ends.size + 1, 4, dtype=np.int32)
        self._graph = csr_array((costs.ravel(), ends.ravel(), starts), (places.size, places.size))

    def distance(self, sources: Mask) -> np.ndarray:
        """Return each pixel's distance from the nearest source, which is infinite if there is none."""
        found: np.ndarray = dijkstra(self._graph, indices=np.flatnonzero(sources), min_only=True)
        return found.reshape(self._shape)


def _length(vectors: np.ndarray) -> np.ndarray:
    lengths: np.ndarray = np.sqrt(np.square(vectors) @ np.ones(3, np.float32))
    return lengths
