"""The parts of a COCO file that Suffice reads."""

from collections import defaultdict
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
from suffice.imaging.patches import Patch
from suffice.imaging.shapes import Box, Contour, fill
from suffice.runtime.files import is_within
from suffice.sources import runs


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
    segmentation: list[list[float]] | Runs | None = None
    iscrowd: bool | None = False
    score: FiniteFloat | None = None  # of a model's prediction
    # Suffice's own export adds the rest, which docs/export.md describes.
    chosen: bool = True
    support: int | None = None
    tool: str | None = None
    confidence: float | None = None
    drawn_box: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] | None = None
    guessed_class: bool = False

    @field_validator("score", "chosen", "support", "tool", "confidence", "drawn_box", "guessed_class", mode="wrap")
    @classmethod
    def _or_default(cls, value: object, parse: ValidatorFunctionWrapHandler, field: ValidationInfo) -> object:
        """Ignore a key of the same name that another program uses for something else."""
        try:
            return parse(value)
        except ValidationError:
            return cls.model_fields[str(field.field_name)].default

    def mask(self, height: int, width: int) -> Mask:
        """Decode its polygons or run lengths."""
        shape = self.segmentation
        if not isinstance(shape, Runs):
            rings = [list(zip(ring[::2], ring[1::2], strict=False)) for ring in shape or [] if len(ring) >= 6]
            return fill(Contour(rings), height, width) if rings else np.zeros((height, width), bool)
        counts = runs.unpack(shape.counts) if isinstance(shape.counts, str) else shape.counts
        if shape.size != (height, width) or sum(counts) != height * width or min(counts) < 0:
            raise ImageError("A mask's run lengths do not add up to the image.")
        return np.ascontiguousarray((np.arange(len(counts)) % 2 == 1).repeat(counts).reshape(width, height).T)

    def marked(self, label: str | None, height: int, width: int) -> MarkedObject | None:
        """Return the object in its mask or else in its box, or None if it encloses no pixel."""
        if self.segmentation and (patch := Patch.of(self.mask(height, width))).area:
            return MarkedObject(patch, label)
        if self.bbox is None or len(self.bbox) != 4:
            return None
        x, y, across, down = self.bbox
        return MarkedObject.in_box(Box(x, y, x + across, y + down), (height, width), label)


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

    @field_validator("name", mode="before")
    @classmethod
    def _tidy(cls, name: object) -> str:
        tidy = " ".join(str(name).split()) if isinstance(name, str | int) else ""
        if not tidy or min(tidy) < " ":
            raise ValueError("a class needs a name, without control characters")
        return tidy


class Coco(BaseModel):
    """A whole COCO file."""

    images: list[Picture]
    annotations: list[Annotation] = []
    categories: list[Category] = []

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


def parse(content: Any, path: Path) -> Coco:
    """Check a file's JSON content, and name the first thing that keeps it from being COCO."""
    try:
        return Coco.model_validate(content)
    except ValidationError as error:
        problem = InputProblem.first_in(error)
        place = ".".join(problem.path[:3]) or "the top level"
        raise SufficeError(f"{path} is not a COCO file. At {place}: {problem.reason}.") from error


def folders(file: Path) -> list[Path]:
    """Return the folders in which Label Studio, CVAT and COCO itself put the images of such a file."""
    here = file.resolve().parent
    subset = file.stem.partition("_")[2]  # the "train" of instances_train.json
    return [here, here / "images", here.parent / "images" / subset, here.parent / "images", here.parent / subset]


def locate(picture: Picture, folders: list[Path]) -> Path:
    """Return the first place within the folders that holds the picture, or else the first where it could have been."""
    candidates = [folder / name for name in (picture.name, picture.name.name) for folder in folders]
    places = [place for place in candidates if any(is_within(place, folder) for folder in folders)]
    if not places:
        raise SufficeError(f"{picture.file_name!r} is not the name of an image.")
    return next((place for place in places if place.is_file()), places[0])
