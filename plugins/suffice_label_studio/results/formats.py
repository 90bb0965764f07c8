"""A mask as the `value` of a brush, bitmask or polygon result, and where such a result lies."""

import base64
import io
import zlib
from collections.abc import Callable, Sequence

import numpy as np
import PIL.Image

from suffice.errors import ImageError, SufficeError
from suffice.imaging.images import Mask, opened
from suffice.imaging.outline import outline
from suffice.imaging.shapes import Box, Contour, bounding_box, fill
from suffice.net.fetch import fetch
from suffice_label_studio import Json
from suffice_label_studio.results import rings, rle

PNG = "data:image/png;base64,"


def encode(mask: Mask, result_type: str) -> Json:
    """Return a mask as the `value` of a result of that type: run lengths, a PNG or a polygon."""
    if result_type == "brushlabels":
        return {"format": "rle", "rle": rle.encode(mask)}
    if result_type == "bitmasklabels":
        picture = PIL.Image.fromarray(mask.view(np.uint8))
        picture.putpalette([0] * 6)  # the editor reads only the opacity
        png = io.BytesIO()
        picture.save(png, "PNG", bits=1, transparency=0, compress_level=3)
        return {"imageDataURL": PNG + base64.b64encode(png.getvalue()).decode()}
    height, width = mask.shape
    return {"points": (np.array(outline(mask)) * (100 / width, 100 / height)).round(4).tolist(), "closed": True}


def decode(result: Json, height: int, width: int) -> Mask:
    """Return a result's mask. A ring is filled at that size, and a painted mask has the size that it had."""
    value = result["value"]
    if points := rings.in_percent(result):
        return fill(Contour([np.multiply(points, (width / 100, height / 100))]), height, width)
    if value.get("imageDataURL", "").startswith(PNG):
        return decode_bitmask(value["imageDataURL"])
    return rle.decode(value["rle"], result.get("original_height", height), result.get("original_width", width))


def fingerprint(value: Json, mask: Mask) -> int:
    """Return a checksum that changes with any edit. The editor encodes a painted mask anew, so its pixels count."""
    return fingerprint_of_points(value["points"]) if value.get("points") else zlib.crc32(np.packbits(mask).tobytes())


def fingerprint_of_points(points: Sequence[Sequence[float]]) -> int:
    return zlib.crc32(np.round(np.multiply(points, 1e4)).astype("<i8").tobytes())


def relabeled(result: Json, rename: Callable[[str], str]) -> Json:
    """Return the result with each of its classes renamed."""
    result_type = result["type"]
    if not (result_type.endswith("labels") and result["value"].get(result_type)):
        return result
    return result | {"value": result["value"] | {result_type: list(map(rename, result["value"][result_type]))}}


def geometry(result: Json) -> str:
    """Return a text that is equal for results that have the same outline."""
    return str([result["value"].get(key) for key in ("points", "rle", "imageDataURL", "vertices", "x", "y")])


def extent_in_percent(result: Json) -> Box | None:
    """Return an outline's bounding box, if it has one."""
    value = result["value"]
    height, width = result.get("original_height", 0), result.get("original_width", 0)
    if points := rings.in_percent(result):
        return Box(*np.min(points, axis=0).tolist(), *np.max(points, axis=0).tolist())
    is_painted = value.get("imageDataURL", "").startswith(PNG) or ("rle" in value and height and width)
    return mask_extent_in_percent(decode(result, height, width)) if is_painted else None


def mask_extent_in_percent(mask: Mask) -> Box | None:
    """Return a mask's bounding box, or None if it is empty."""
    return bounding_box(mask).scaled(100 / mask.shape[1], 100 / mask.shape[0]) if mask.any() else None


def decode_bitmask(url: str) -> Mask:
    try:
        with opened(fetch(url)) as picture:
            return np.asarray(picture.convert("RGBA").getchannel("A")) > 127
    except ImageError as error:
        raise SufficeError(f"A bitmask is damaged: it {error}.") from error
