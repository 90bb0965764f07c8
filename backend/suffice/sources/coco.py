"""The parts of a COCO file that Suffice reads."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from pydantic import (
    BaseModel,
    FiniteFloat,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
)

from suffice.domain.submissions import MarkedObject
from suffice.errors import ImageError, InputProblem, SufficeError
from suffice.imaging.images import Mask
from suffice.imaging.limits import require_pixels
from suffice.imaging.patches import Patch
from suffice.imaging.shapes import Box, Contour, bounding_box, fill
from suffice.sources import runs
from suffice.sources.unread import Unread


class Runs(BaseModel):
    """A mask as run lengths, plain or packed into text. The size is the height and the width."""

    size: tuple[int, int]
    counts: list[int] | str


class Annotation(BaseModel):
    """One entry of the file's `annotations`."""

    id: int | str | None = None
    image_id: int | str
    category_id: int | str | None = None
    bbox: list[FiniteFloat] | None = None
    segmentation: list[list[FiniteFloat]] | Runs | None = None
    iscrowd: bool | None = False
    score: FiniteFloat | None = None  # of a model's prediction
    # Suffice's own export adds the rest, which docs/export.md describes.
    chosen: bool = True
    support: int | None = None
    tool: str | None = None
    confidence: float | None = None
    drawn_box: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] | None = None
    guessed_class: bool = False

    @field_validator("segmentation", mode="wrap")
    @classmethod
    def _as_rings(cls, value: object, parse: ValidatorFunctionWrapHandler) -> object:
        """Take an outline as tools also write it: as one flat ring, as pairs, or as anything empty for none."""
        if isinstance(value, list) and value:
            is_one_ring = all(not isinstance(each, list) or len(each) == 2 for each in value)
            value = [_flat(ring) for ring in ([value] if is_one_ring else value)]
        try:
            return parse(value or None)
        except ValidationError:
            return None  # `parse` reports it

    @field_validator("score", "chosen", "support", "tool", "confidence", "drawn_box", "guessed_class", mode="wrap")
    @classmethod
    def _or_default(cls, value: object, parse: ValidatorFunctionWrapHandler, field: ValidationInfo) -> object:
        """Ignore a key of the same name that another program uses for something else."""
        try:
            return parse(value)
        except ValidationError:
            return cls.model_fields[str(field.field_name)].default

    @property
    def has_mask(self) -> bool:
        return bool(self.segmentation)

    @property
    def box(self) -> Box | None:
        """Return its box, or else the one around its mask, in the units of its file."""
        if self.bbox is not None and len(self.bbox) == 4:
            x, y, across, down = self.bbox
            return Box(x, y, x + across, y + down)
        if isinstance(self.segmentation, Runs):
            with suppress(ImageError):
                require_pixels(*self.segmentation.size)
                return bounding_box(mask) if (mask := self.mask(*self.segmentation.size)).any() else None
        elif rings := [ring for ring in self.segmentation or [] if len(ring) >= 6]:
            across_all, down_all = (np.concatenate([ring[axis::2] for ring in rings]) for axis in (0, 1))
            return Box(across_all.min().item(), down_all.min().item(), across_all.max().item(), down_all.max().item())
        return None

    def units(self, height: int, width: int) -> tuple[int, int]:
        """Return how many pixels across and down a unit of its coordinates is, in an image of that size."""
        return 1, 1

    def mask(self, height: int, width: int) -> Mask:
        """Decode its polygons or run lengths."""
        shape = self.segmentation
        if not isinstance(shape, Runs):
            pairs = (list(zip(ring[::2], ring[1::2], strict=False)) for ring in shape or [] if len(ring) >= 6)
            rings = [np.multiply(ring, self.units(height, width)) for ring in pairs]
            return fill(Contour(rings), height, width) if rings else np.zeros((height, width), bool)
        counts = runs.unpack(shape.counts) if isinstance(shape.counts, str) else shape.counts
        if shape.size != (height, width) or sum(counts) != height * width or min(counts) < 0:
            raise ImageError("A mask's run lengths do not add up to the image.")
        return np.ascontiguousarray((np.arange(len(counts)) % 2 == 1).repeat(counts).reshape(width, height).T)

    def marked(self, label: str | None, height: int, width: int) -> MarkedObject | None:
        """Return the object in its mask or else in its box, or None if it encloses no pixel."""
        if self.has_mask and (patch := Patch.of(self.mask(height, width))).area:
            return MarkedObject(patch, label)
        box = self.box
        return MarkedObject.in_box(box.scaled(*self.units(height, width)), (height, width), label) if box else None


class AnnotationInShares(Annotation):
    """An annotation whose coordinates are shares of its image's size, as YOLO's are."""

    def units(self, height: int, width: int) -> tuple[int, int]:
        return width, height


class Picture(BaseModel):
    """One entry of the file's `images`."""

    id: int | str
    file_name: str
    height: int | None = None
    width: int | None = None
    annotators: Any = None  # in Suffice's own export, the number of people who answered

    def require_size(self, height: int, width: int) -> None:
        """Refuse an image of another size than its annotations are for."""
        if (self.height or height, self.width or width) != (height, width):
            raise ImageError(f"It is {width} x {height}, but its masks are for {self.width} x {self.height}.")

    @property
    def name(self) -> PurePosixPath:
        """Return the file's name as a path, also if Windows wrote it."""
        return PurePosixPath(self.file_name.replace("\\", "/"))


