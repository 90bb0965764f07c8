"""A COCO file's boxes, as items to pre-label."""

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
    id: str
    labels: tuple[str, ...]
    box: Box
    size: tuple[int | None, int | None]  # the height and width for which the box was drawn

    def prompt(self, height: int, width: int) -> Box:
        """An image may have been scaled since, but not turned or cropped."""
        down, across = (now / (then or now) for now, then in zip((height, width), self.size, strict=True))
        if not math.isclose(down, across, rel_tol=0.02):
            raise ImageError(f"is {width} x {height} upright, but its boxes are for {self.size[1]} x {self.size[0]}")
        return self.box.scaled(across, down)


def items(content: coco.Coco, path: Path, images: Path | None) -> list[NewTask]:
    """An image that a detection set leaves without any annotation is known to be empty."""
    detections, marked = _detections(content, path), {str(each.image_id) for each in content.annotations}
    folders = [images] if images else coco.folders(path)
    found = []
    for picture in content.images:
        key, is_url = str(picture.id), urls.is_url(picture.file_name)
        name = urls.url_name(picture.file_name, f"image {key}") if is_url else str(picture.name)
        task = Task(key, name, picture.file_name * is_url, proposed=() if marked and key not in marked else None)
        found.append(NewTask(task, None if is_url else coco.locate(picture, folders), tuple(detections[key])))
    return found


def classes(content: coco.Coco) -> list[str]:
    return list(dict.fromkeys(each.name for each in content.categories))


def _detections(content: coco.Coco, path: Path) -> dict[str, list[Detection]]:
    pictures, names = {str(p.id): p for p in content.images}, {str(c.id): c.name for c in content.categories}
    if len(pictures) < len(content.images):
        raise SufficeError(f"{path}: two images have the same id, so their boxes cannot be told apart.")
    found: dict[str, list[Detection]] = {key: [] for key in pictures}
    for index, each in enumerate(content.annotations):
        place, picture = f"{path}, annotations.{index}", pictures.get(str(each.image_id))
        if picture is None:
            raise SufficeError(f"{place}: there is no image with the id {each.image_id}.")
        if names and str(each.category_id) not in names:
            raise SufficeError(f"{place}: there is no category with the id {each.category_id}.")
        if each.iscrowd:
            continue
        if each.bbox is None or len(each.bbox) != 4:
            raise SufficeError(f"{place}: bbox must be [x, y, width, height].")
        x, y, width, height = each.bbox
        labels = (names[str(each.category_id)],) if names else ()
        box, size = Box(x, y, x + width, y + height), (picture.height, picture.width)
        found[str(each.image_id)].append(Detection(str(index if each.id is None else each.id), labels, box, size))
    if crowds := sum(bool(each.iscrowd) for each in content.annotations):
        log.warning("Crowd annotations are no single objects, and get no mask. %s has %d.", path, crowds)
    if masks := sum(bool(each.segmentation) and not each.iscrowd for each in content.annotations):
        log.warning("Masks are made anew from the boxes. %s has %d of its own, which are not used.", path, masks)
    return found
