"""The graph cut of Jain & Grauman's equation 1, over only the pixels that are still undecided."""

import maxflow
import numpy as np

from suffice.imaging.images import Image, Mask
from suffice.segment.colours import OPPONENTS

FORWARD = [(0, 1), (1, -1), (1, 0), (1, 1)]  # with their opposites, the eight neighbours
FORBIDDEN = 1e6  # a cost that no cut would pay


class PixelGraph:
    """The `free` pixels, each tied to its eight neighbours: strongly where their colours are alike.

    Every other pixel keeps the label that it has in `labels`.
    """

    def __init__(self, image: Image, free: Mask, labels: Mask, smoothness: float) -> None:
        self._labels = labels
        height, width = free.shape
        self.pixels = pixels = np.flatnonzero(free)
        rows, columns = np.divmod(pixels, width)
        node_after = np.zeros(free.size, np.int32)  # each node's number plus one, so that untouched memory is "none"
        node_after[pixels] = np.arange(1, len(pixels) + 1)
        flat = image.reshape(-1, 3)
        self.colours: np.ndarray = flat.take(pixels, axis=0)

        # Two free pixels are paired once, going forward. Going back finds only fixed neighbours.
        pairs = []
        for forward in True, False:
            for dy, dx in FORWARD if forward else np.negative(FORWARD).tolist():
                others = pixels + (dy * width + dx)
                wanted = (columns != {-1: 0, 0: -1, 1: width - 1}[dx]) & (rows != {-1: 0, 0: -1, 1: height - 1}[dy])
                nodes = np.flatnonzero(wanted if forward else wanted & ~free.take(others, mode="clip"))
                pairs.append((nodes, others[nodes], np.full(len(nodes), smoothness / np.hypot(dy, dx), np.float32)))
        nodes, others, ties = (np.concatenate(part) for part in zip(*pairs, strict=True))
        difference = flat.take(others, axis=0).astype(np.float32) - self.colours.take(nodes, axis=0)
        contrast = np.square(difference @ OPPONENTS.T) @ np.ones(3, np.float32)
        ties *= np.exp(contrast / -(2 * contrast.sum() / max(1, contrast.size) + 1))

        other_nodes = node_after.take(others) - 1
        fixed, loose = np.flatnonzero(other_nodes < 0), other_nodes >= 0
        self._pull = np.bincount(nodes[fixed], np.where(labels.take(others[fixed]), 1, -1) * ties[fixed], len(pixels))
        ties = ties[loose]
        self._edges = nodes[loose], other_nodes[loose], ties, ties

    def cut(self, log_odds: np.ndarray) -> Mask:
        """Return the labelling of least energy, given the log odds that each of `pixels` is the object."""
        mask = self._labels.copy()
        if len(log_odds):
            mask.put(self.pixels, self._solved(log_odds).get_grid_segments(np.arange(len(log_odds))))
        return mask

    def flip_costs(self, log_odds: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        """Return how much the least energy rises when each of `nodes`, which index `pixels`, must take its other label.

        These are min-marginals by dynamic graph cuts (Kohli & Torr): every cut starts from the flow before it.
        """
        if not len(nodes):
            return np.zeros(0)
        graph = self._solved(log_odds)
        least, costs = graph.maxflow(reuse_trees=True), []
        for node, is_object in zip(nodes.tolist(), graph.get_grid_segments(nodes), strict=True):
            barrier = (FORBIDDEN, 0) if is_object else (0, FORBIDDEN)
            graph.add_tedge(node, *barrier)
            graph.mark_node(node)
            costs.append(graph.maxflow(reuse_trees=True) - least)
            graph.add_tedge(node, -barrier[0], -barrier[1])
            graph.mark_node(node)
        return np.array(costs)

    def _solved(self, log_odds: np.ndarray) -> maxflow.GraphFloat:
        graph = maxflow.Graph[float](len(log_odds), len(self._edges[0]))
        nodes = graph.add_grid_nodes(len(log_odds))
        graph.add_edges(*self._edges)
        pull = log_odds + self._pull
        graph.add_grid_tedges(nodes, np.maximum(-pull, 0), np.maximum(pull, 0))
        graph.maxflow()
        return graph
