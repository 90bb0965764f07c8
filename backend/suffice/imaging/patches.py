"""A mask cut down to its bounding box, so that many objects in a large image stay cheap."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import cv2
import numpy as np

from suffice.imaging.images import Mask

Bounds = tuple[int, int, int, int]  # top, left, bottom, right


@dataclass(frozen=True, eq=False)
class Patch:
    top: int
    left: int
    mask: Mask

    @classmethod
    def of(cls, mask: Mask, top: int = 0, left: int = 0) -> "Patch":
        x, y, width, height = cv2.boundingRect(np.ascontiguousarray(mask).view(np.uint8))
        return cls(top + y, left + x, mask[y : y + height, x : x + width].copy())

    @classmethod
    def union(cls, patches: Sequence["Patch"]) -> "Patch":
        if len(patches) == 1:
            return patches[0]
        top, left, bottom, right = window = around(patches)
        mask = np.zeros((bottom - top, right - left), bool)
        for each in patches:
            mask[each.place_in(window)] |= each.mask
        return cls(top, left, mask)

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    @property
    def bounds(self) -> Bounds:
        return self.top, self.left, self.top + self.mask.shape[0], self.left + self.mask.shape[1]

    def place_in(self, window: Bounds) -> tuple[slice, slice]:
        """Its rows and columns in an array that covers `window`."""
        top, left, bottom, right = self.bounds
        return slice(top - window[0], bottom - window[0]), slice(left - window[1], right - window[1])

    def whole(self, height: int, width: int) -> Mask:
        mask = np.zeros((height, width), bool)
        mask[self.place_in((0, 0, height, width))] = self.mask
        return mask


def around(patches: Sequence[Patch], margin: int = 0) -> Bounds:
    tops, lefts, bottoms, rights = zip(*(each.bounds for each in patches), strict=True)
    return min(tops) - margin, min(lefts) - margin, max(bottoms) + margin, max(rights) + margin


def overlaps(patches: Sequence[Patch]) -> tuple[np.ndarray, np.ndarray]:
    """The pixels that each pair shares, and each one's area.

    Each patch becomes one integer, a bit a pixel, in rows of a common length. A pair then takes a shift and an AND.
    """
    _, left, _, right = around(patches)
    bits = []
    for each in patches:
        rows = np.zeros((len(each.mask), right - left), bool)
        rows[:, each.left - left :][:, : each.mask.shape[1]] = each.mask
        bits.append(int.from_bytes(np.packbits(rows, bitorder="little").tobytes(), "little"))
    shared = np.zeros((len(patches), len(patches)))
    for upper, lower in combinations_with_replacement(sorted(range(len(bits)), key=lambda i: patches[i].top), 2):
        aligned = bits[upper] >> (patches[lower].top - patches[upper].top) * (right - left)
        shared[upper, lower] = shared[lower, upper] = (aligned & bits[lower]).bit_count()
    return shared, shared.diagonal()
