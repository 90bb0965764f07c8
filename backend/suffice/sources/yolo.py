"""A YOLO data set of boxes or outlines, read into COCO's records."""

import logging
import math
from collections.abc import Iterator
from os.path import commonpath, normpath
from pathlib import Path
from typing import Any

import yaml

from suffice.errors import SufficeError
from suffice.runtime.files import read_text
from suffice.sources import coco
from suffice.sources.folder import image_files
from suffice.sources.unread import Unread

log = logging.getLogger(__name__)

SUFFIXES = ".yaml", ".yml"
CLASS_LISTS = "classes.txt", "obj.names", "classes.names", "_darknet.labels"  # as Label Studio, CVAT and others write
SLACK = 0.1  # by which a share of the image may lie outside 0 to 1


def label_file(image: Path) -> Path:
    """Return where Ultralytics looks for an image's labels: the last folder called `images` is `labels` there.

    >>> label_file(Path("set/images/train/cat.jpg")).as_posix()
    'set/labels/train/cat.txt'
    """
    before, found, after = image.as_posix().rpartition("/images/")
    return Path(f"{before}/labels/{after}" if found else after).with_suffix(".txt")


def read_folder(folder: Path) -> coco.Coco | None:
    """Read a folder's images with their labels, or return None if none of them has a file of YOLO's."""
    folder = folder.absolute()
    images = image_files(folder)
    labelled = next(filter(None, map(_labels_of, images)), None)
    if labelled is None:
        return None
    places = folder, labelled.parent, folder.parent  # the last is for someone who names `images` itself
    descriptions = (_description(path) for place in (folder, folder.parent) for path in _descriptions_in(place))
    description = next((each for each in descriptions if "names" in each), {})
    if not description and (
        lists := [place / name for place in places for name in CLASS_LISTS if (place / name).is_file()]
    ):
        description = {"names": read_text(lists[0]).rstrip().splitlines()}
    if (
        not description
        and labelled.parent.name != "labels"
        and "labels" not in labelled.parts
        and not _has_numbers(labelled)
    ):
        return None  # captions are kept beside their images too
    return _read(folder, images, description)


def read_description(path: Path) -> tuple[Path, coco.Coco]:
    """Read the set that a data.yaml describes. Return it after the folder that holds its images."""
    description, here = _description(path), path.absolute().parent
    entries = [entry for side in ("train", "val", "valid", "test") for entry in _listed(description.get(side))]
    if "names" not in description or not entries:
        raise SufficeError(f"{path} is no data.yaml of YOLO's, which has `names` and `train`.")
    images = []
    for entry in dict.fromkeys(entries):
        if found := list(_images_at(entry, here, str(description.get("path") or ""))):
            images += found
        else:
            log.warning("%s names %s, where there are no images.", path, entry)
    if not images:
        raise SufficeError(f"{path} leads to no images. Give the data set's folder instead.")
    root = Path(commonpath([here, *(image.parent for image in images)]))
    return root, _read(root, list(dict.fromkeys(images)), description)


def _read(root: Path, images: list[Path], description: dict[str, Any]) -> coco.Coco:
    """Return the set. An image without a file of labels is unlabelled, and one with an empty file has no object."""
    listed = description.get("names") or {}
    names = dict(enumerate(listed)) if isinstance(listed, list) else listed
    if not (isinstance(names, dict) and all(str(number).isdecimal() for number in names)):
        raise SufficeError(f"The `names` of {root} are neither a list nor numbered from 0.")
    names = {int(number): name for number, name in names.items() if str(name).strip()}
    content, unread, used = coco.Coco(images=[]), Unread(), set()
    for image in images:
        name = image.relative_to(root).as_posix()
        content.images.append(coco.Picture(id=name, file_name=name))
        if (file := _labels_of(image)) is None:
            content.unlabelled.add(name)
            continue
        used.add(file)
        for number, line in enumerate(file.read_text("utf-8-sig", errors="replace").splitlines(), start=1):
            try:
                if line.strip():
                    content.annotations.append(_annotation(line, name, number, names, "kpt_shape" in description))
            except ValueError as error:
                content.incomplete.add(name)
                unread.add(f"{file.name} line {number}", str(error))
    unread.report(root, is_anything_read=bool(content.annotations))
    _warn_of_strays(root, used)
    if not names:
        log.warning("%s names no classes, so they go by their numbers. Put a classes.txt there, one a line.", root)
        last = max((int(str(each.category_id)) for each in content.annotations), default=0)
        names = {number: number for number in range(last + 1)}
    content.categories += [coco.Category.named(number, name, root) for number, name in sorted(names.items())]
    return content


