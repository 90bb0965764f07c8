"""COCO's run lengths: down each column in turn, starting with the background."""

import numpy as np

from suffice.imaging.patches import Patch


def lengths(patch: Patch, height: int, width: int) -> list[int]:
    columns = np.zeros((patch.mask.shape[1], height), bool)
    columns[:, patch.top : patch.top + len(patch.mask)] = patch.mask.T
    changes = np.flatnonzero(np.diff(columns.ravel(), prepend=False, append=False)) + patch.left * height
    counts: list[int] = np.diff(changes[changes < height * width], prepend=0, append=height * width).tolist()
    return counts


def pack(counts: list[int]) -> str:
    """Five bits a character, signed, and from the fourth count on less the one two before."""
    codes = []
    for index, count in enumerate(counts):
        value, more = count - (counts[index - 2] if index > 2 else 0), True
        while more:
            value, code = value >> 5, value & 0b11111
            more = value != (-1 if code & 0b10000 else 0)
            codes.append(48 + code + 0b100000 * more)
    return bytes(codes).decode()


def unpack(text: str) -> list[int]:
    counts: list[int] = []
    value = shift = 0
    for code in (ord(character) - 48 for character in text):
        value, shift = value | (code & 0b11111) << shift, shift + 5
        if not code & 0b100000:
            signed = value - (1 << shift) if code & 0b10000 else value
            counts.append(signed + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts
