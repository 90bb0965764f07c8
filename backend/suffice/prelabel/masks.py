"""An image's masks, in the compact form in which they leave a worker and are stored."""

import base64
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from suffice.domain.prelabels import Cutout
from suffice.domain.submissions import Sketch
from suffice.errors import PromptError
from suffice.imaging.images import decode_image
from suffice.schemas import Schema, stored
from suffice.workspace import Workspace


@stored("height", "width", "confidences", "packed")
@dataclass(frozen=True)
class PackedMasks:
    height: int
    width: int
    confidences: list[float | None]  # for each sketch; None where it encloses no pixel
    packed: list[str]

    def cutouts(self, sketches: Sequence[Sketch]) -> Iterator[Cutout]:
        """Unpack the masks one at a time, since each is as large as the image."""
        found = zip(sketches, self.confidences, self.packed, strict=True)
        return (Cutout(sketch, self._unpack(text), sure) for sketch, sure, text in found if sure is not None)

    def _unpack(self, text: str) -> np.ndarray:
        bits = np.frombuffer(zlib.decompress(base64.b64decode(text)), np.uint8)
        return np.unpackbits(bits, count=self.height * self.width).view(bool).reshape(self.height, self.width)


SCHEMA = Schema(PackedMasks, "An image's stored masks")


def make_masks(content: bytes, sketches: Sequence[Sketch], engine: str, workspace: Workspace) -> PackedMasks:
    image = decode_image(content)
    masks = PackedMasks(image.shape[0], image.shape[1], confidences=[], packed=[])
    for sketch in sketches:
        try:
            found = workspace.engine(engine).segment(image, sketch.prompt(masks.height, masks.width))
        except PromptError:
            masks.confidences.append(None)
            masks.packed.append("")
        else:
            masks.confidences.append(round(found.confidence, 3))
            masks.packed.append(base64.b64encode(zlib.compress(np.packbits(found.mask).tobytes())).decode())
    return masks
