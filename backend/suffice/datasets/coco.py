"""A COCO, YOLO or VOC data set of instance masks or boxes."""

from functools import partial

import numpy as np

from suffice.datasets.example import MOST_OBJECTS, Example, Marks, Truth
from suffice.domain.submissions import MarkedObject
from suffice.errors import ImageError
from suffice.imaging.images import Image, load_image
from suffice.imaging.shapes import Box
from suffice.sources import coco
from suffice.sources.labelled import LabelledImages
from suffice.tools import TOOLS


def read(found: LabelledImages, name: str) -> list[Example]:
    """Return an example for each image of the set."""
    parsed = found.content
    by_image, names = parsed.annotations_by_image(), parsed.class_names
    examples = []
    for entry in parsed.images:
        chosen = [annotation for annotation in by_image[str(entry.id)] if annotation.chosen]
        exact = list(filter(_is_exact, chosen))
        # A crowd hides objects that nobody has marked, and an image without annotators holds only a model's word.
        is_finished = parsed.is_finished(entry) and entry.annotators != 0 and not any(each.iscrowd for each in chosen)
        examples.append(
            Example(
                name,
                str(entry.name).removesuffix(entry.name.suffix),
                partial(_image, found, entry),
                partial(_marks, entry, exact),
                has_mask=bool(exact),
                read_objects=partial(_objects, entry, chosen, names) if is_finished else None,
                classes=tuple(names.get(str(annotation.category_id)) for annotation in chosen),
                files=(str(entry.name),),
            )
        )
    return examples


def _image(found: LabelledImages, entry: coco.Picture) -> Image:
    try:
        path = found.find(entry).path
    except ImageError as error:
        raise ImageError(f"{entry.name} {error}.") from error
    return load_image(path)


def _is_exact(annotation: coco.Annotation) -> bool:
    """Tell whether a mask can show how good an engine is. Suffice's own export says which ones an engine made."""
    is_by_hand = annotation.tool not in TOOLS.names or TOOLS[annotation.tool].is_exact
    is_engines = annotation.tool is not None and annotation.confidence is not None
    return annotation.has_mask and is_by_hand and not (is_engines or annotation.iscrowd or annotation.support == 0)


def _marks(entry: coco.Picture, annotations: list[coco.Annotation], height: int, width: int) -> Marks:
    entry.require_size(height, width)
    scored = np.ones((height, width), bool)
    masks = [annotation.mask(height, width) for annotation in annotations[:MOST_OBJECTS]]
    return Marks([Truth(mask, scored) for mask in masks if mask.any()])


def _objects(
    entry: coco.Picture, annotations: list[coco.Annotation], names: dict[str, str], height: int, width: int
) -> list[MarkedObject]:
    """Return an image's objects. A mask that nobody has seen gives way to the box that was drawn for it."""
    entry.require_size(height, width)
    found = []
    for annotation in annotations:
        label = None if annotation.guessed_class else names.get(str(annotation.category_id))
        if annotation.drawn_box:
            x, y, across, down = annotation.drawn_box
            found.append(MarkedObject.in_box(Box(x, y, x + across, y + down), (height, width), label))
        else:
            found.append(annotation.marked(label, height, width))
    return list(filter(None, found))
