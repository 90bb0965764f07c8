"""An image as the features that a proposer reads: DINOv2's for what things are, and SAM's for where they end.

The image is squeezed onto a canvas of whole tiles. Each tile is encoded by itself, and their features are laid side by
side, so that the proposer sees one map however many tiles there are.
"""

import hashlib
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from suffice.errors import SufficeError
from suffice.forecast.model_set import Networks
from suffice.imaging.images import Image, resize
from suffice.imaging.shapes import Box
from suffice.runtime.cache import SharedCache
from suffice.runtime.files import write_whole

log = logging.getLogger(__name__)

TILE = 512  # pixels a side
CELLS = 32  # a tile's side in the coarsest features, which both networks share
PATCH = 14  # pixels, of one of DINOv2's tokens
SMALLEST_TILE = 256  # pixels of the image, below which more tiles would show nothing new
IN_MEMORY = 100_000_000  # bytes
ON_DISK = 3_000_000_000


@dataclass(frozen=True)
class Features:
    """A canvas's features in half precision, each as rows x columns x channels. A tile takes 3.7 MB."""

    meaning: np.ndarray  # DINOv2's two late depths, at 1/16 of the canvas's side
    coarse: np.ndarray  # SAM's embedding, at 1/16
    middle: np.ndarray  # at 1/8
    fine: np.ndarray  # at 1/4

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


_recent: SharedCache[Features] = SharedCache(IN_MEMORY, lambda found: sum(a.nbytes for a in found.arrays.values()))


def canvas_of(image: Image, zoom: int) -> Image:
    """Squeeze the image onto whole tiles, `zoom` of them along its longer side if it has the pixels for that.

    >>> canvas_of(np.zeros((3000, 4000, 3), np.uint8), zoom=3).shape
    (1024, 1536, 3)
    """
    height, width = image.shape[:2]
    longer = max(height, width)
    zoom = max(1, min(zoom, longer // SMALLEST_TILE))
    rows, columns = (max(1, round(zoom * side / longer)) for side in (height, width))
    return resize(image, height=rows * TILE, width=columns * TILE)


@dataclass(frozen=True)
class Encoder:
    """Encodes canvases. With a folder it keeps their features there, so that no image is encoded twice."""

    networks: Networks
    folder: Path | None = None

    @property
    def version(self) -> str:
        return self.networks.version

    def key(self, canvas: Image) -> str:
        """Return what stands for the canvas's features."""
        return hashlib.sha256(repr((self.version, canvas.shape)).encode() + canvas.tobytes()).hexdigest()[:32]

    def features(self, canvas: Image) -> Features:
        key = self.key(canvas)
        return _recent.get(key, lambda: self._kept(key, lambda: self._encode(canvas)))

    def embed(self, image: Image) -> list[float]:
        """Return a vector that is alike for images that look alike. It takes a tenth of the time of `features`."""
        from suffice.forecast.backbone import normalised

        tokens = normalised(self.networks.load_backbone().tokens(image)[:, -1])
        return [round(value, 2) for value in (tokens[0] + tokens[1:].mean(dim=0)).tolist()]

    def _encode(self, canvas: Image) -> Features:
        height, width = canvas.shape[:2]
        tiles = [
            [self._encode_tile(canvas[top : top + TILE, left : left + TILE]) for left in range(0, width, TILE)]
            for top in range(0, height, TILE)
        ]
        levels = range(len(fields(Features)))
        return Features(*(np.vstack([np.hstack([tile[level] for tile in row]) for row in tiles]) for level in levels))

    def _encode_tile(self, tile: Image) -> list[np.ndarray]:
        side = CELLS * PATCH
        tokens = self.networks.load_backbone().tokens(resize(tile, height=side, width=side), side)
        embedding = self.networks.load_sam(TILE).view(tile, Box(0, 0, TILE, TILE)).embedding
        levels = tokens[1:, 1:].reshape(CELLS, CELLS, -1), embedding.coarse, embedding.middle, embedding.fine
        return [level.half().cpu().numpy() for level in levels]

    def _kept(self, key: str, encode: Callable[[], Features]) -> Features:
        """Return the features from the folder, or else encode them and put them there. It is only a cache."""
        if self.folder is None:
            return encode()
        path = self.folder / f"{key}.safetensors"
        with suppress(OSError, SafetensorError, TypeError):
            found = Features(**load_file(path))
            os.utime(path)
            return found
        found = encode()
        try:
            write_whole(path, save(found.arrays))
            _trim(self.folder)
        except (OSError, SufficeError) as error:
            log.warning("An image's features are not kept, so it will be encoded again. %s", error)
        return found


def _trim(folder: Path) -> None:
    """Delete the files that were used longest ago, until the rest fit. Another process may be doing the same."""
    with suppress(FileNotFoundError):
        files = [(path.stat(), path) for path in folder.glob("*.safetensors")]
        total = 0
        for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
            total += status.st_size
            if total > ON_DISK:
                path.unlink(missing_ok=True)
