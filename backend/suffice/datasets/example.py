"""One labelled image, whatever it was read from."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from suffice.datasets import opinions
from suffice.domain.submissions import Drawing, MarkedObject
from suffice.forecast.foreground import Prompts, simulate_prompts
from suffice.imaging.images import Image, Mask
from suffice.imaging.shapes import iou
from suffice.settings import Kind

HELD_OUT = 5  # without a split.csv, one group in this many is for testing
MOST_OBJECTS = 32  # of an image that count as truths, since each takes a mask of the image's size


@dataclass(frozen=True)
class Truth:
    """One object's exact mask."""

    mask: Mask
    scored: Mask  # the pixels that count; a set may leave out those along the outline

    def iou(self, mask: Mask) -> float:
        return iou(mask & self.scored, self.mask)


@dataclass(frozen=True)
class Marks:
    """What people drew on an image."""

    truths: list[Truth] = field(default_factory=list)
    drawings: list[Drawing] = field(default_factory=list)  # independent choices of the main object
    votes: np.ndarray | None = None  # each pixel's share of the people, where the drawings were not kept


@dataclass(frozen=True, eq=False)
class Example:
    """One image of a data set. Its pixels and its marks are read only when they are asked for."""

    dataset: str
    id: str
    read_image: Callable[[], Image]
    read_marks: Callable[[int, int], Marks]  # given the image's height and width
    has_mask: bool
    has_drawings: bool = False
    related: str | None = None  # names its group, if other images resemble it
    split: str | None = None  # as split.csv gives it
    stored_prompts: Prompts | None = None
    margin: float | None = None  # of a simulated contour, in pixels, where it is not to follow the object's size
    labelled: bool | None = None  # ambiguous, as labels.csv has it
    judged: bool | None = None  # ambiguous, by a majority of judges
    # Reads every object, if people have finished the image. It gives None if it turns out that nobody has.
    read_objects: Callable[[int, int], list[MarkedObject] | None] | None = None
    classes: tuple[str | None, ...] = ()  # one for each object, where they are known without reading the masks
    files: tuple[str, ...] = ()  # what its image may be called in a file of detections
    kind: Kind | None = None  # of its project

    @property
    def name(self) -> str:
        return f"{self.dataset}/{self.id}"

    @property
    def group(self) -> str:
        """Return the name of the image's group, which stays on one side of every split."""
        return f"{self.dataset}/{self.related or self.id}"

    @property
    def is_test(self) -> bool:
        return self.split == "test" if self.split else zlib.crc32(self.group.encode()) % HELD_OUT == 0

    @property
    def has_opinions(self) -> bool:
        return self.has_drawings or self.labelled is not None or self.judged is not None

    def is_on(self, side: str) -> bool:
        """Tell whether the image is scored with "tune", "test" or "all". A set without a split.csv is scored whole."""
        return side == "all" or not self.split or side == self.split

    def load(self) -> tuple[Image, Marks]:
        image = self.read_image()
        return image, self.read_marks(*image.shape[:2])

    def is_ambiguous(self, marks: Marks) -> bool | None:
        """Tell whether the image is ambiguous, by the most direct evidence that there is. Without any, return None."""
        if self.labelled is not None:
            return self.labelled
        if self.judged is not None:
            return self.judged
        return opinions.drawn_ambiguous(marks.drawings)

    def prompts(self, truth: Truth) -> Prompts:
        return self.stored_prompts or simulate_prompts(truth.mask, self.margin)
