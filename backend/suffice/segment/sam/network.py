"""SAM's encoder and decoder on this machine's hardware, taking prompts in an image's pixels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from suffice.compute.encodings import Encoding, Encodings
from suffice.compute.hardware import Hardware
from suffice.imaging.images import Image, resize
from suffice.imaging.shapes import Box, Click
from suffice.segment.grid import Grid
from suffice.segment.sam.decoder import Decoder, MaskChoices, PointLabel, PromptPoint, Query
from suffice.segment.sam.encoder import Encoder
from suffice.segment.sam.variants import Variant
from suffice.segment.sam.weights import load_weights
from suffice.settings import Settings

IN_MEMORY = 64  # embeddings, of 1.6 MB each at the usual size
SURROUNDINGS = 2  # cells on each side of a box that the decoder sees, at least
WINDOW_STEP = 4  # cells. Windows come in few sizes, so that many can be decoded together


class SamNetwork:
    """One size of SAM, with the embeddings of the images that it has seen."""

    def __init__(self, variant: Variant, settings: Settings) -> None:
        self.hardware, self.side = Hardware.of(settings), settings.sam_size
        weights = load_weights(variant, variant.folder(settings), self.hardware)
        self._decoder = Decoder(weights, self.hardware, self.side)
        encoder = Encoder(weights, variant, self.hardware, self.side)
        name = variant.name + variant.fingerprint(settings)
        self._embeddings = Encodings(name, encoder.encode, self.hardware, IN_MEMORY * 8 * self.side**2)
        self._folder: Path = settings.encodings

    def view(self, image: Image, place: Box | None = None, keep: bool = False) -> "EncodedTile":
        """Encode the image or that part of it, unless the very pixels that the model would see have been encoded.

        With `keep`, the embedding also serves other processes, and this one after a restart.
        """
        place = place or Box(0, 0, image.shape[1], image.shape[0])
        crop = image[int(place.y0) : int(place.y1), int(place.x0) : int(place.x1)]
        embedding = self._embeddings.of(resize(crop, height=self.side, width=self.side), self._folder, keep)
        return EncodedTile(self._decoder, embedding, Grid(place, self.side // 4, self.side // 4))


@dataclass(frozen=True)
class EncodedTile:
    """An encoded rectangle of an image. It takes prompts in the image's pixels."""

    decoder: Decoder
    embedding: Encoding
    grid: Grid  # on which its logits lie

    def decode(self, box: Box | None, clicks: Sequence[Click], guess: np.ndarray | None = None) -> MaskChoices:
        """Return SAM's masks for one prompt, over the whole tile."""
        cells = range(self.grid.height // 4)
        return self.decoder.decode(self.embedding, [Query(self._points(box, clicks), cells, cells, guess)])[0]

    def decode_whole(self, boxes: Sequence[Box]) -> list[MaskChoices]:
        """Return SAM's masks for each box, over the whole tile."""
        cells = range(self.grid.height // 4)
        return self.decoder.decode(self.embedding, [Query(self._points(box, ()), cells, cells) for box in boxes])

    def decode_boxes(self, boxes: Sequence[Box]) -> list[tuple[MaskChoices, Grid]]:
        """Return SAM's masks for each box, with the grid on which they lie. It covers only the box's surroundings."""
        cells = Grid(self.grid.place, self.grid.height // 4, self.grid.width // 4)
        queries, grids = [], []
        for box in boxes:
            (left, top), (right, bottom) = cells.from_image(box.x0, box.y0), cells.from_image(box.x1, box.y1)
            rows, columns = _window(top, bottom, cells.height), _window(left, right, cells.width)
            place = Box(*cells.in_image(columns.start, rows.start), *cells.in_image(columns.stop, rows.stop))
            queries.append(Query(self._points(box, ()), rows, columns))
            grids.append(Grid(place, 4 * len(rows), 4 * len(columns)))
        return list(zip(self.decoder.decode(self.embedding, queries), grids, strict=True))

    def _points(self, box: Box | None, clicks: Sequence[Click]) -> list[PromptPoint]:
        points = [(click.x, click.y, PointLabel.ON if click.positive else PointLabel.OFF) for click in clicks]
        if box:
            points += [(box.x0, box.y0, PointLabel.TOP_LEFT), (box.x1, box.y1, PointLabel.BOTTOM_RIGHT)]
        unit = Grid(self.grid.place, 1, 1)
        return [(*unit.from_image(x, y), label) for x, y, label in points]


def _window(start: float, end: float, cells: int) -> range:
    """Return the cells along one axis in which an object between `start` and `end` is sought."""
    length = min(cells, WINDOW_STEP * math.ceil((end - start + 2 * SURROUNDINGS) / WINDOW_STEP))
    first = min(max(0, round((start + end - length) / 2)), cells - length)
    return range(first, first + length)
