"""A COCO file of instance masks."""

from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from suffice.datasets.example import Example, Marks, Truth
from suffice.errors import ImageError
from suffice.imaging.images import Mask, load_image
from suffice.imaging.shapes import Contour, fill
from suffice.runtime.files import read_json
from suffice.sources import coco, runs

MOST_OBJECTS = 32  # of an image, since each takes a mask of the image's size


def read(path: Path) -> list[Example]:
    """Return an example for each image of the file."""
    content = coco.parse(read_json(path), path)
    folders = coco.folders(path)
    drawn = defaultdict(list)
    for annotation in content.annotations:
        if annotation.segmentation:
            drawn[str(annotation.image_id)].append(annotation)
    examples = []
    for entry in content.images:
        name, found = entry.name, drawn[str(entry.id)]
        readers = partial(load_image, coco.locate(entry, folders)), partial(_marks, entry, found)
        examples.append(Example(path.stem, str(name).removesuffix(name.suffix), *readers, has_mask=bool(found)))
    return examples


def _marks(entry: coco.Picture, annotations: list[coco.Annotation], height: int, width: int) -> Marks:
    if (entry.height or height, entry.width or width) != (height, width):
        raise ImageError(f"It is {width} x {height}, but its masks are for {entry.width} x {entry.height}.")
    scored = np.ones((height, width), bool)
    objects = [annotation for annotation in annotations if not annotation.iscrowd]
    masks = [_mask(annotation, height, width) for annotation in objects[:MOST_OBJECTS]]
    return Marks([Truth(mask, scored) for mask in masks if mask.any()])


def _mask(annotation: coco.Annotation, height: int, width: int) -> Mask:
    """Decode an annotation's polygons or run lengths."""
    shape = annotation.segmentation
    if not isinstance(shape, coco.Runs):
        rings = [list(zip(ring[::2], ring[1::2], strict=False)) for ring in shape or [] if len(ring) >= 6]
        return fill(Contour(rings), height, width) if rings else np.zeros((height, width), bool)
    counts = runs.unpack(shape.counts) if isinstance(shape.counts, str) else shape.counts
    if shape.size != (height, width) or sum(counts) != height * width or min(counts) < 0:
        raise ImageError("A mask's run lengths do not add up to the image.")
    return np.ascontiguousarray((np.arange(len(counts)) % 2 == 1).repeat(counts).reshape(width, height).T)
