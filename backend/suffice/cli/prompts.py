"""Boxes and points as people type them."""

import re

from suffice.errors import SufficeError
from suffice.imaging.shapes import Box, Point


def parse_box(text: str) -> Box:
    """Read X0,Y0,X1,Y1 as a box in pixels."""
    corners = parse_points(text, "--box")
    if len(corners) != 2:
        raise SufficeError(f"--box takes four numbers, X0,Y0,X1,Y1, not {text!r}.")
    return Box(*corners[0], *corners[1])


def parse_points(text: str, flag: str) -> list[Point]:
    """Read pairs of numbers, whatever commas, spaces or brackets lie between them. `flag` names them in errors."""
    if re.search(r"\]\s*\]\s*,\s*\[", text):
        raise SufficeError(f"{flag} takes one shape. Repeat --contour for each ring.")
    try:
        numbers = [float(word) for word in re.findall(r"[^\s,;()\[\]]+", text)]
        return list(zip(numbers[::2], numbers[1::2], strict=True))
    except ValueError as error:
        raise SufficeError(f"{flag} takes pairs of numbers, X,Y, not {text!r}.") from error
