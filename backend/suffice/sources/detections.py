"""The objects that a team's own model has predicted, in a data set of any format."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from suffice.domain.submissions import MarkedObject
from suffice.errors import SufficeError
from suffice.runtime.files import read_json
from suffice.segment.fingerprints import fingerprint, short_digest
from suffice.sources import coco, labelled, yolo
from suffice.sources.names import NameIndex, file_names


class DetectionsFile:
    """Finds an image's predicted objects by the image's name."""

    def __init__(self, path: Path, found: labelled.LabelledImages | None = None) -> None:
        """Read the set at `path`, unless it has been `found` already."""
        if not path.exists():
            raise SufficeError(f"The detections {path} do not exist. Give a COCO file.")
        if labelled.is_json_list(path):
            raise SufficeError(
                f"{path} is a list, which names no image and no class. Give a whole COCO file, with that list as "
                "its `annotations`."
            )
        found = found or labelled.read(path)
        if found is None and path.is_dir():
            raise SufficeError(f"{path} holds no labels. Give a COCO file, or the folder of a YOLO or VOC set.")
        self.path = path
        self._content = content = (found or labelled.of_coco(read_json(path), path)).content
        is_one_file = path.is_file() and path.suffix.lower() not in yolo.SUFFIXES
        self.version = fingerprint(path, "") if is_one_file else short_digest(repr(content.annotations).encode())
        self._annotations = content.annotations_by_image()
        covered = (each for each in content.images if is_one_file or str(each.id) not in content.unlabelled)
        self._by_name = NameIndex((name, picture) for picture in covered for name in file_names(picture.file_name))

    @property
    def classes(self) -> list[str]:
        return self._content.classes

    @property
    def is_whole(self) -> bool:
        """Tell whether every label could be read."""
        return not self._content.incomplete

    @property
    def images(self) -> int:
        return len(self._content.images)

    @property
    def has_crowds(self) -> bool:
        return any(annotation.iscrowd for annotation in self._content.annotations)

    def require_any(self, images: Iterable[Sequence[str]]) -> None:
        """Refuse a file that has none of those images, each of which is given by its names."""
        if not any(map(self.reader, images)):
            raise SufficeError(f"{self.path} names none of the images. Its `file_name`s must be theirs.")

    def reader(self, names: Sequence[str]) -> Callable[[int, int], list[MarkedObject]] | None:
        """Return a function that reads the objects of the image with one of those names, given its height and width.

        The result is None if the file lacks the image. A name without its folders will do if no other image has it.
        """
        if len(pictures := self._by_name.best(names)) != 1:
            return None
        return partial(_objects, pictures[0], self._annotations[str(pictures[0].id)], self._content.class_names)


def _objects(
    picture: coco.Picture, annotations: list[coco.Annotation], names: dict[str, str], height: int, width: int
) -> list[MarkedObject]:
    picture.require_size(height, width)
    found = []
    for annotation in annotations:
        label = names.get(str(annotation.category_id))
        if not annotation.iscrowd and (marked := annotation.marked(label, height, width)):
            found.append(replace(marked, score=annotation.score))
    return found
