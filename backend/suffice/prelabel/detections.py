"""Reading a data set's images and boxes as tasks to pre-label."""

import logging
import math
from dataclasses import dataclass
from pathlib import Path

from suffice.domain.prelabels import NewTask
from suffice.domain.submissions import Sketch
from suffice.domain.tasks import Task
from suffice.errors import ImageError
from suffice.imaging.shapes import Box
from suffice.sources import coco, urls
from suffice.sources.names import file_names

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Detection:
    """One box of a data set, as a `Sketch`. Its `repr` keys its stored mask, so its fields keep their names."""

    id: str
    labels: tuple[str, ...]
    box: Box
    size: tuple[int | None, int | None]  # the height and width for which the box was drawn

    def prompt(self, height: int, width: int) -> Box:
        """Return the box for an image of that size, which may have been scaled since, but not turned or cropped."""
        drawn_height, drawn_width = self.size
        down = height / (drawn_height or height)
        across = width / (drawn_width or width)
        if not math.isclose(down, across, rel_tol=0.02):
            raise ImageError(f"is {width} x {height} upright, but its boxes are for {drawn_width} x {drawn_height}")
        return self.box.scaled(across, down)


@dataclass(frozen=True)
class DetectionInShares:
    """A box in shares of its image's size, as a `Sketch`."""

    id: str
    labels: tuple[str, ...]
    box: Box

    def prompt(self, height: int, width: int) -> Box:
        return self.box.scaled(width, height)


def new_tasks(content: coco.Coco, path: Path, keeps_masks: bool) -> list[NewTask]:
    """Return a task for each image, at the address that the set gives. With `keeps_masks`, no box is to get a mask.

    An image that is labelled, and has no annotation at all, is known to be empty.
    """
    _warn_of_unused(content, path, keeps_masks)
    by_image, found = content.annotations_by_image(), []
    for picture in content.images:
        key, address = str(picture.id), picture.file_name
        annotations = [each for each in by_image[key] if each.chosen and not each.iscrowd]
        boxes = [_detection(each, picture, content) for each in annotations if not keeps_masks]
        name = urls.url_name(address, f"image {key}") if urls.is_url(address) else str(picture.name)
        prelabels = () if content.is_finished(picture) and not by_image[key] else None
        task = Task(key, name, address, prelabels=prelabels, files=file_names(address))
        has_unread = key in content.incomplete or None in boxes
        found.append(NewTask(task, sketches=tuple(filter(None, boxes)), has_unread=has_unread))
    return found


def _detection(annotation: coco.Annotation, picture: coco.Picture, content: coco.Coco) -> Sketch | None:
    """Return an annotation's box, or None if it has only an empty mask."""
    if (box := annotation.box) is None:
        return None
    name = content.class_names.get(str(annotation.category_id))
    labels = (name,) if name else ()
    if isinstance(annotation, coco.AnnotationInShares):
        return DetectionInShares(str(annotation.id), labels, box)
    return Detection(str(annotation.id), labels, box, (picture.height, picture.width))


def _warn_of_unused(content: coco.Coco, path: Path, keeps_masks: bool) -> None:
    """Log how many crowds the set has, and how many masks that are made anew."""
    if crowds := sum(1 for annotation in content.annotations if annotation.iscrowd):
        log.warning("Crowd annotations are no single objects, and get no mask. %s has %d.", path, crowds)
    masks = sum(1 for annotation in content.annotations if annotation.has_mask and not annotation.iscrowd)
    if masks and not keeps_masks:
        log.warning(
            "Masks are made anew from the boxes. %s has %d of its own; to use those, give --keep-masks.", path, masks
        )
