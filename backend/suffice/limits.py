"""How large an input may be. Each is judged before the work that it would cause."""

from suffice.errors import TooLarge

IMAGE_MEGABYTES = 256
MEGAPIXELS = 170  # Pillow itself refuses 179
RING_POINTS = 20_000  # of one contour that an engine is given
PROMPT_REGIONS = 1000  # clicks and boxes in one prompt
CONFIG_MEGABYTES = 2


def require_pixels(height: float, width: float) -> None:
    if height * width > MEGAPIXELS * 1e6:
        raise TooLarge(f"is too large: {width} x {height} pixels, where the limit is {MEGAPIXELS} megapixels")


def require_bytes(size: int) -> None:
    if size > IMAGE_MEGABYTES * 1e6:
        raise TooLarge(f"is too large: the limit is {IMAGE_MEGABYTES} MB")
