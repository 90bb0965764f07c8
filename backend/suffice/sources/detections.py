"""The objects that a team's own model has predicted, in a COCO file."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from suffice.domain.submissions import MarkedObject
from suffice.errors import SufficeError
from suffice.runtime.files import read_json
from suffice.segment.fingerprints import fingerprint
from suffice.sources import coco


class DetectionsFile:
    """Finds an image's predicted objects by the image's name."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise SufficeError(f"The detections {path} do not exist. Give a COCO file.")
        self.path = path
        self.version = fingerprint(path, published_sha256="")
        content = read_json(path)
        if isinstance(content, list):
            raise SufficeError(
                f"{path} is a list, which names no image and no class. Give a whole COCO file, with that list as "
                "its `annotations`."
            )
        self._content = coco.parse(content, path)
        self._annotations = self._content.annotations_by_image()
        self._by_name: dict[str, list[coco.Picture]] = defaultdict(list)
        for picture in self._content.images:
            for name in {str(picture.name), picture.name.name}:
                self._by_name[normalize("NFC", name)].append(picture)

    @property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(self._content.class_names.values()))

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
        for spelling in [*names, *(PurePosixPath(name).name for name in names)]:
            if len(pictures := self._by_name.get(normalize("NFC", spelling), [])) == 1:
                annotations = self._annotations[str(pictures[0].id)]
                return partial(_objects, pictures[0], annotations, self._content.class_names)
        return None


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
