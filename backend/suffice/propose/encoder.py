"""An image as the features that a proposer reads: DINOv2's for what things are, and SAM's for where they end.

The image is squeezed onto a canvas of whole tiles. Each tile is encoded by itself, and their features are laid side by
side, so that the proposer sees one map however many tiles there are.
"""

import hashlib
from dataclasses import dataclass, fields

import numpy as np

from suffice.forecast.model_set import Networks
from suffice.imaging.images import Image, resize
from suffice.runtime.cache import SharedCache
from suffice.settings import SAM_SIZE

TILE = SAM_SIZE  # pixels a side. So a canvas of one tile is the very picture that the engine `sam2` encodes
CELLS = 32  # a tile's side in the coarsest features, which is one for each of DINOv2's patches of 14 pixels
SAM_CELLS = {"coarse": CELLS, "middle": 2 * CELLS, "fine": 4 * CELLS}  # to which SAM's levels are stretched
SMALLEST_TILE = 256  # pixels of the image, below which more tiles would show nothing new
IN_MEMORY = 100_000_000  # bytes


@dataclass(frozen=True)
class Features:
    """A canvas's features in half precision, each as rows x columns x channels. A tile takes 3.7 MB."""

    meaning: np.ndarray  # DINOv2's two late depths, with CELLS to a tile's side
    coarse: np.ndarray  # SAM's embedding, on the same grid
    middle: np.ndarray  # twice as fine
    fine: np.ndarray  # four times as fine

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


_recent: SharedCache[Features] = SharedCache(IN_MEMORY, lambda found: sum(a.nbytes for a in found.arrays.values()))


def canvas_of(image: Image, zoom: int) -> Image:
    """Squeeze the image onto whole tiles, `zoom` of them along its longer side if it has the pixels for that.

    >>> canvas_of(np.zeros((3000, 4000, 3), np.uint8), zoom=3).shape
    (896, 1344, 3)
    """
    height, width = image.shape[:2]
    longer = max(height, width)
    zoom = max(1, min(zoom, longer // SMALLEST_TILE))
    rows, columns = (max(1, round(zoom * side / longer)) for side in (height, width))
    return resize(image, height=rows * TILE, width=columns * TILE)


@dataclass(frozen=True)
class Encoder:
    """Encodes canvases. If it `keeps` their encodings in the home folder, no image is encoded twice."""

    networks: Networks
    keeps: bool = False

    @property
    def version(self) -> str:
        return self.networks.version

    def key(self, canvas: Image) -> str:
        """Return what stands for the canvas's features."""
        return hashlib.sha256(repr((self.version, canvas.shape)).encode() + canvas.tobytes()).hexdigest()[:32]

    def features(self, canvas: Image) -> Features:
        return _recent.get(self.key(canvas), lambda: self._encode(canvas))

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
        import torch

        tokens = self.networks.load_backbone().tokens(tile, TILE, self.keeps)
        embedding = self.networks.load_sam().view(tile, keep=self.keeps).embedding
        levels = [tokens[1:, 1:].reshape(CELLS, CELLS, -1)]
        for name, cells in SAM_CELLS.items():
            planes = torch.from_numpy(embedding[name]).float()[None].permute(0, 3, 1, 2)
            levels.append(torch.nn.functional.interpolate(planes, cells, mode="bilinear")[0].permute(1, 2, 0))
        return [level.half().numpy() for level in levels]
