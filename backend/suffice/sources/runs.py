"""COCO's run lengths: down each column in turn, starting with the background."""

import numpy as np

from suffice.imaging.patches import Patch

FIRST_CHARACTER = ord("0")
DIGIT, SIGN, MORE = 0b11111, 0b10000, 0b100000  # the bits of one packed character


def lengths(patch: Patch, height: int, width: int) -> list[int]:
    """Return the run lengths of a patch in an image of that size.

    >>> lengths(Patch.of(np.array([[0, 1, 0], [0, 1, 1]], bool)), height=2, width=3)
    [2, 2, 1, 1]
    """
    columns = np.zeros((patch.mask.shape[1], height), bool)
    columns[:, patch.top : patch.top + len(patch.mask)] = patch.mask.T
    changes = np.flatnonzero(np.diff(columns.ravel(), prepend=False, append=False)) + patch.left * height
    counts: list[int] = np.diff(changes[changes < height * width], prepend=0, append=height * width).tolist()
    return counts


def pack(counts: list[int]) -> str:
    """Write run lengths as COCO's compressed text.

    From the fourth on, a count is stored less the one two before it. Each character holds five bits of that signed
    number, the lowest first, and a sixth that says whether more follow.
    """
    codes = []
    for index, count in enumerate(counts):
        value = count - counts[index - 2] if index > 2 else count
        has_more = True
        while has_more:
            code = value & DIGIT
            value >>= 5
            has_more = value != (-1 if code & SIGN else 0)
            if has_more:
                code |= MORE
            codes.append(FIRST_CHARACTER + code)
    return bytes(codes).decode()


def unpack(text: str) -> list[int]:
    """Read the run lengths in text that `pack` wrote.

    >>> unpack(pack([2, 200, 1, 1]))
    [2, 200, 1, 1]
    """
    counts: list[int] = []
    value = shift = 0
    for character in text:
        code = ord(character) - FIRST_CHARACTER
        value |= (code & DIGIT) << shift
        shift += 5
        if code & MORE:
            continue
        if code & SIGN:
            value -= 1 << shift
        if len(counts) > 2:
            value += counts[-2]
        counts.append(value)
        value = shift = 0
    return counts
