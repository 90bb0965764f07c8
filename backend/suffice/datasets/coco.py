"""A COCO file of instance masks."""

import json
from collections import defaultdict
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np
from pydantic import BaseModel, ValidationError

from suffice.datasets.example import Example, Marks, Truth
from suffice.errors import ImageError, SufficeError
from suffice.images import Mask, load_image
from suffice.shapes import Contour, fill

MOST_OBJECTS = 32  # of an image, since each takes a mask of the image's size


class _Runs(BaseModel):
    size: tuple[int, int]
    counts: list[int] | str


class _Annotation(BaseModel):
    image_id: int | str
    segmentation: list[list[float]] | _Runs | None = None
    iscrowd: bool = False


class _Image(BaseModel):
    id: int | str
    file_name: str
    height: int | None = None
    width: int | None = None


class _File(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]


def read(path: Path) -> list[Example]:
    try:
        content = _File.model_validate(json.loads(path.read_bytes()))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"][:3])) or "the top level"
        raise SufficeError(f"{path} is not a COCO file. At {place}: {first['msg']}.") from error
    except ValueError as error:
        raise SufficeError(f"{path} is not a COCO file, which is JSON: {error}.") from error
    drawn = defaultdict(list)
    for annotation in content.annotations:
        if annotation.segmentation:
            drawn[str(annotation.image_id)].append(annotation)
    examples = []
    for entry in content.images:
        name, found = PurePosixPath(entry.file_name.replace("\\", "/")), drawn[str(entry.id)]
        readers = partial(load_image, _locate(path, name)), partial(_marks, entry, found)
        examples.append(Example(path.stem, str(name).removesuffix(name.suffix), *readers, has_mask=bool(found)))
    return examples


def run_lengths(text: str) -> list[int]:
    """COCO's packed counts: five bits a character, signed, and from the fourth on less the count two before."""
    counts: list[int] = []
    value = shift = 0
    for code in (ord(character) - 48 for character in text):
        value, shift = value | (code & 0b11111) << shift, shift + 5
        if not code & 0b100000:
            signed = value - (1 << shift) if code & 0b10000 else value
            counts.append(signed + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts


def _locate(file: Path, name: PurePosixPath) -> Path:
    """Where Label Studio, CVAT and COCO itself put the images, in relation to the file."""
    here, subset = file.resolve().parent, file.stem.partition("_")[2]
    folders = here, here / "images", here.parent / "images" / subset, here.parent / "images", here.parent / subset
    places = [folder / each for each in (name, name.name) for folder in folders]
    return next((place for place in places if place.is_file()), places[0])


def _marks(entry: _Image, annotations: list[_Annotation], height: int, width: int) -> Marks:
    if (entry.height or height, entry.width or width) != (height, width):
        raise ImageError(f"It is {width} x {height}, but its masks are for {entry.width} x {entry.height}.")
    scored = np.ones((height, width), bool)
    masks = [_mask(each, height, width) for each in [a for a in annotations if not a.iscrowd][:MOST_OBJECTS]]
    return Marks([Truth(mask, scored) for mask in masks if mask.any()])


def _mask(annotation: _Annotation, height: int, width: int) -> Mask:
    shape = annotation.segmentation
    if not isinstance(shape, _Runs):
        rings = [list(zip(ring[::2], ring[1::2], strict=False)) for ring in shape or [] if len(ring) >= 6]
        return fill(Contour(rings), height, width) if rings else np.zeros((height, width), bool)
    counts = run_lengths(shape.counts) if isinstance(shape.counts, str) else shape.counts
    if shape.size != (height, width) or sum(counts) != height * width or min(counts) < 0:
        raise ImageError("A mask's run lengths do not add up to the image.")
    return np.ascontiguousarray((np.arange(len(counts)) % 2 == 1).repeat(counts).reshape(width, height).T)
