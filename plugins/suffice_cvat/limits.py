"""How large an image may be. It is judged before its pixels are read."""

from suffice.errors import ImageError

MOST_MEGAPIXELS = 80


class TooLarge(ImageError):
    pass


def require_moderate(height: int, width: int) -> None:
    if height * width > MOST_MEGAPIXELS * 1e6:
        raise TooLarge(f"is too large: {width} x {height} pixels, where the limit is {MOST_MEGAPIXELS} megapixels")
