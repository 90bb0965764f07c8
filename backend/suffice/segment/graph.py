"""The graph cut of Jain & Grauman's equation 1, over only the pixels that are still undecided."""

import maxflow
import numpy as np

from suffice.images import Image, Mask

NEIGHBOURS = [(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx]


class PixelGraph:
    """The `free` pixels, each tied to its eight neighbours: strongly where their colours are alike.

    Every other pixel keeps the label that it has in `labels`.
    """

    def __init__(self, image: Image, free: Mask, labels: Mask, smoothness: float) -> None:
        self._free, self._labels = free, labels
        height, width = free.shape
        rows, columns = np.nonzero(free)
        pixels = rows * width + columns
        node_at = np.full(free.size, -1, np.int32)
        node_at[pixels] = np.arange(len(pixels))

        # One row a direction. A step off the image leads back to the pixel itself and is dropped.
        dy, dx = np.array(NEIGHBOURS).T[..., None]
        on_image = (rows + dy >= 0) & (rows + dy < height) & (columns + dx >= 0) & (columns + dx < width)
        others = pixels + (dy * width + dx) * on_image
        flat = image.reshape(-1, 3)
        self.colours: np.ndarray = flat.take(pixels, axis=0)
        difference = flat.take(others, axis=0).astype(np.float32) - self.colours
        contrast = np.square(difference) @ np.ones(3, np.float32)
        typical = contrast.sum() / max(1, contrast.size)
        ties = smoothness * np.exp(-contrast / (2 * typical + 1)) / np.hypot(dy, dx) * on_image

        other_nodes = node_at.take(others)
        fixed = other_nodes < 0
        self._pull = (ties * fixed * np.where(labels.take(others), 1, -1)).sum(axis=0)
        nodes = np.broadcast_to(np.arange(len(pixels)), others.shape)
        once = other_nodes > nodes
        self._edges = nodes[once], other_nodes[once], ties[once], ties[once]

    def cut(self, log_odds: np.ndarray) -> Mask:
        """The labelling of least energy, given each free pixel's log odds of being the object."""
        mask = self._labels.copy()
        if len(log_odds):
            graph = maxflow.Graph[float](len(log_odds), len(self._edges[0]))
            nodes = graph.add_grid_nodes(len(log_odds))
            graph.add_edges(*self._edges)
            pull = log_odds + self._pull
            graph.add_grid_tedges(nodes, np.maximum(-pull, 0), np.maximum(pull, 0))
            graph.maxflow()
            mask[self._free] = graph.get_grid_segments(nodes)
        return mask
