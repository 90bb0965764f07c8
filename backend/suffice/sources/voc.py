"""A Pascal VOC data set, with one XML file an image, read into COCO's records."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from suffice.errors import ImageError
from suffice.imaging.images import Mask, opened, read_file
from suffice.sources import coco
from suffice.sources.folder import image_files
from suffice.sources.names import NameIndex
from suffice.sources.unread import Unread

MASKS = "SegmentationObject"  # the folder of PNGs in which each pixel has its object's number, from 1
NOT_PHOTOGRAPHS = {MASKS, "SegmentationClass"}


class PaintedObject(coco.Annotation):
    """An object whose mask is in its image's PNG of objects."""

    file: Path

    @property
    def has_mask(self) -> bool:
        return True

    def mask(self, height: int, width: int) -> Mask:
        with opened(read_file(self.file)) as picture:
            numbers = np.asarray(picture)
        if numbers.shape != (height, width):
            raise ImageError(f"has a mask, {self.file.name}, that is not a palette image of its own size")
        return np.asarray(numbers == self.id)


def root_of(file: Path) -> Path:
    """Return the folder of the set to which an XML file belongs."""
    folder = file.absolute().parent
    return folder.parent if folder.name.lower() in ("annotations", "labels", "xml", "xmls") else folder


def read(root: Path, only: Path | None = None, images: Path | None = None) -> coco.Coco | None:
    """Read the set in a folder, or `only` one of its files. Return None if there is no XML file of VOC's."""
    files = [only] if only else sorted(root.rglob("[!.]*.[xX][mM][lL]"))
    if not files:
        return None
    folder = images or root
    names = [path.relative_to(folder).as_posix() for path in image_files(folder)]
    names = [name for name in names if NOT_PHOTOGRAPHS.isdisjoint(name.split("/"))]
    by_stem = NameIndex((name.rpartition(".")[0], name) for name in names)
    content, unread = coco.Coco(images=[]), Unread()
    pictures: dict[str, coco.Picture] = {}
    broken = []
    for file in files:
        namesakes = by_stem.best([_without_kind(file.absolute().relative_to(root.absolute()))])
        try:
            tree = ElementTree.parse(file).getroot()
        except (ParseError, DefusedXmlException, ValueError):
            broken.append(file)
            continue
        if tree is None or tree.tag != "annotation":
            continue
        # The name inside is often stale, since files are renamed in pairs.
        name = namesakes[0] if len(namesakes) == 1 else (tree.findtext("filename") or "").strip() or file.stem
        if name in pictures:
            unread.add(file.name, "another file is for the same image")
            continue
        height, width = (_length(tree.findtext(f"size/{side}")) for side in ("height", "width"))
        pictures[name] = coco.Picture(id=name, file_name=name, height=height, width=width)
        _add_objects(content, tree.findall("object"), name, file, unread)
    if not pictures:
        return None
    for file in broken:
        unread.add(file.name, "the file is not XML")
    unread.report(root, is_anything_read=bool(content.annotations))
    named = NameIndex((name, name) for name in names)
    claimed = {found for name in pictures for found in named.best([name])}
    content.unlabelled |= set() if only else set(names) - claimed
    content.images += [
        *pictures.values(),
        *(coco.Picture(id=name, file_name=name) for name in sorted(content.unlabelled)),
    ]
    labels = sorted({str(annotation.category_id) for annotation in content.annotations})
    content.categories += [coco.Category.named(label, label, root) for label in labels]
    return content


def _add_objects(content: coco.Coco, objects: Sequence[Element], image: str, file: Path, unread: Unread) -> None:
    painted = file.parent.parent / MASKS / f"{file.stem}.png"
    for number, found in enumerate(objects, start=1):
        try:
            x0, y0, x1, y1 = (float(found.findtext(f"bndbox/{side}", "")) for side in ("xmin", "ymin", "xmax", "ymax"))
            corners = [float(value.text or "") for value in found.iterfind("polygon/*")]
            label = coco.Category(id=number, name=found.findtext("name", "")).name
            # Pixels count from 1, and both ends belong to the box.
            box = [min(x0, x1) - 1, min(y0, y1) - 1, abs(x1 - x0) + 1, abs(y1 - y0) + 1]
            fields = {"id": number, "image_id": image, "category_id": label, "bbox": box, "segmentation": corners}
            kind, more = (PaintedObject, {"file": painted}) if painted.is_file() else (coco.Annotation, {})
            content.annotations.append(kind.model_validate(fields | more))
        except ValueError:
            content.incomplete.add(image)
            unread.add(f"{file.name} object {number}", "it lacks a name, or a box of four numbers")


def _without_kind(file: Path) -> str:
    """Return an XML file's path as that of its image may end: without its suffix, or a folder for annotations."""
    return "/".join(part for part in file.with_suffix("").parts if part.lower() != "annotations")


def _length(text: str | None) -> int | None:
    """Return a side of the image. Some tools write 0, or nothing."""
    whole = (text or "").strip().partition(".")[0]
    return (int(whole) or None) if whole.isdecimal() else None
