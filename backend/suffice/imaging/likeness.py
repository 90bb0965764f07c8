"""Telling near-duplicate images, by a hash of their coarse shapes."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from suffice.imaging.images import Image

FREQUENCIES = 16  # across and down, so 256 bits. With fewer, a large set's unlike images would chain up by chance
NEAR = 64  # bits in which two near-duplicates may differ
MIRRORED = np.uint64(0x5555555555555555)  # mirroring an image turns the sign of every other frequency across


def likeness(image: Image) -> str:
    """Return a perceptual hash, which scaling, compressing, brightening and a slight shift hardly change."""
    small = cv2.resize(
        cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32), (64, 64), interpolation=cv2.INTER_AREA
    )
    return np.packbits(cv2.dct(small)[:FREQUENCIES, :FREQUENCIES] > 0).tobytes().hex()


def groups_of(hashes: Sequence[str]) -> list[int]:
    """Return a group's number for each hash. Near-duplicates share one, also mirrored or by way of others.

    >>> first, second, third = groups_of(["00" * 32, "3f" * 32, "01" * 32])
    >>> first == third != second
    True
    """
    numbers = {text: number for number, text in enumerate(dict.fromkeys(hashes))}
    words = np.frombuffer(bytes.fromhex("".join(numbers)), np.uint64).reshape(-1, 4).T.copy()
    groups = DisjointSet(numbers.values())
    for number in numbers.values():
        for own in words[:, [number]], words[:, [number]] ^ MIRRORED:
            apart = np.bitwise_count(words[:, :number] ^ own).sum(axis=0, dtype=np.uint16)
            for other in np.flatnonzero(apart <= NEAR).tolist():
                groups.merge(number, other)
    return [groups[numbers[text]] for text in hashes]
