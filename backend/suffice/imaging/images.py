"""Reading, resizing and encoding images. An `Image` is upright RGB, H x W x 3, uint8. A `Mask` is H x W, bool."""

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
STRIP = 32  # rows that are converted at a time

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
    """Return an image file's bytes, unless it is beyond the limit."""
    try:
        require_bytes(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise ImageError(f"cannot be read ({error.strerror})") from error


def decode_image(content: bytes) -> Image:
    """Decode an image file's bytes, as `load_image` does."""
    with opened(content) as picture:
        return from_pillow(picture)


@contextmanager
def opened(content: bytes) -> Iterator[PIL.Image.Image]:
    """Open an image file's bytes with Pillow, and turn Pillow's errors in the block into `ImageError`.

    The size is judged from the header, before any pixel is decoded.
    """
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
    """Convert a Pillow image to an `Image`. The `picture` itself is turned upright on the way."""
    PIL.ImageOps.exif_transpose(picture, in_place=True)
    return _to_rgb(picture)


def for_browser(content: bytes) -> str:
    """Return a data: URL that every browser shows as `decode_image` reads it: the file itself, or else a PNG."""
    with opened(content) as picture:
        file_format = _format(picture)
        is_plain = _is_upright(picture) and not _has_deep_grey(picture)
        if file_format == "JPEG" or (is_plain and file_format != "TIFF"):
            return data_url(content, f"image/{file_format.lower()}")
    return data_url(_encode(PIL.Image.fromarray(decode_image(content)), "PNG"), "image/png")


def upright_file(content: bytes, image: Image) -> tuple[bytes, str]:
    """Return a file, and its suffix, that any loader reads with the size of `image`, whether or not it follows EXIF.

    `image` is the decoded `content`. A file that is upright already is returned as it is.
    """
    with opened(content) as picture:
        file_format = _format(picture)
        if not _is_upright(picture):
            file_format = "JPEG" if file_format == "JPEG" else "PNG"
            content = _encode(PIL.Image.fromarray(image), file_format, quality=95)
    return content, {"JPEG": ".jpg", "TIFF": ".tif"}.get(file_format, f".{file_format.lower()}")


def as_png(image: Image) -> bytes:
    return _encode(PIL.Image.fromarray(image), "PNG")


def thumbnail(image: Image, side: int) -> str:
    """Return a JPEG of at most that many pixels a side, as a data: URL."""
    return data_url(small_jpeg(image, side), "image/jpeg")


def small_jpeg(image: Image, side: int) -> bytes:
    picture = PIL.Image.fromarray(image)
    picture.thumbnail((side, side))
    return _encode(picture, "JPEG", quality=85)


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def resize(image: Image, *, height: int, width: int) -> Image:
    """Return the image at another size.

    Each step at most halves a side, which averages as well as INTER_AREA in a fraction of its time.
    """
    while image.shape[:2] != (height, width):
        size = max(width, image.shape[1] // 2), max(height, image.shape[0] // 2)
        image = np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_LINEAR), np.uint8)
    return image


def _format(picture: PIL.Image.Image) -> str:
    """Return the file's format. An MPO, as some cameras write, is a JPEG with further pictures after it."""
    return (picture.format or "").replace("MPO", "JPEG")


def _is_upright(picture: PIL.Image.Image) -> bool:
    return bool(picture.getexif().get(PIL.ExifTags.Base.Orientation, 1) == 1)


def _has_deep_grey(picture: PIL.Image.Image) -> bool:
    """Tell whether the pixels are integers of more than 8 bits, or floats."""
    return picture.mode.startswith(("I", "F"))


def _encode(picture: PIL.Image.Image, file_format: str, **options: int) -> bytes:
    file = io.BytesIO()
    picture.save(file, file_format, **options)
    return file.getvalue()


def _to_rgb(picture: PIL.Image.Image) -> Image:
    if _has_deep_grey(picture):  # Pillow would clip these at 255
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
