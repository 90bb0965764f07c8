"""The model on this machine's hardware, with a cache of the images that it has encoded."""

import copy
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from suffice.imaging.images import Image, resize
from suffice.imaging.shapes import Box, Click
from suffice.runtime.cache import SharedCache
from suffice.runtime.priority import give_way
from suffice.segment.grid import Grid
from suffice.segment.sam.decoder import Decoder, MaskChoices, PointLabel, PromptPoint
from suffice.segment.sam.encoder import Embedding, Encoder
from suffice.segment.sam.weights import load_weights

EMBEDDINGS = 48  # about 4 MB each


@dataclass(frozen=True)
class Hardware:
    """Where SAM runs, in what precision, and at what size."""

    device: torch.device
    dtype: torch.dtype
    side: int  # of the square that the model sees

    @classmethod
    def detect(cls) -> "Hardware":
        """Choose what suits this machine: bfloat16 only where it is quicker, and a smaller side where it is slow."""
        if torch.cuda.is_available():
            native = torch.cuda.is_bf16_supported(including_emulation=False)
            return cls(torch.device("cuda"), torch.bfloat16 if native else torch.float32, 672)
        has = torch.cpu.get_capabilities().get
        if has("amx_bf16") or (has("avx512_bf16") and has("sse4a")):  # SSE4a marks AMD; Intel's is slow without AMX
            return cls(torch.device("cpu"), torch.bfloat16, 672)
        return cls(torch.device("cpu"), torch.float32, 512)


class SamNetwork:
    """SAM's encoder and decoder, with the embeddings of the images that were seen last."""

    def __init__(self, folder: Path | None, hardware: Hardware) -> None:
        self._weights = load_weights(folder, hardware.device, hardware.dtype)
        self._set_side(hardware.side)

    def at_side(self, side: int) -> "SamNetwork":
        """Return a network with the same weights that sees a square of that side: this one, if it does."""
        if side == self.side:
            return self
        other = copy.copy(self)
        other._set_side(side)
        return other

    def _set_side(self, side: int) -> None:
        self.side = side
        self._encoder, self._decoder = Encoder(self._weights, side), Decoder(self._weights, side)
        self._embeddings: SharedCache[Embedding] = SharedCache(EMBEDDINGS)

    def decode(self, embedding: Embedding, points: Sequence[PromptPoint]) -> MaskChoices:
        """Return SAM's masks for an embedding that was kept elsewhere, in any precision."""
        like = self._weights["no_memory_embedding"]
        levels = embedding.coarse, embedding.middle, embedding.fine
        return self._decoder.decode(Embedding(*(level.to(like) for level in levels)), points)

    def view(self, image: Image, place: Box) -> "EncodedTile":
        """Encode that part of the image, unless the cache has the very pixels that the model would see."""
        crop = image[int(place.y0) : int(place.y1), int(place.x0) : int(place.x1)]
        square = resize(crop, height=self.side, width=self.side)
        key = hashlib.sha256(square.tobytes()).digest()

        def pause() -> None:
            give_way(unless=lambda: self._embeddings.is_awaited(key))

        embedding = self._embeddings.get(key, lambda: self._encoder.encode(square, pause))
        return EncodedTile(self._decoder, embedding, Grid(place, self.side // 4, self.side // 4))


@dataclass(frozen=True)
class EncodedTile:
    """An encoded rectangle of an image. It takes prompts in the image's pixels."""

    decoder: Decoder
    embedding: Embedding
    grid: Grid  # on which its logits lie

    def decode(self, box: Box | None, clicks: Sequence[Click], guess: np.ndarray | None = None) -> MaskChoices:
        points = [(click.x, click.y, PointLabel.ON if click.positive else PointLabel.OFF) for click in clicks]
        if box:
            points += [(box.x0, box.y0, PointLabel.TOP_LEFT), (box.x1, box.y1, PointLabel.BOTTOM_RIGHT)]
        unit = Grid(self.grid.place, 1, 1)
        return self.decoder.decode(self.embedding, [(*unit.from_image(x, y), label) for x, y, label in points], guess)