class Category(BaseModel):
    """One entry of the file's `categories`."""

    id: int | str
    name: str
    supercategory: Any = None

    @classmethod
    def named(cls, key: int | str, name: object, source: Path) -> "Category":
        """Return a class of another format's, or refuse its name."""
        try:
            return cls.model_validate({"id": key, "name": name})
        except ValidationError as error:
            raise SufficeError(f"{source}, class {key}: {InputProblem.first_in(error).reason}.") from error

    @field_validator("name", mode="before")
    @classmethod
    def _tidy(cls, name: object) -> str:
        tidy = " ".join(str(name).split()) if isinstance(name, str | int) else ""
        if not tidy or min(tidy) < " ":
            raise ValueError("a class needs a name, without control characters")
        return tidy


class Coco(BaseModel):
    """A whole data set, in the form of a COCO file."""

    images: list[Picture]
    annotations: list[Annotation] = []
    categories: list[Category] = []
    # The ids, as text, of the images that nobody has labelled, and of those that have a label which cannot be read.
    unlabelled: set[str] = set()
    incomplete: set[str] = set()

    @property
    def classes(self) -> list[str]:
        """Return the classes' names, without an unused one that only stands above others, as Roboflow's first does."""
        used = {str(annotation.category_id) for annotation in self.annotations}
        parents = [each.supercategory for each in self.categories if each.supercategory != each.name]
        return list(
            dict.fromkeys(each.name for each in self.categories if str(each.id) in used or each.name not in parents)
        )

    def is_finished(self, picture: Picture) -> bool:
        """Tell whether all of an image's objects are known."""
        return str(picture.id) not in self.unlabelled and str(picture.id) not in self.incomplete

    @cached_property
    def class_names(self) -> dict[str, str]:
        """Return each category's name, by its id as text."""
        return {str(category.id): category.name for category in self.categories}

    def annotations_by_image(self) -> defaultdict[str, list[Annotation]]:
        """Return the annotations by their image's id as text."""
        found = defaultdict(list)
        for annotation in self.annotations:
            found[str(annotation.image_id)].append(annotation)
        return found


class _File(BaseModel):
    """A COCO file whose annotations are yet to be checked."""

    images: list[Picture]
    annotations: list[Any] | None = None
    categories: list[Category] = []


def parse(written: Any, path: Path) -> Coco:
    """Check a file's JSON content. An annotation that cannot be read is reported, and costs only itself."""
    try:
        file = _File.model_validate(written)
    except ValidationError as error:
        problem = InputProblem.first_in(error)
        place = ".".join(problem.path[:3]) or "the top level"
        raise SufficeError(f"{path} is not a COCO file. At {place}: {problem.reason}.") from error
    content, entries = Coco(images=file.images, categories=file.categories), file.annotations or []
    pictures, unread = {str(picture.id) for picture in content.images}, Unread()
    if len(pictures) < len(content.images):
        raise SufficeError(f"{path}: two images have the same id, so their objects cannot be told apart.")
    for index, entry in enumerate(entries):
        try:
            content.annotations.append(annotation := _annotation(entry, index, pictures, content.class_names))
            if entry.get("segmentation") and not annotation.has_mask:
                unread.add(f"annotations.{index}", "its segmentation is no outline, and only its box counts")
        except ValueError as error:
            unread.add(f"annotations.{index}", str(error))
            content.incomplete.add(str(entry.get("image_id") if isinstance(entry, dict) else None))
    unread.report(path, is_anything_read=bool(content.annotations))
    if not entries:
        content.unlabelled = pictures
    return content


def _annotation(entry: object, index: int, pictures: Collection[str], classes: Collection[str]) -> Annotation:
    """Return one annotation, or raise a `ValueError` that says what is wrong with it."""
    try:
        annotation = Annotation.model_validate(entry)
    except ValidationError as error:
        problem = InputProblem.first_in(error)
        raise ValueError(f"its {next(iter(problem.path), 'form')} is wrong: {problem.reason}") from error
    if str(annotation.image_id) not in pictures:
        raise ValueError(f"there is no image with the id {annotation.image_id}")
    if classes and annotation.category_id is not None and str(annotation.category_id) not in classes:
        raise ValueError(f"there is no category with the id {annotation.category_id}")
    if not (annotation.iscrowd or annotation.has_mask or annotation.box):
        raise ValueError("bbox must be [x, y, width, height]")
    if annotation.id is None:
        annotation.id = index
    return annotation


def _flat(ring: object) -> object:
    """Return a ring of pairs as x, y, x, y and so on."""
    if not isinstance(ring, list):
        return ring
    return [value for point in ring for value in (point if isinstance(point, list) else [point])]


def folders(file: Path) -> list[Path]:
    """Return the folders in which Label Studio, CVAT and COCO itself put the images of such a file."""
    here = file.resolve().parent
    subset = file.stem.partition("_")[2]  # the "train" of instances_train.json
    return [here, here / "images", here.parent / "images" / subset, here.parent / "images", here.parent / subset]
