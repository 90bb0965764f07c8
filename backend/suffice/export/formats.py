"""Writing COCO, PNG and YOLO data sets. Each writer takes a stream of images, and keeps none of them."""

import colorsys
import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile

import numpy as np
import PIL.Image

from suffice.consensus.verdict import ConsensusObject
from suffice.domain.submissions import Region
from suffice.export.naming import ClassNumbers
from suffice.imaging.outline import outline
from suffice.runtime.files import writing
from suffice.sources import runs
from suffice.sources.table import format_row

PARTS = {  # of each format's folder
    "coco": ("annotations.json",),
    "png": ("masks", "instances", "others", "objects.csv"),
    "yolo": ("labels", "others", "objects.csv", "data.yaml"),
}
HUES = (colorsys.hsv_to_rgb(number * 0.618 % 1, 0.7, 255) for number in range(255))
PALETTE = [0, 0, 0, *(round(channel) for colour in HUES for channel in colour)]


@dataclass(frozen=True)
class ExportedImage:
    """One image of an export, with the objects that are written for it."""

    task: str
    file: PurePosixPath
    size: tuple[int, int]  # height and width
    people: int
    objects: Sequence[ConsensusObject]  # the chosen first

    @property
    def chosen(self) -> list[ConsensusObject]:
        return [found for found in self.objects if found.is_chosen]

    @property
    def others(self) -> Sequence[ConsensusObject]:
        return self.objects[len(self.chosen) :]


def write_coco(entries: Iterable[ExportedImage], classes: ClassNumbers, path: Path) -> None:
    """Write a COCO file. The list of images waits in a temporary file until the annotations are written."""
    count = 0
    with writing(path) as file, TemporaryFile() as images:
        file.write(b'{"info": {"description": "Exported by Suffice"}, "licenses": [], "annotations": [')
        for number, entry in enumerate(entries, start=1):
            height, width = entry.size
            image = {"id": number, "file_name": str(entry.file), "height": height, "width": width}
            images.write(_element(image | {"task": entry.task, "annotators": entry.people}, number))
            for found in entry.objects:
                count += 1
                file.write(_element({"id": count, "image_id": number, **_annotation(found, entry, classes)}, count))
        file.write(b'\n], "images": [')
        images.seek(0)
        shutil.copyfileobj(images, file)
        categories = [{"id": number, "name": name} for number, name in enumerate(classes.names, start=1)]
        file.write(f'\n], "categories": {json.dumps(categories)}}}\n'.encode())


def write_png(entries: Iterable[ExportedImage], classes: ClassNumbers, folder: Path) -> None:
    """Write a PNG of classes and one of instances for each image. Where objects overlap, the smaller lies on top."""
    for entry in _listed(entries, classes, folder):
        by_class, by_object = np.zeros((2, *entry.size), np.uint16)
        for number, found in sorted(enumerate(entry.chosen, start=1), key=lambda pair: -pair[1].region.patch.area):
            patch = found.region.patch
            place = patch.place_in((0, 0, *entry.size))
            by_class[place][patch.mask] = classes.number(found.region.label)
            by_object[place][patch.mask] = number
        _save(by_class, _place(folder / "masks" / entry.file, ".png"))
        _save(by_object, _place(folder / "instances" / entry.file, ".png"))
        for number, found in enumerate(entry.others, start=len(entry.chosen) + 1):
            alone = found.region.patch.whole(*entry.size) * np.uint16(classes.number(found.region.label))
            _save(alone, _place(folder / "others" / entry.file, f".{number}.png"))


def write_yolo(entries: Iterable[ExportedImage], classes: ClassNumbers, folder: Path) -> None:
    """Write a text file of polygons for each image, and data.yaml."""
    for entry in _listed(entries, classes, folder):
        lines = [_polygon(found, entry, classes) for found in entry.objects]
        _place(folder / "labels" / entry.file, ".txt").write_text("".join(lines[: len(entry.chosen)]))
        if entry.others:
            _place(folder / "others" / entry.file, ".txt").write_text("".join(lines[len(entry.chosen) :]))
    names = (f"  {index}: {json.dumps(name, ensure_ascii=False)}\n" for index, name in enumerate(classes.names))
    (folder / "data.yaml").write_text(f"train: images\nval: images\nnames:\n{''.join(names)}", "utf-8")


def _element(content: dict[str, object], number: int) -> bytes:
    """Return an element of a JSON list, with a comma before it unless its `number` is 1."""
    separator = "\n" if number == 1 else ",\n"
    return f"{separator}{json.dumps(content)}".encode()


def _annotation(found: ConsensusObject, entry: ExportedImage, classes: ClassNumbers) -> dict[str, object]:
    patch = found.region.patch
    return {
        "category_id": classes.number(found.region.label),
        "segmentation": {"size": entry.size, "counts": runs.pack(runs.lengths(patch, *entry.size))},
        "bbox": [patch.left, patch.top, *patch.mask.shape[::-1]],
        "area": patch.area,
        "iscrowd": 0,
        **_provenance(found),
        **_unseen(found.region),
    }


def _unseen(region: Region) -> dict[str, object]:
    """Return the keys that say which part of an object no person has seen, if any."""
    keys: dict[str, object] = {"guessed_class": True} if region.has_guessed_class else {}
    if box := region.drawn_box:
        keys["drawn_box"] = [round(side, 1) for side in (box.x0, box.y0, box.x1 - box.x0, box.y1 - box.y0)]
    return keys


def _provenance(found: ConsensusObject) -> dict[str, object]:
    origin = {"support": found.support, "tool": found.region.tool, "confidence": found.region.confidence}
    return {"chosen": found.is_chosen, "interpretation": found.interpretation, **origin}


def _listed(entries: Iterable[ExportedImage], classes: ClassNumbers, folder: Path) -> Iterator[ExportedImage]:
    """Yield the entries, and list their objects in objects.csv on the way."""
    with (folder / "objects.csv").open("w", encoding="utf-8", newline="") as table:
        table.write("image,task,annotators,object,class,chosen,interpretation,support,tool,confidence\n")
        for entry in entries:
            for number, found in enumerate(entry.objects, start=1):
                known = str(entry.file), entry.task, entry.people, number, classes.name(found.region.label)
                table.write(format_row([*known, *_provenance(found).values()]))
            yield entry


def _place(file: Path, suffix: str) -> Path:
    """Return the path with that suffix, after making its folder."""
    file.parent.mkdir(parents=True, exist_ok=True)
    return file.with_suffix(suffix)


def _save(numbers: np.ndarray, path: Path) -> None:
    """Write numbers as a PNG. It has a palette, so that people can see it, unless the numbers need 16 bits."""
    picture = PIL.Image.fromarray(numbers if numbers.max() > 255 else numbers.astype(np.uint8))
    if picture.mode == "L":
        picture.putpalette(PALETTE)
    picture.save(path)


def _polygon(found: ConsensusObject, entry: ExportedImage, classes: ClassNumbers) -> str:
    """Return an object's line in a YOLO file: its class, and its outline in shares of the image's size."""
    patch = found.region.patch
    height, width = entry.size
    points = (np.add(outline(patch.mask), (patch.left, patch.top)) / (width, height)).clip(0, 1)
    return f"{classes.number(found.region.label) - 1} {' '.join(f'{share:.6f}' for share in points.ravel())}\n"
