"""Data sets as folders."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from suffice.datasets import opinions
from suffice.datasets.example import Example, Marks, Truth
from suffice.domain.submissions import Drawing, MarkedObject
from suffice.errors import ImageError, SufficeError
from suffice.forecast.foreground import Prompts
from suffice.imaging.images import load_image, opened, read_file
from suffice.imaging.patches import Patch
from suffice.imaging.shapes import Box, Contour, fill, main_pieces
from suffice.sources.folder import image_files
from suffice.sources.table import CsvTable, read_table

NOT_SCORED = 128
MARKS = "masks", "votes", "annotators"  # folders whose pictures are not photographs
TABLES = "labels.csv", "boxes.csv", "judgments.csv", "split.csv"
CORNERS = "x0", "y0", "x1", "y1"
FARTHEST = 1e6  # pixels
SPLITS = "tune", "test"

T = TypeVar("T")


@dataclass(frozen=True)
class _Files:
    """Where one image's marks are."""

    mask: Path | None
    votes: Path | None
    outlines: list[Path]  # one for each person
    boxes: Iterable[list[Box]]  # a list for each person

    def read_objects(self, height: int, width: int) -> list[MarkedObject]:
        """Return the object in the mask, which has no class."""
        truths = _truths(self.mask, (height, width)) if self.mask else []
        return [MarkedObject(Patch.of(truth.mask), label=None) for truth in truths if truth.mask.any()]

    def read(self, height: int, width: int) -> Marks:
        size = height, width
        outlines = [truth for path in self.outlines for truth in _truths(path, size)]
        drawings = [Drawing(main_pieces(outline.mask), exact=True) for outline in outlines]
        drawings += [Drawing([fill(box, *size) for box in boxes], exact=False) for boxes in self.boxes]
        votes = _values(self.votes, size) / np.float32(255) if self.votes else None
        return Marks(_truths(self.mask, size) if self.mask else [], drawings, votes)


def read(folder: Path) -> list[Example]:
    """Read a folder that is a data set, or that holds several, or that else holds bare images."""
    sets = [folder] if (folder / "images").is_dir() else sorted(path.parent for path in folder.glob("*/images"))
    return [example for root in sets for example in _read_set(root, root / "images")] or _read_set(folder, folder)


def has_marks(folder: Path) -> bool:
    """Tell whether a folder, or one within it, has any of the files by which this format labels images."""
    return any(any(folder.glob(f"{depth}{name}")) for depth in ("", "*/") for name in (*MARKS, *TABLES))


def images_by_id(folder: Path) -> dict[str, Path]:
    """Return a folder's images by id. An image's id is its path within the folder, without the suffix."""
    found: dict[str, Path] = {}
    for path in image_files(folder):
        if (first := found.setdefault(path.relative_to(folder).with_suffix("").as_posix(), path)) != path:
            raise SufficeError(f"{first} and {path} would have the same id. Rename or remove one.")
    return found


def _read_set(folder: Path, images: Path) -> list[Example]:
    """Read one data set, whose photographs are in `images`."""
    splits = _column(folder / "split.csv", "split", _parse_splits)
    labels = _column(folder / "labels.csv", "ambiguous", _parse_labels)
    groups = _column(folder / "groups.csv", "group", CsvTable.texts)
    prompts = _prompts(folder / "prompts.jsonl")
    masks = images_by_id(folder / "masks")
    votes = images_by_id(folder / "votes")
    boxes = _boxes(folder / "boxes.csv")
    judgments = folder / "judgments.csv"
    judged = opinions.judged_ambiguous(opinions.read_judgments(judgments) if judgments.exists() else [])
    files = {key: path for key, path in images_by_id(images).items() if path.relative_to(folder).parts[0] not in MARKS}
    tables: dict[str, Collection[str]] = {
        "split": splits,
        "groups": groups,
        "labels": labels,
        "boxes": boxes,
        "judgments": judged,
    }
    for name, table in tables.items():
        if table and files.keys().isdisjoint(table):
            raise SufficeError(f"{folder / name}.csv names none of the images. An id is a file's name without suffix.")
    examples = []
    for key, path in files.items():
        outlines = image_files(folder / "annotators" / key)
        boxed = boxes.get(key, {})
        marks = _Files(masks.get(key), votes.get(key), outlines, boxed.values())
        examples.append(
            Example(
                folder.resolve().name,
                key,
                partial(load_image, path),
                marks.read,
                has_mask=key in masks,
                has_drawings=len(outlines) + len(boxed) > 1,
                related=groups.get(key),
                split=splits.get(key),
                stored_prompts=prompts.get(key),
                labelled=labels.get(key),
                judged=judged.get(key),
                read_objects=marks.read_objects if key in masks else None,
                files=(path.relative_to(images).as_posix(),),
            )
        )
    return examples


def _values(path: Path, size: tuple[int, int]) -> np.ndarray:
    """Read a picture of that size, and return each pixel's brightest channel."""
    try:
        with opened(read_file(path)) as picture:
            values: np.ndarray = np.array(picture.convert("RGB")).max(axis=2)
    except ImageError as error:
        raise ImageError(f"{path}: {error}") from error
    if values.shape != size:
        raise ImageError(f"{path}: is not the size of its image")
    return values


def _truths(path: Path, size: tuple[int, int]) -> list[Truth]:
    """Read a mask, and return its one object, or none if it is empty."""
    values = _values(path, size)
    # A mask whose only mark is 128 comes from a palette, and means the object by it.
    scored = (values != NOT_SCORED) | (values.max() == NOT_SCORED)
    return [Truth((values > 0) & scored, scored)] if values.any() else []


def _column(path: Path, column: str, parse: Callable[[CsvTable, str], Iterable[T]]) -> dict[str, T]:
    """Return one column of a CSV by the images' ids, or nothing if there is no such file."""
    if not path.exists():
        return {}
    table = read_table(path, ("id", column))
    return dict(zip(table.texts("id"), parse(table, column), strict=True))


def _parse_splits(table: CsvTable, column: str) -> list[str]:
    return [SPLITS[index] for index in table.choices(column, SPLITS)]


def _parse_labels(table: CsvTable, column: str) -> list[bool]:
    return [bool(share >= 0.5) for share in table.numbers(column, 0, 1)]


def _boxes(path: Path) -> dict[str, dict[str, list[Box]]]:
    """Return the boxes of a CSV, by image and then by person."""
    boxes: dict[str, dict[str, list[Box]]] = defaultdict(lambda: defaultdict(list))
    if path.exists():
        table = read_table(path, ("id", "annotator", *CORNERS))
        drawn = map(Box, *(table.numbers(corner, -FARTHEST, FARTHEST).tolist() for corner in CORNERS))
        for image, person, box in zip(table.texts("id"), table.texts("annotator"), drawn, strict=True):
            boxes[image][person].append(box)
    return boxes


def _prompts(path: Path) -> dict[str, Prompts]:
    """Return the prompts that a set brings for its images, by id."""
    prompts = {}
    for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else [], start=1):
        try:
            if line.strip():
                entry = json.loads(line)
                prompts[str(entry["id"])] = Prompts(Box(*entry["box"]), Contour(entry["contours"]))
        except (ValueError, KeyError, TypeError) as error:
            raise SufficeError(f"{path}, line {number}: expected id, box and contours ({error}).") from error
    return prompts
