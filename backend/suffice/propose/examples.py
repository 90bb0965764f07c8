"""Choosing the finished images to learn from, and laying each one's objects over its canvas."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest

import numpy as np

from suffice.domain.proposals import MOST_IMAGES
from suffice.domain.submissions import FinishedImage, MarkedObject
from suffice.errors import ImageError
from suffice.imaging.images import Image
from suffice.imaging.masks import scale_mask
from suffice.imaging.patches import Patch
from suffice.propose.encoder import TILE, canvas_of
from suffice.runtime.progress import Track
from suffice.settings import Kind

log = logging.getLogger(__name__)

MOST_TILES = 200  # which bounds the time and the memory, however large the images
SURVEYED = 24  # images, whose objects decide the zoom
SMALL = 10.5  # pixels across on the canvas, which three objects in four should exceed
MOST_ZOOM = 4


@dataclass(frozen=True, eq=False)
class CanvasExample:
    """A finished image on its canvas."""

    source: FinishedImage
    digest: str  # of the image's pixels
    canvas: Image
    objects: list[MarkedObject]  # in the canvas's pixels

    @property
    def tiles(self) -> int:
        return self.canvas[..., 0].size // TILE**2


def in_order_of_use(images: Sequence[FinishedImage]) -> list[FinishedImage]:
    """Order the images so that any first part has its share of each class and of empty images, the newest first.

    `images` are oldest first.

    >>> images = [FinishedImage(name, None, None, tuple(name[:-1])) for name in ["b1", "a2", "3", "a4", "a5"]]
    >>> [image.name for image in in_order_of_use(images)]
    ['a5', '3', 'b1', 'a4', 'a2']
    """
    by_class: dict[str | None, list[int]] = defaultdict(list)
    for place in reversed(range(len(images))):
        for label in dict.fromkeys(images[place].classes or [None]):
            by_class[label].append(place)
    turns = chain.from_iterable(zip_longest(*by_class.values()))
    return [images[place] for place in dict.fromkeys(turns) if place is not None]


def zoom_for(images: Sequence[FinishedImage], kind: Kind) -> int:
    """Return the tiles along an image's longer side at which its small objects can still be seen."""
    shares = [
        np.sqrt(marked.patch.mask.size) / max(image.shape)
        for _, image, objects in islice(_readable(images, kind, warns=False), SURVEYED)
        for marked in objects
    ]
    return int(np.clip(np.ceil(SMALL / TILE / np.quantile(shares, 0.25)), 1, MOST_ZOOM)) if shares else 1


def on_canvases(images: Sequence[FinishedImage], kind: Kind, zoom: int, track: Track) -> list[CanvasExample]:
    """Return as many of the first images as the limits allow. One that cannot be read is reported and left out."""
    examples, tiles = [], 0
    for source, image, objects in _readable(track(images, "Reading examples", min(len(images), MOST_IMAGES)), kind):
        canvas = canvas_of(image, zoom)
        scaled = [replace(marked, patch=_on_canvas(marked.patch, image, canvas)) for marked in objects]
        examples.append(CanvasExample(source, digest_of(image), canvas, scaled))
        tiles += examples[-1].tiles
        if len(examples) == MOST_IMAGES or tiles >= MOST_TILES:
            break
    return examples


def digest_of(image: Image) -> str:
    return hashlib.sha256(image.tobytes()).hexdigest()[:16]


def _readable(
    images: Iterable[FinishedImage], kind: Kind, warns: bool = True
) -> Iterator[tuple[FinishedImage, Image, list[MarkedObject]]]:
    for source in images:
        try:
            image = source.read_image()
            objects = source.read_objects(*image.shape[:2])
        except ImageError as error:
            if warns:
                log.warning("Nothing is learned from %s: %s", source.name, error)
            continue
        if objects is not None:
            yield source, image, as_kind(objects, kind)


def as_kind(objects: list[MarkedObject], kind: Kind) -> list[MarkedObject]:
    """Return the objects as that kind of project counts them: in `foreground`, as one of the largest one's class."""
    if kind == "instances" or len(objects) < 2:
        return objects
    largest = max(objects, key=lambda marked: marked.patch.area)
    return [replace(largest, patch=Patch.union([marked.patch for marked in objects]))]


def _on_canvas(patch: Patch, image: Image, canvas: Image) -> Patch:
    (height, width), (image_height, image_width) = canvas.shape[:2], image.shape[:2]
    box = patch.box.scaled(width / image_width, height / image_height)
    place = Patch.filling(replace(box, x0=min(box.x0, width - 1), y0=min(box.y0, height - 1)))
    return Patch.of(scale_mask(patch.mask, *place.mask.shape), place.top, place.left)
