"""A mask cut down to its bounding box, so that many objects in a large image stay cheap."""

import base64
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import cv2
import numpy as np

from suffice.imaging.images import Mask
from suffice.imaging.shapes import Box
from suffice.schemas import stored

Bounds = tuple[int, int, int, int]  # top, left, bottom, right, in pixels; the last two lie just outside


@dataclass(frozen=True, eq=False)
class Patch:
    """A part of a mask, and the row and column of the image at which it starts."""

    top: int
    left: int
    mask: Mask

    @classmethod
    def of(cls, mask: Mask, top: int = 0, left: int = 0) -> "Patch":
        """Cut a mask down to its bounding box. `top` and `left` say where the mask itself starts in the image.

        >>> patch = Patch.of(np.array([[0, 0, 0, 0], [0, 1, 1, 0], [0, 0, 1, 0]], bool))
        >>> patch.bounds
        (1, 1, 3, 3)
        >>> print(patch.mask.astype(int))
        [[1 1]
         [0 1]]
        """
        x, y, width, height = cv2.boundingRect(np.ascontiguousarray(mask).view(np.uint8))
        return cls(top + y, left + x, mask[y : y + height, x : x + width].copy())

    @classmethod
    def filling(cls, box: Box) -> "Patch":
        """Return the whole pixels nearest to a box whose corners are in order: at least one, in next to no memory.

        >>> Patch.filling(Box(1.2, 0.1, 3.9, 0.2)).bounds
        (0, 1, 1, 4)
        """
        top, left = round(box.y0), round(box.x0)
        shape = max(1, round(box.y1) - top), max(1, round(box.x1) - left)
        return cls(top, left, np.broadcast_to(True, shape))

    @classmethod
    def union(cls, patches: Sequence["Patch"]) -> "Patch":
        """Return the pixels that are in any of the patches."""
        if len(patches) == 1:
            return patches[0]
        bounds = around(patches)
        top, left, bottom, right = bounds
        mask = np.zeros((bottom - top, right - left), bool)
        for patch in patches:
            mask[patch.place_in(bounds)] |= patch.mask
        return cls(top, left, mask)

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    @property
    def bounds(self) -> Bounds:
        return self.top, self.left, self.top + self.mask.shape[0], self.left + self.mask.shape[1]

    @property
    def box(self) -> Box:
        top, left, bottom, right = self.bounds
        return Box(left, top, right, bottom)

    def place_in(self, outer: Bounds) -> tuple[slice, slice]:
        """Return the patch's rows and columns in an array that covers the `outer` bounds."""
        top, left, bottom, right = self.bounds
        outer_top, outer_left, _, _ = outer
        return slice(top - outer_top, bottom - outer_top), slice(left - outer_left, right - outer_left)

    def whole(self, height: int, width: int) -> Mask:
        """Return the patch as a mask of the whole image.

        >>> print(Patch(top=1, left=1, mask=np.ones((1, 2), bool)).whole(2, 4).astype(int))
        [[0 0 0 0]
         [0 1 1 0]]
        """
        mask = np.zeros((height, width), bool)
        mask[self.place_in((0, 0, height, width))] = self.mask
        return mask


@stored("bounds", "bits")
@dataclass(frozen=True)
class PackedPatch:
    """A patch in the compact form in which it is stored.

    >>> patch = PackedPatch.of(Patch(top=1, left=2, mask=np.array([[1, 0, 1]], bool))).unpack()
    >>> patch.bounds, patch.mask.tolist()
    ((1, 2, 2, 5), [[True, False, True]])
    """

    bounds: Bounds
    bits: str  # compressed, and in base 64

    @classmethod
    def of(cls, patch: Patch) -> "PackedPatch":
        return cls(patch.bounds, base64.b64encode(zlib.compress(np.packbits(patch.mask).tobytes())).decode())

    def unpack(self) -> Patch:
        top, left, bottom, right = self.bounds
        height, width = bottom - top, right - left
        packed = np.frombuffer(zlib.decompress(base64.b64decode(self.bits)), np.uint8)
        return Patch(top, left, np.unpackbits(packed, count=height * width).view(bool).reshape(height, width))


def around(patches: Sequence[Patch], margin: int = 0) -> Bounds:
    """Return the bounds that hold all the patches and a margin, which may reach beyond the image."""
    tops, lefts, bottoms, rights = zip(*(patch.bounds for patch in patches), strict=True)
    return min(tops) - margin, min(lefts) - margin, max(bottoms) + margin, max(rights) + margin


def overlaps(patches: Sequence[Patch]) -> tuple[np.ndarray, np.ndarray]:
    """Return how many pixels each pair of patches shares, as N x N, and each patch's area.

    Each patch becomes one integer, a bit a pixel, in rows of a common length. A pair then takes a shift and an AND.

    >>> shared, areas = overlaps([Patch(0, 0, np.ones((2, 2), bool)), Patch(1, 1, np.ones((1, 3), bool))])
    >>> print(shared.astype(int))
    [[4 1]
     [1 3]]
    """
    _, left, _, right = around(patches)
    bits = []
    for patch in patches:
        rows = np.zeros((len(patch.mask), right - left), bool)
        rows[:, patch.left - left :][:, : patch.mask.shape[1]] = patch.mask
        bits.append(int.from_bytes(np.packbits(rows, bitorder="little").tobytes(), "little"))
    shared = np.zeros((len(patches), len(patches)))
    for upper, lower in combinations_with_replacement(sorted(range(len(bits)), key=lambda i: patches[i].top), 2):
        aligned = bits[upper] >> ((patches[lower].top - patches[upper].top) * (right - left))
        shared[upper, lower] = shared[lower, upper] = (aligned & bits[lower]).bit_count()
    return shared, shared.diagonal()
