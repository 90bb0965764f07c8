"""The one image type: upright RGB, H x W x 3, uint8."""

import base64
import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import PIL.ExifTags
import PIL.Image
import PIL.ImageOps
from numpy.typing import NDArray

from suffice.errors import ImageError, TooLarge
from suffice.imaging.limits import MEGAPIXELS, require_bytes, require_pixels

Image = NDArray[np.uint8]
Mask = NDArray[np.bool_]

FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF")
STRIP = 32  # rows

# `limits` decides what is too large. Set here, the filter also holds in worker processes.
warnings.simplefilter("ignore", PIL.Image.DecompressionBombWarning)


def load_image(path: str | os.PathLike[str]) -> Image:
    """Read an image file as H x W x 3 RGB `uint8`, with its EXIF orientation applied.

    Transparent pixels turn white, and 16-bit grey is stretched to fill 8 bits.
    """
    try:
        return decode_image(read_file(Path(path)))
    except ImageError as error:
        raise ImageError(f"{path}: {error}") from error


def read_file(path: Path) -> bytes:
    try:
        require_bytes(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise ImageError(f"cannot be read ({error.strerror})") from error


def decode_image(content: bytes) -> Image:
    with opened(content) as picture:
        return from_pillow(picture)


@contextmanager
def opened(content: bytes) -> Iterator[PIL.Image.Image]:
    """Its size is judged from the header, before any pixel is decoded."""
    require_bytes(len(content))
    try:
        with PIL.Image.open(io.BytesIO(content), formats=FORMATS) as picture:
            require_pixels(picture.height, picture.width)
            yield picture
    except PIL.Image.DecompressionBombError as error:
        raise TooLarge(f"is too large: the limit is {MEGAPIXELS} megapixels") from error
    except PIL.UnidentifiedImageError as error:
        raise ImageError("is not a JPEG, PNG, WebP, BMP, TIFF or GIF image") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise ImageError(f"cannot be decoded ({error})") from error


def from_pillow(picture: PIL.Image.Image) -> Image:
    """Turns `picture` upright on the way."""
    PIL.ImageOps.exif_transpose(picture, in_place=True)
    return _to_rgb(picture)


def for_browser(content: bytes) -> str:
    """A data: URL that every browser shows as `decode_image` reads it: the file itself, or else a PNG."""
    with opened(content) as picture:
        is_plain = picture.getexif().get(PIL.ExifTags.Base.Orientation, 1) == 1 and picture.mode[0] not in "IF"
        if picture.format in ("JPEG", "MPO") or (is_plain and picture.format != "TIFF"):
            return data_url(content, f"image/{(picture.format or '').replace('MPO', 'JPEG').lower()}")
    PIL.Image.fromarray(decode_image(content)).save(png := io.BytesIO(), "PNG")
    return data_url(png.getvalue(), "image/png")


def upright_file(content: bytes, image: Image) -> tuple[bytes, str]:
    """A file and its suffix that any loader reads with the size of `image`, whether or not it follows EXIF."""
    with opened(content) as picture:
        kind = (picture.format or "").replace("MPO", "JPEG")
        if picture.getexif().get(PIL.ExifTags.Base.Orientation, 1) != 1:
            kind = "JPEG" if kind == "JPEG" else "PNG"
            PIL.Image.fromarray(image).save(file := io.BytesIO(), kind, quality=95)
            content = file.getvalue()
    return content, {"JPEG": ".jpg", "TIFF": ".tif"}.get(kind, f".{kind.lower()}")


def thumbnail(image: Image, side: int) -> str:
    """A JPEG of at most that many pixels a side, as a data: URL."""
    picture = PIL.Image.fromarray(image)
    picture.thumbnail((side, side))
    picture.save(jpeg := io.BytesIO(), "JPEG", quality=85)
    return data_url(jpeg.getvalue(), "image/jpeg")


def data_url(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def resize(image: Image, *, height: int, width: int) -> Image:
    """At most halves a side at each step, which averages as well as INTER_AREA in a fraction of its time."""
    while image.shape[:2] != (height, width):
        size = max(width, image.shape[1] // 2), max(height, image.shape[0] // 2)
        image = np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_LINEAR), np.uint8)
    return image


def _to_rgb(picture: PIL.Image.Image) -> Image:
    if picture.mode.startswith(("I", "F")):  # Pillow would clip these at 255
        grey = np.nan_to_num(np.asarray(picture, dtype=np.float32))
        stretched = (grey - grey.min()) * (255 / (np.ptp(grey) or 1))
        picture = PIL.Image.fromarray(stretched.round().astype(np.uint8))
    if picture.has_transparency_data:
        paper = PIL.Image.new("RGBA", picture.size, "white")
        picture = PIL.Image.alpha_composite(paper, picture.convert("RGBA"))
    width, height = picture.size
    image = np.empty((height, width, 3), np.uint8)
    for top in range(0, height, STRIP):  # all at once, Pillow would copy a large photograph three times
        image[top : top + STRIP] = np.asarray(picture.crop((0, top, width, min(height, top + STRIP))).convert("RGB"))
    return image
