"""Reading a COCO file's images and boxes as tasks to pre-label."""

import logging
import math
from dataclasses import dataclass
from pathlib import Path

from suffice.domain.prelabels import NewTask
from suffice.domain.tasks import Task
from suffice.errors import ImageError, SufficeError
from suffice.imaging.shapes import Box
from suffice.sources import coco, urls

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Detection:
    """One box of a COCO file, as a `Sketch`. Its `repr` keys its stored mask, so its fields keep their names."""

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


def new_tasks(content: coco.Coco, path: Path, images: Path | None) -> list[NewTask]:
    """Return a task for each image of the COCO file at `path`. `images` is the folder of its files, if that is given.

    An image that a detection set leaves without any annotation is known to be empty.
    """
    detections = _detections(content, path)
    _warn_of_unused(content, path)
    annotated = {str(annotation.image_id) for annotation in content.annotations}
    folders = [images] if images else coco.folders(path)
    found = []
    for picture in content.images:
        key = str(picture.id)
        prelabels = () if annotated and key not in annotated else None
        if urls.is_url(picture.file_name):
            task = Task(key, urls.url_name(picture.file_name, f"image {key}"), picture.file_name, prelabels=prelabels)
            file = None
        else:
            task = Task(key, str(picture.name), "", prelabels=prelabels)
            file = coco.locate(picture, folders)
        found.append(NewTask(task, file, tuple(detections[key])))
    return found


def classes(content: coco.Coco) -> list[str]:
    """Return the names of the file's categories, each once."""
    return list(dict.fromkeys(category.name for category in content.categories))


def _detections(content: coco.Coco, path: Path) -> dict[str, list[Detection]]:
    """Return the boxes of single objects, by their image's id."""
    pictures = {str(picture.id): picture for picture in content.images}
    names = content.class_names
    if len(pictures) < len(content.images):
        raise SufficeError(f"{path}: two images have the same id, so their boxes cannot be told apart.")
    found: dict[str, list[Detection]] = {key: [] for key in pictures}
    for index, annotation in enumerate(content.annotations):
        place = f"{path}, annotations.{index}"
        picture = pictures.get(str(annotation.image_id))
        if picture is None:
            raise SufficeError(f"{place}: there is no image with the id {annotation.image_id}.")
        if names and str(annotation.category_id) not in names:
            raise SufficeError(f"{place}: there is no category with the id {annotation.category_id}.")
        if annotation.iscrowd:
            continue
        if annotation.bbox is None or len(annotation.bbox) != 4:
            raise SufficeError(f"{place}: bbox must be [x, y, width, height].")
        x, y, width, height = annotation.bbox
        detection = Detection(
            id=str(index if annotation.id is None else annotation.id),
            labels=(names[str(annotation.category_id)],) if names else (),
            box=Box(x, y, x + width, y + height),
            size=(picture.height, picture.width),
        )
        found[str(picture.id)].append(detection)
    return found


def _warn_of_unused(content: coco.Coco, path: Path) -> None:
    """Log how many crowds and masks the file has, since neither is used."""
    if crowds := sum(1 for annotation in content.annotations if annotation.iscrowd):
        log.warning("Crowd annotations are no single objects, and get no mask. %s has %d.", path, crowds)
    if masks := sum(1 for annotation in content.annotations if annotation.segmentation and not annotation.iscrowd):
        log.warning(
            "Masks are made anew from the boxes. %s has %d of its own, which are not used. "
            "To propose those, give the images as SOURCE and this file as --detections.",
            path,
            masks,
        )
