"""Label Studio's brush format: a bit-packed run-length code of H x W x 4 RGBA values.

Header: the number of values (32 bits), the bits in a value less one (5), and four widths for run
lengths, each less one (4 each). Each run: whether it repeats one value (1), which width it uses (2), its
length less one, and then the value, or every value if it does not repeat.
"""

from collections.abc import Sequence

import numpy as np

from suffice.errors import SufficeError
from suffice.images import Mask

CHANNELS = 4
WIDTHS = (3, 4, 8, 16)
LONGEST_RUN = 1 << WIDTHS[-1]


def encode(mask: np.ndarray) -> list[int]:
    """The code of an H x W array in which anything but zero is the object."""
    flat = mask.astype(bool, copy=False).ravel()
    starts = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1])
    lengths = np.diff(starts, append=flat.size) * CHANNELS
    fields = [f"{flat.size * CHANNELS:032b}{7:05b}", *(f"{width - 1:04b}" for width in WIDTHS)]
    for value, length in zip((flat[starts] * 255).tolist(), lengths.tolist(), strict=True):
        for done in range(0, length, LONGEST_RUN):
            stored = min(length - done, LONGEST_RUN) - 1
            index = next(index for index, width in enumerate(WIDTHS) if stored < 1 << width)
            fields.append(f"1{index:02b}{stored:0{WIDTHS[index]}b}{value:08b}")
    bits = np.frombuffer("".join(fields).encode(), np.uint8) == ord("1")
    code: list[int] = np.packbits(bits).tolist()
    return code


def decode(code: Sequence[int], height: int, width: int) -> Mask:
    """The pixels that are more opaque than not; the editor softens the edges of a stroke."""
    try:
        values = _values(code, height * width * CHANNELS)
        return values.reshape(height, width, CHANNELS)[..., 3] > 127
    except (ValueError, TypeError, OverflowError) as error:
        raise SufficeError(f"A brush mask is damaged, or is not {width} x {height} pixels.") from error


def _values(code: Sequence[int], expected: int) -> np.ndarray:
    bits = "".join(f"{byte:08b}" for byte in bytes(code))
    position = 0

    def read(count: int) -> int:
        nonlocal position
        position += count
        if position > len(bits):
            raise ValueError("the code ends early")
        return int(bits[position - count : position], 2)

    if read(32) != expected:
        raise ValueError("the code is for another size")
    value_bits = read(5) + 1
    widths = [read(4) + 1 for _ in range(4)]
    values, filled = np.zeros(expected, np.uint8), 0
    while filled < expected:
        repeats = read(1)
        length = read(widths[read(2)]) + 1
        values[filled : filled + length] = [read(value_bits) for _ in range(1 if repeats else length)]
        filled += length
    return values
