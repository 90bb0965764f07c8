"""Label Studio's brush format: a bit-packed run-length code of H x W x 4 RGBA values.

Header: the number of values (32 bits), the bits in a value less one (5), and four widths for run
lengths, each less one (4 each). Each run: whether it repeats one value (1), which width it uses (2), its
length less one, and then the value, or every value if it does not repeat.
"""

from collections.abc import Sequence

import numpy as np

from suffice.errors import SufficeError
from suffice.imaging.images import Mask
from suffice.imaging.limits import require_pixels

CHANNELS = 4
WIDTHS = (3, 4, 8, 16)
LONGEST_RUN = 1 << WIDTHS[-1]


def encode(mask: np.ndarray) -> list[int]:
    """Return the code of an H x W array in which anything but zero is the object."""
    flat = mask.astype(bool, copy=False).ravel()
    starts = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1])
    lengths = np.diff(starts, append=flat.size) * CHANNELS
    # A run that is too long for one field becomes several.
    counts = np.ceil(lengths / LONGEST_RUN).astype(np.int64)
    stored = np.full(counts.sum(), LONGEST_RUN - 1)
    stored[counts.cumsum() - 1] = (lengths - 1) % LONGEST_RUN
    index = np.searchsorted(1 << np.array(WIDTHS), stored, side="right")
    widths = np.take(WIDTHS, index)
    runs = ((0b100 | index) << widths | stored) << 8 | flat[starts].repeat(counts) * 255

    fields = np.concatenate([[flat.size * CHANNELS, 7], np.subtract(WIDTHS, 1), runs])
    sizes = np.concatenate([[32, 5, 4, 4, 4, 4], 3 + widths + 8])
    bits = np.unpackbits(fields.astype(">u4").view(np.uint8)).reshape(-1, 32)
    code: list[int] = np.packbits(bits[np.arange(32) >= 32 - sizes[:, None]]).tolist()
    return code


def decode(code: Sequence[int], height: int, width: int) -> Mask:
    """Return the mask of the pixels that are more opaque than not, since the editor softens a stroke's edges."""
    try:
        require_pixels(height, width)
        values = _values(code, height * width * CHANNELS)
        return values.reshape(height, width, CHANNELS)[..., 3] > 127
    except (ValueError, TypeError, OverflowError) as error:
        raise SufficeError(f"A brush mask is damaged, or is not {width} x {height} pixels.") from error


def _values(code: Sequence[int], expected: int) -> np.ndarray:
    """Unpack the code into that many bytes."""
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
    values = np.zeros(expected, np.uint8)
    filled = 0
    while filled < expected:
        repeats = read(1)
        length = read(widths[read(2)]) + 1
        values[filled : filled + length] = [read(value_bits) for _ in range(1 if repeats else length)]
        filled += length
    return values
