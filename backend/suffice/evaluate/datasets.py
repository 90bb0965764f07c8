"""Labelled images on disk. docs/training.md gives the layout."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image

from suffice.errors import ImageError, SufficeError
from suffice.forecast.saliency import simulate_prompts
from suffice.images import Image, Mask, load_image
from suffice.shapes import Box, Contour, Prompt, iou
from suffice.sources.folder import image_files
from suffice.sources.table import Row, read_table

NOT_SCORED = 128
HELD_OUT = 5  # without a split.csv, one group in this many is for testing


@dataclass(frozen=True)
class Truth:
    mask: Mask
    scored: Mask

    def iou(self, mask: Mask) -> float:
        return iou(mask & self.scored, self.mask)


@dataclass(frozen=True)
class Example:
    dataset: str
    group: str  # related images, which stay on one side of every split
    split: str | None  # as split.csv gives it
    image_path: Path
    mask_path: Path | None
    stored_prompts: tuple[Box, Contour] | None
    ambiguous: bool | None

    @property
    def is_test(self) -> bool:
        return self.split == "test" if self.split else zlib.crc32(self.group.encode()) % HELD_OUT == 0

    def load(self) -> tuple[Image, Truth | None]:
        image = load_image(self.image_path)
        if self.mask_path is None:
            return image, None
        try:
            with PIL.Image.open(self.mask_path) as picture:
                values = np.array(picture.convert("RGB")).max(axis=2)
        except OSError as error:
            raise ImageError(f"{self.mask_path}: cannot be decoded ({error})") from error
        if values.shape != image.shape[:2]:
            raise ImageError(f"{self.mask_path}: is not the size of its image")
        # A mask whose only mark is 128 comes from a palette, and means the object by it.
        scored = (values != NOT_SCORED) | (values.max() == NOT_SCORED)
        return image, Truth((values > 0) & scored, scored) if values.any() else None

    def prompts(self, truth: Truth) -> dict[str, Prompt]:
        """By tool."""
        box, contour = self.stored_prompts or simulate_prompts(truth.mask)
        return {"box": box, "contour": contour}


def read_examples(folders: Sequence[Path]) -> list[Example]:
    """Each folder is a data set, or holds several."""
    examples = []
    for folder in folders:
        sets = [folder] if (folder / "images").is_dir() else sorted(p.parent for p in folder.glob("*/images"))
        if not sets:
            raise SufficeError(f"{folder} holds no data set: a folder with images/, and masks/ or labels.csv.")
        examples += [example for each in sets for example in _read_set(each)]
    return examples


def _read_set(folder: Path) -> list[Example]:
    splits, groups = _rows(folder / "split.csv", "split"), _rows(folder / "groups.csv", "group")
    labels, prompts = _rows(folder / "labels.csv", "ambiguous"), _prompts(folder / "prompts.jsonl")
    masks = _by_id(folder / "masks")
    examples = []
    for key, path in _by_id(folder / "images").items():
        group = groups[key].text("group") if key in groups else key
        split = _split(splits[key]) if key in splits else None
        ambiguous = labels[key].number("ambiguous", 0, 1) >= 0.5 if key in labels else None
        if key in masks or ambiguous is not None:
            name = folder.resolve().name
            examples.append(Example(name, f"{name}/{group}", split, path, masks.get(key), prompts.get(key), ambiguous))
    return examples


def _by_id(folder: Path) -> dict[str, Path]:
    return {path.relative_to(folder).with_suffix("").as_posix(): path for path in image_files(folder)}


def _rows(path: Path, column: str) -> dict[str, Row]:
    return {row.text("id"): row for row in read_table(path, ("id", column))} if path.exists() else {}


def _split(row: Row) -> str:
    split = row.text("split").lower()
    if split not in ("tune", "test"):
        raise SufficeError(f"{row.place}: split is {split!r}. Write tune or test.")
    return split


def _prompts(path: Path) -> dict[str, tuple[Box, Contour]]:
    prompts = {}
    for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else [], start=1):
        try:
            if line.strip():
                entry = json.loads(line)
                prompts[str(entry["id"])] = Box(*entry["box"]), Contour(entry["contours"])
        except (ValueError, KeyError, TypeError) as error:
            raise SufficeError(f"{path}, line {number}: expected id, box and contours ({error}).") from error
    return prompts
