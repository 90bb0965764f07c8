"""How large an input may be. Each is judged before the work that it would cause."""

from suffice.errors import SufficeError, TooLarge

IMAGE_MEGABYTES = 256
MEGAPIXELS = 170  # Pillow itself refuses 179
RING_POINTS = 20_000  # of one contour that an engine is given
PROMPT_REGIONS = 1000  # clicks and boxes in one prompt
CORRECTIVE_CLICKS = 100  # that change one mask at once, each of which runs a model
CONFIG_MEGABYTES = 2
FREE_BRACKETS = 200_000  # lists and objects that any request may have
BYTES_A_BRACKET = 10  # a request may have one more for so many of its bytes


def require_pixels(height: float, width: float) -> None:
    """Refuse an image that has too many pixels."""
    if height * width > MEGAPIXELS * 1e6:
        raise TooLarge(f"is too large: {width} x {height} pixels, where the limit is {MEGAPIXELS} megapixels")


def require_bytes(size: int) -> None:
    """Refuse an image file that has too many bytes."""
    if size > IMAGE_MEGABYTES * 1e6:
        raise TooLarge(f"is too large: the limit is {IMAGE_MEGABYTES} MB")


def require_plain_json(body: bytes) -> None:
    """Refuse JSON that is little but brackets. Parsed, an empty list takes fifty times the room of its text."""
    if body.count(b"[") + body.count(b"{") > FREE_BRACKETS + len(body) / BYTES_A_BRACKET:
        raise SufficeError("The request has more lists and objects than any tasks of its size could. Send fewer.")
