"""Finished work as masks, as a plugin hands it over for exports, training and checking."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import Protocol

from suffice.imaging.images import Mask
from suffice.imaging.patches import Patch
from suffice.imaging.shapes import Prompt, fill
from suffice.tools import POLYGON, TOOLS, Tool


class Sketch(Protocol):
    """A box or rough outline that is saved without a mask, in the units of its source.

    Its `repr` stands for it in the store, so that must not change.
    """

    @property
    def id(self) -> str:
        """Return what identifies it within its task."""

    @property
    def labels(self) -> tuple[str, ...]:
        """Return the classes that it was given, if any."""

    def prompt(self, height: int, width: int) -> Prompt | None:
        """Return it in pixels, for an image of that size, or None if it makes no prompt."""


@dataclass(frozen=True)
class Drawing:
    """The objects that one person drew on an image; at least one."""

    objects: list[Mask]
    exact: bool  # outlined by hand: no box, rough contour or engine's mask

    @property
    def mask(self) -> Mask:
        """Return all the objects as one mask."""
        return reduce(or_, self.objects)


@dataclass(frozen=True)
class Region:
    """One object in one answer. It is never empty."""

    patch: Patch
    label: str | None = None
    tool: Tool = POLYGON.name
    confidence: float | None = None  # the engine's, unless a hand drew or changed the mask
    origin: tuple[str, str] = "", ""  # the id of its answer, and its own there


@dataclass(frozen=True)
class Submission:
    """One person's final answer to a task, as masks."""

    regions: Sequence[Region]
    sketches: Sequence[Sketch] = ()  # the boxes and rough outlines that have no mask
    is_ground_truth: bool = False
    is_human: bool = True  # otherwise a pre-label that nobody checked
    annotator: str = ""
    warnings: Sequence[str] = ()  # sentences on what a person drew, and is missing here or not as they meant it

    def drawing(self, height: int, width: int) -> Drawing | None:
        """Return the answer as whole masks, for training. A sketch counts as the area that it encloses.

        The result is None if the answer has no object, or if no person made it.
        """
        masks = [region.patch.whole(height, width) for region in self.regions]
        for sketch in self.sketches:
            prompt = sketch.prompt(height, width)
            if prompt is not None and (enclosed := fill(prompt, height, width)).any():
                masks.append(enclosed)
        if not (masks and self.is_human):
            return None
        is_exact = not self.sketches and all(TOOLS[region.tool].is_exact for region in self.regions)
        return Drawing(masks, is_exact)


@dataclass(frozen=True)
class AnnotatedTask:
    """A task that has at least one answer. Its image and its masks are read only when they are asked for."""

    id: str
    files: tuple[str, ...]  # what its image may be called, as relative paths; the plainest first
    size: tuple[int, int] | None  # height and width, where the answers tell
    read_image: Callable[[], bytes]
    read_submissions: Callable[[int, int], list[Submission]]  # takes the height and width
    follow_ups: Mapping[str, bool] = field(default_factory=dict)  # whether each has an answer, by its id
    usual_class: str | None = None  # that which the editor shows for a prompt that has none


@dataclass(frozen=True)
class Survey:
    """What an archive holds, as far as that is known before its tasks are read."""

    tasks: int  # how many there are
    classes: list[str]
    renamed: Mapping[str, str] = field(default_factory=dict)  # the present name of a class, by an earlier one


@dataclass(frozen=True)
class Judgment:
    """One person's answer to whether everyone would pick the same object."""

    image: str
    judge: str
    same_object: bool
