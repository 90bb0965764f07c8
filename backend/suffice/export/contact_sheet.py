"""One picture of an export's most doubtful masks."""

import heapq
import math
from collections.abc import Callable
from itertools import count
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageOps

from suffice.domain.submissions import Region
from suffice.imaging.images import decode_image
from suffice.runtime.files import writing

MOST_SHOWN = 48
COLUMNS = 8
SIDE, CAPTION = 200, 30  # pixels
TINT = 255, 0, 255


class ContactSheet:
    """Counts the masks below a confidence, and keeps the lowest to show."""

    def __init__(self, low_confidence: float) -> None:
        self.doubtful = 0
        self._low_confidence = low_confidence
        self._lowest: list[tuple[float, int, str, Region, Callable[[], bytes]]] = []  # a heap, the best on top
        self._numbers = count()

    def add(self, name: str, region: Region, read_image: Callable[[], bytes]) -> None:
        if region.confidence is not None and region.confidence < self._low_confidence:
            self.doubtful += 1
            heapq.heappush(self._lowest, (-region.confidence, next(self._numbers), name, region, read_image))
            if len(self._lowest) > MOST_SHOWN:
                heapq.heappop(self._lowest)

    def write(self, path: Path) -> None:
        """Draw each mask on its part of its image, with the file, the class and the confidence below it."""
        shown = sorted(self._lowest, key=lambda entry: (-entry[0], entry[1]))
        size = SIDE * min(COLUMNS, len(shown)), (SIDE + CAPTION) * math.ceil(len(shown) / COLUMNS)
        sheet = PIL.Image.new("RGB", size, "white")
        for index, (_, _, name, region, read_image) in enumerate(shown):
            left, top = SIDE * (index % COLUMNS), (SIDE + CAPTION) * (index // COLUMNS)
            sheet.paste(_close_up(read_image(), region), (left + 2, top + 2))
            caption = f"{name[-34:]}\n{(region.label or '')[:26]} {region.confidence:.2f}".encode(errors="replace")
            PIL.ImageDraw.Draw(sheet).text((left + 4, top + SIDE), caption.decode(), "black")
        with writing(path) as file:
            sheet.save(file, "JPEG", quality=90)


def _close_up(content: bytes, region: Region) -> PIL.Image.Image:
    image, patch = decode_image(content).copy(), region.patch
    inside = image[patch.top :, patch.left :][: patch.mask.shape[0], : patch.mask.shape[1]]
    inside[patch.mask] = np.mean([inside[patch.mask], np.broadcast_to(TINT, (patch.area, 3))], axis=0)
    (height, width), margin = patch.mask.shape, max(8, max(patch.mask.shape) // 4)
    rows = slice(max(0, patch.top - margin), patch.top + height + margin)
    columns = slice(max(0, patch.left - margin), patch.left + width + margin)
    return PIL.ImageOps.pad(PIL.Image.fromarray(image[rows, columns]), (SIDE - 4, SIDE - 4), color="white")
