"""Finished work as masks, as a plugin hands it over for exports, training and checking."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import Protocol

from suffice.imaging.images import Mask
from suffice.imaging.patches import Patch
from suffice.imaging.shapes import Prompt, fill
from suffice.tools import Tool


class Sketch(Protocol):
    """A box or rough outline that lacks its mask. Its `repr` stands for it in the store."""

    @property
    def id(self) -> str: ...

    @property
    def labels(self) -> tuple[str, ...]: ...

    def prompt(self, height: int, width: int) -> Prompt | None: ...


@dataclass(frozen=True)
class Drawing:
    """The objects that one person drew on an image; at least one."""

    objects: list[Mask]
    exact: bool  # outlined by hand: no box, rough contour or engine's mask

    @property
    def mask(self) -> Mask:
        return reduce(or_, self.objects)


@dataclass(frozen=True)
class Region:
    """One object in one answer. It is never empty."""

    patch: Patch
    label: str | None = None
    tool: Tool = "polygon"
    confidence: float | None = None  # the engine's, unless a hand drew or changed the mask
    origin: tuple[str, str] = "", ""  # the id of its answer, and its own there


@dataclass(frozen=True)
class Submission:
    """One person's final answer."""

    regions: Sequence[Region]
    sketches: Sequence[Sketch] = ()  # bare boxes and rings
    is_ground_truth: bool = False
    is_human: bool = True  # otherwise a pre-label that nobody checked
    annotator: str = ""
    warnings: Sequence[str] = ()  # sentences on what a person drew, and is missing here or not as they meant it

    def drawing(self, height: int, width: int) -> Drawing | None:
        """For training, in which a bare prompt is filled."""
        filled = (fill(prompt, height, width) for each in self.sketches if (prompt := each.prompt(height, width)))
        masks = [region.patch.whole(height, width) for region in self.regions] + [m for m in filled if m.any()]
        is_exact = not self.sketches and {region.tool for region in self.regions} == {"polygon"}
        return Drawing(masks, is_exact) if masks and self.is_human else None


@dataclass(frozen=True)
class AnnotatedTask:
    """A task that has at least one answer."""

    id: str
    files: tuple[str, ...]  # what its image may be called, as relative paths; the plainest first
    size: tuple[int, int] | None  # height and width, where the answers tell
    read_image: Callable[[], bytes]
    read_submissions: Callable[[int, int], list[Submission]]  # given the size
    follow_ups: Mapping[str, bool] = field(default_factory=dict)  # whether each has an answer, by its id
    usual_class: str | None = None  # that which the editor shows for a prompt that has none


@dataclass(frozen=True)
class Survey:
    tasks: int
    classes: list[str]
    renamed: Mapping[str, str] = field(default_factory=dict)  # the present name of a class, by an earlier one


@dataclass(frozen=True)
class Judgment:
    """One person's answer to whether everyone would pick the same object."""

    image: str
    judge: str
    same_object: bool
