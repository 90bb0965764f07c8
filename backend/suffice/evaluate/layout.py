"""A source's images laid out by t-SNE, so that those which look alike are neighbours (Gurari et al., Figure 6)."""

import logging
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.manifold import TSNE

from suffice.errors import ImageError, SufficeError
from suffice.forecast.ambiguity import describe_content
from suffice.forecast.backbone import Backbone
from suffice.forecast.foreground import shrink
from suffice.imaging.images import Image, decode_image
from suffice.runtime.progress import Track
from suffice.runtime.threads import in_threads, one_core_a_thread
from suffice.sources.source import Source

log = logging.getLogger(__name__)

FEWEST = 4  # images, below which t-SNE has no neighbours to keep


@dataclass(frozen=True)
class PlacedImage:
    """One image, and its cell on the map."""

    name: str
    ambiguity: float
    thumbnail: Image
    row: int
    column: int


def lay_out(source: Source, folder: Path | None, most: int, track: Track) -> list[PlacedImage]:
    """Place at most so many of the source's images, evenly spaced. `folder` holds those that a table names."""
    batch, backbone = source.read(track), Backbone(source.settings)
    readable = np.flatnonzero(batch.forecasts.is_readable)
    rows = readable[np.linspace(0, len(readable) - 1, min(most, len(readable)), dtype=int)].tolist()

    def read(row: int) -> tuple[int, Image, np.ndarray] | None:
        try:
            image = decode_image(source.image(batch, row, folder))
        except ImageError as error:
            log.warning("%s is left out. %s", batch.forecasts.names[row], error)
            return None
        return row, shrink(image, 128), describe_content(backbone.tokens(image))

    with one_core_a_thread():
        found = list(filter(None, track(in_threads(read, rows), "Reading images", len(rows))))
    if len(found) < FEWEST:
        raise SufficeError(f"A map takes at least {FEWEST} images, and {len(found)} could be read.")
    places = cells(np.array([features for _, _, features in found])).tolist()
    return [
        PlacedImage(batch.forecasts.names[row], float(batch.forecasts.ambiguity[row]), thumbnail, *place)
        for (row, thumbnail, _), place in zip(found, places, strict=True)
    ]


def cells(features: np.ndarray) -> np.ndarray:
    """Return a row and a column for each feature vector: the free cell of a square grid nearest its t-SNE point."""
    count, side = len(features), math.ceil(math.sqrt(len(features)))
    points = TSNE(perplexity=min(30, (count - 1) / 3), init="random", random_state=0).fit_transform(features)
    points = (points - points.min(axis=0)) / (np.ptp(points, axis=0) + 1e-9) * (side - 1)
    grid = np.indices((side, side)).reshape(2, -1).T
    return np.asarray(grid[linear_sum_assignment(cdist(points, grid, "sqeuclidean"))[1]])
