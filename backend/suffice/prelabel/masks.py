"""An image's masks, in the compact form in which they leave a worker and are stored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from suffice.domain.prelabels import Cutout
from suffice.domain.submissions import Sketch
from suffice.errors import PromptError
from suffice.forecast.model_set import ModelSet
from suffice.imaging.images import decode_image
from suffice.imaging.patches import PackedPatch, Patch
from suffice.schemas import Schema, stored
from suffice.segment.prompts import segment_prompts


@stored("height", "width", "confidences", "packed")
@dataclass(frozen=True)
class PackedMasks:
    """The masks for all of an image's sketches, in the sketches' order."""

    height: int
    width: int
    confidences: list[float | None]  # None where the sketch encloses no pixel
    packed: list[str]  # each mask's bits, compressed and in base 64

    def cutouts(self, sketches: Sequence[Sketch]) -> Iterator[Cutout]:
        """Unpack the masks one at a time, since each is as large as the image."""
        for sketch, confidence, text in zip(sketches, self.confidences, self.packed, strict=True):
            if confidence is not None:
                yield Cutout(sketch, self._unpack(text), confidence)

    def _unpack(self, text: str) -> np.ndarray:
        return PackedPatch((0, 0, self.height, self.width), text).unpack().mask


SCHEMA = Schema(PackedMasks, "An image's stored masks")


def make_masks(content: bytes, sketches: Sequence[Sketch], models: ModelSet) -> PackedMasks:
    """Decode an image, and make and pack a mask for each of its sketches. This runs on a worker."""
    image = decode_image(content)
    masks = PackedMasks(image.shape[0], image.shape[1], confidences=[], packed=[])

    def leave_gap(_sketch: Sketch, _error: PromptError) -> None:
        masks.confidences.append(None)
        masks.packed.append("")

    for _, segmentation in segment_prompts(sketches, lambda: image, models.load_engine, on_skipped=leave_gap):
        masks.confidences.append(round(segmentation.confidence, 3))
        masks.packed.append(PackedPatch.of(Patch(0, 0, segmentation.mask)).bits)
    return masks
