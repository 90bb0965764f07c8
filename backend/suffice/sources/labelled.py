"""A data set of boxes or masks in any format that Suffice reads: COCO, YOLO or Pascal VOC."""

import logging
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from suffice.errors import ImageError, SufficeError
from suffice.runtime.files import read_json
from suffice.sources import coco, voc, yolo
from suffice.sources.finder import Found, ImageFinder
from suffice.sources.folder import image_files
from suffice.sources.names import file_names

log = logging.getLogger(__name__)

# What Roboflow, Label Studio, CVAT, COCO and Suffice call the COCO files in a data set's folder.
COCO_FILES = (
    "_annotations.coco.json",
    "*/_annotations.coco.json",
    "result.json",
    "annotations.json",
    "annotations/instances_*.json",
)
SIDECARS = ".json", ".xml"  # of files that hold one image's labels


@dataclass(frozen=True)
class LabelledImages:
    """A data set's labels as COCO's records, with the way to its images."""

    content: coco.Coco
    finder: ImageFinder

    def find(self, picture: coco.Picture) -> Found:
        """Return a picture's file, or raise `ImageError`."""
        return self.finder.require(file_names(picture.file_name) or (picture.file_name,))


def read(path: Path, images: Path | None = None) -> LabelledImages | None:
    """Read a data set's folder or its main file, or return None if it is none. `images` is its images' folder."""
    suffix = path.suffix.lower()
    if path.is_dir():
        return _read_folder(path, images)
    if suffix in yolo.SUFFIXES:
        root, content = yolo.read_description(path)
        return LabelledImages(content, ImageFinder(root))
    if suffix == ".xml":
        if (found := voc.read(voc.root_of(path), path, images)) is None:
            raise SufficeError(f"{path} is no file of Pascal VOC's, whose outermost tag is <annotation>.")
        return LabelledImages(found, ImageFinder(images or voc.root_of(path)))
    if suffix == ".json" and not is_json_list(path) and "images" in (written := _as_dict(read_json(path))):
        return of_coco(written, path, images)
    return None


def of_coco(written: object, path: Path, images: Path | None = None) -> LabelledImages:
    """Return the set in a COCO file's JSON, or refuse what is none."""
    return LabelledImages(coco.parse(written, path), ImageFinder(*([images] if images else coco.folders(path))))


def is_json_list(path: Path) -> bool:
    """Tell whether a file begins as a JSON list does, without reading the rest."""
    if not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(1000).lstrip().startswith("[")


def _read_folder(folder: Path, images: Path | None) -> LabelledImages | None:
    if content := yolo.read_folder(folder):
        return LabelledImages(content, ImageFinder(folder))
    if content := voc.read(folder, images=images):
        return LabelledImages(content, ImageFinder(images or folder))
    files = sorted(file for pattern in COCO_FILES for file in folder.glob(pattern))
    if parts := [part for file in files if (part := read(file, images))]:
        return LabelledImages(_joined(parts, images or folder), ImageFinder(images or folder))
    beside = Counter(
        suffix for image in image_files(folder) for suffix in SIDECARS if image.with_suffix(suffix).exists()
    )
    for suffix, count in beside.items():
        log.warning("%d %s files beside the images are not read. Suffice reads COCO, YOLO and VOC.", count, suffix)
    return None


def _joined(parts: list[LabelledImages], root: Path) -> coco.Coco:
    """Return several COCO files as one, whose images are named within `root` and whose classes go by name."""
    whole = coco.Coco(images=[])
    for number, part in enumerate(parts):
        content, names = part.content, part.content.class_names
        for picture in content.images:
            name = picture.file_name
            with suppress(ImageError, ValueError):  # it is reported when it is sought again
                name = part.find(picture).path.resolve().relative_to(root.resolve()).as_posix()
            whole.images.append(picture.model_copy(update={"id": f"{number}-{picture.id}", "file_name": name}))
        for each in content.annotations:
            renumbered = {"image_id": f"{number}-{each.image_id}", "category_id": names.get(str(each.category_id))}
            whole.annotations.append(each.model_copy(update=renumbered))
        whole.unlabelled |= {f"{number}-{key}" for key in content.unlabelled}
        whole.incomplete |= {f"{number}-{key}" for key in content.incomplete}
    classes = dict.fromkeys(name for part in parts for name in part.content.classes)
    whole.categories += [coco.Category(id=name, name=name) for name in classes]
    return whole


def _as_dict(content: object) -> dict[str, object]:
    return content if isinstance(content, dict) else {}
