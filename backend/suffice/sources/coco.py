"""The parts of a COCO file that Suffice reads."""

from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import BaseModel, FiniteFloat, ValidationError, field_validator

from suffice.errors import InputProblem, SufficeError
from suffice.runtime.files import is_within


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


class Picture(BaseModel):
    """One entry of the file's `images`."""

    id: int | str
    file_name: str
    height: int | None = None
    width: int | None = None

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
