"""Writing COCO, PNG and YOLO data sets. Each writer takes a stream of images, and keeps none of them."""

import colorsys
import json
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile

import numpy as np
import PIL.Image
from scipy import ndimage

from suffice.consensus.verdict import ConsensusObject
from suffice.domain.submissions import Region
from suffice.export.naming import ClassNumbers
from suffice.export.splitting import SIDES
from suffice.imaging.outline import outline
from suffice.imaging.patches import Patch
from suffice.runtime.files import writing
from suffice.sources import runs
from suffice.sources.table import format_row

PARTS = {  # of each format's folder. COCO's follow from its files
    "png": ("masks", "instances", "others", "objects.csv"),
    "yolo": ("labels", "others", "objects.csv", "data.yaml"),
}
SIDE_OF_FOLDER = {"train": "train", "val": "val", "valid": "val", "test": "test"}
UNSPLIT = "train: images\n", "val: images\n"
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
    side: str = ""  # of a split

    @property
    def path(self) -> PurePosixPath:
        """Return its place within each of the export's folders."""
        return self.side / self.file

    @property
    def chosen(self) -> list[ConsensusObject]:
        return [found for found in self.objects if found.is_chosen]

    @property
    def others(self) -> Sequence[ConsensusObject]:
        return self.objects[len(self.chosen) :]


def write_coco(
    entries: Iterable[ExportedImage], classes: ClassNumbers, paths: Mapping[str, Path], has_polygons: bool
) -> None:
    """Write a COCO file for each side. A list of images waits in a temporary file until the annotations are written."""
    with ExitStack() as stack:
        files = {side: stack.enter_context(writing(path)) for side, path in paths.items()}
        images = {side: stack.enter_context(TemporaryFile()) for side in paths}
        image_counts, counts = Counter[str](), Counter[str]()
        for file in files.values():
            file.write(b'{"info": {"description": "Exported by Suffice"}, "licenses": [], "annotations": [')
        for entry in entries:
            side, (height, width) = entry.side, entry.size
            image_counts[side] += 1
            number = image_counts[side]
            image = {"id": number, "file_name": str(entry.file), "height": height, "width": width}
            images[side].write(_element(image | {"task": entry.task, "annotators": entry.people}, number))
            for found in entry.objects:
                counts[side] += 1
                annotation = _annotation(found, entry, classes, has_polygons)
                files[side].write(_element({"id": counts[side], "image_id": number, **annotation}, counts[side]))
        categories = [{"id": number, "name": name} for number, name in enumerate(classes.names, start=1)]
        for side, file in files.items():
            file.write(b'\n], "images": [')
            images[side].seek(0)
            shutil.copyfileobj(images[side], file)
            file.write(f'\n], "categories": {json.dumps(categories)}}}\n'.encode())


def coco_paths(output: Path, is_one_file: bool, sides: Sequence[str]) -> dict[str, Path]:
    """Return the COCO file of each side. Without a split, there is one side, which has no name."""
    if not sides:
        return {"": output if is_one_file else output / "annotations.json"}
    if is_one_file:
        return {side: output.with_stem(f"{output.stem}_{side}") for side in sides}
    return {side: output / "annotations" / f"instances_{side}.json" for side in sides}


def write_png(entries: Iterable[ExportedImage], classes: ClassNumbers, folder: Path) -> None:
    """Write a PNG of classes and one of instances for each image. Where objects overlap, the smaller lies on top."""
    for entry in _listed(entries, classes, folder):
        by_class, by_object = np.zeros((2, *entry.size), np.uint16)
        for number, found in sorted(enumerate(entry.chosen, start=1), key=lambda pair: -pair[1].region.patch.area):
            patch = found.region.patch
            place = patch.place_in((0, 0, *entry.size))
            by_class[place][patch.mask] = classes.number(found.region.label)
            by_object[place][patch.mask] = number
        _save(by_class, _place(folder / "masks" / entry.path, ".png"))
        _save(by_object, _place(folder / "instances" / entry.path, ".png"))
        for number, found in enumerate(entry.others, start=len(entry.chosen) + 1):
            alone = found.region.patch.whole(*entry.size) * np.uint16(classes.number(found.region.label))
            _save(alone, _place(folder / "others" / entry.path, f".{number}.png"))


def write_yolo(entries: Iterable[ExportedImage], classes: ClassNumbers, folder: Path) -> bool:
    """Write a text file of polygons for each image, and data.yaml. Tell whether that has images for validation alone.

    It has if every image is in a folder that is named after a side, by a split or as the source had them.
    """
    folders = set()
    for entry in _listed(entries, classes, folder):
        folders.add(entry.path.parts[0] if entry.path.parent.name else "")
        lines = [_polygon(found, entry, classes) for found in entry.objects]
        _place(folder / "labels" / entry.path, ".txt").write_text("".join(lines[: len(entry.chosen)]))
        if entry.others:
            _place(folder / "others" / entry.path, ".txt").write_text("".join(lines[len(entry.chosen) :]))
    names = (f"  {index}: {json.dumps(name, ensure_ascii=False)}\n" for index, name in enumerate(classes.names))
    sides = {SIDE_OF_FOLDER.get(name): f"images/{name}" for name in sorted(folders)}
    is_split = {"train", "val"} <= sides.keys() and None not in sides and len(sides) == len(folders)
    places = [f"{side}: {sides[side]}\n" for side in SIDES if side in sides] if is_split else UNSPLIT
    (folder / "data.yaml").write_text("".join([*places, "names:\n", *names]), "utf-8")
    return is_split


def _element(content: dict[str, object], number: int) -> bytes:
    """Return an element of a JSON list, with a comma before it unless its `number` is 1."""
    separator = "\n" if number == 1 else ",\n"
    return f"{separator}{json.dumps(content)}".encode()


def _annotation(
    found: ConsensusObject, entry: ExportedImage, classes: ClassNumbers, has_polygons: bool
) -> dict[str, object]:
    patch = found.region.patch
    return {
        "category_id": classes.number(found.region.label),
        "segmentation": _rings(patch) if has_polygons else _runs(patch, entry.size),
        "bbox": [patch.left, patch.top, *patch.mask.shape[::-1]],
        "area": patch.area,
        "iscrowd": 0,
        **_provenance(found),
        **_unseen(found.region),
    }


def _runs(patch: Patch, size: tuple[int, int]) -> dict[str, object]:
    return {"size": size, "counts": runs.pack(runs.lengths(patch, *size))}


def _rings(patch: Patch) -> list[list[float]]:
    """Return a polygon for each piece. COCO unites them, so a hole hangs on its piece by a seam."""
    pieces, _ = ndimage.label(patch.mask, np.ones((3, 3)))
    rings = []
    for number, (rows, columns) in enumerate(ndimage.find_objects(pieces), start=1):
        corner = patch.left + columns.start, patch.top + rows.start
        rings.append(np.add(outline(pieces[rows, columns] == number), corner).round(2).ravel().tolist())
    return rings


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
                known = str(entry.path), entry.task, entry.people, number, classes.name(found.region.label)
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