def _annotation(line: str, image: str, number: int, names: dict[int, object], is_pose: bool) -> coco.Annotation:
    """Read a class with a box's centre and size or an outline's points, and perhaps a model's score after them."""
    try:
        label, *values = map(float, line.split())
    except ValueError:
        raise ValueError("the line is not numbers with decimal points") from None
    values = values[:4] if is_pose else values
    score = values.pop() if len(values) % 2 else None
    if len(values) < 4 or not all(map(math.isfinite, [label, *values, score or 0])):
        raise ValueError("the line is neither a box nor an outline")
    if not all(-SLACK <= value <= 1 + SLACK for value in values):
        raise ValueError("the coordinates are not shares of the image, from 0 to 1")
    if not label.is_integer() or (int(label) not in names if names else not 0 <= label < 10_000):
        raise ValueError(f"there is no class {label:g}")
    found = coco.AnnotationInShares(id=number, image_id=image, category_id=int(label), score=score)
    if len(values) > 4:
        found.segmentation = [values]
    else:
        x, y, width, height = values
        found.bbox = [x - width / 2, y - height / 2, width, height]
    return found


def _labels_of(image: Path) -> Path | None:
    """Return an image's file of labels, which Darknet keeps beside it."""
    files = label_file(image), image.with_suffix(".txt")
    return next((file for file in files if file.name not in CLASS_LISTS and file.is_file()), None)


def _has_numbers(file: Path) -> bool:
    return not any(word[:1].isalpha() for word in file.read_text("utf-8-sig", errors="replace").split())


def _warn_of_strays(root: Path, used: set[Path]) -> None:
    strays = Unread()
    for folder in sorted({file.parent for file in used if "labels" in file.parent.parts}):
        for file in sorted(set(folder.glob("[!.]*.txt")) - used):
            if file.name not in CLASS_LISTS:
                strays.add(file.name, "no image goes with the file")
    strays.report(root, is_anything_read=True)


def _descriptions_in(folder: Path) -> list[Path]:
    """Return the folder's YAML files, with data.yaml first."""
    found = (path for suffix in SUFFIXES for path in folder.glob(f"[!.]*{suffix}"))
    return sorted(found, key=lambda path: (path.stem != "data", path))


def _description(path: Path) -> dict[str, Any]:
    """Read a YAML file with every value as text, since a class may be called `no` or `010`."""
    try:
        content = yaml.load(read_text(path), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise SufficeError(f"{path} is not YAML: {' '.join(str(error).split())}.") from error
    return content if isinstance(content, dict) else {}


def _listed(entry: object) -> list[str]:
    return [str(each).replace("\\", "/") for each in (entry if isinstance(entry, list) else [entry]) if each]


def _images_at(entry: str, here: Path, base: str) -> Iterator[Path]:
    """Yield the images in a folder or a list that a data.yaml names."""
    place = _place(entry, here, here / base.replace("\\", "/"))
    if place and place.is_dir():
        yield from image_files(place)
    elif place:
        lines = [line.strip().replace("\\", "/") for line in read_text(place).splitlines() if line.strip()]
        yield from (_place(line, here, place.parent) or here / Path(line).name for line in lines)


def _place(entry: str, here: Path, base: Path) -> Path | None:
    """Return what exists at a path. Those of a data.yaml are often another machine's, so its own folder comes first."""
    parts = [part for part in Path(entry).parts if part not in ("/", "..")]
    endings = [here.joinpath(*parts[start:]) for start in range(len(parts))]
    places = [*endings[:1], base / entry, *endings[1:]]
    return next((Path(normpath(place)) for place in places if place.exists()), None)
