"""Finished work as masks, as a plugin hands it over for exports, training and checking."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from operator import or_
from typing import Protocol

from suffice.domain.reviews import Review
from suffice.errors import PromptError
from suffice.imaging.images import Image, Mask, decode_image
from suffice.imaging.patches import Patch
from suffice.imaging.shapes import Box, Prompt, fill
from suffice.tools import BOX, POLYGON, TOOLS, Tool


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
    drawn_box: Box | None = None  # around the prompt, if the mask was made afterwards and so nobody has seen it
    has_guessed_class: bool = False  # if so, no person chose or saw its class
    chance: float | None = None  # that it had of being right, if a model proposed it and it was kept as it was
    author: str = ""  # of its outline, if that is not the answer's
    votes: float = 1  # for its class
    measured_iou: float | None = None  # to expect of such masks, where the project has measured that

    @property
    def is_exact(self) -> bool:
        """Tell whether it was outlined with an exact tool, so that it can show how good an engine is."""
        return TOOLS[self.tool].is_exact and self.confidence is None


@dataclass(frozen=True)
class MarkedObject:
    """One object on an image, as a person marked it or as a team's own model predicted it."""

    patch: Patch
    label: str | None
    is_box: bool = False  # if so, the patch only encloses the object
    score: float | None = None  # a model's own, on any scale that rises with its confidence

    @classmethod
    def in_box(
        cls, box: Box, size: tuple[int, int], label: str | None, score: float | None = None
    ) -> "MarkedObject | None":
        """Return the object in a box on an image of that height and width, or None if the box encloses no pixel."""
        patch = Patch.of(fill(box, *size))
        return cls(patch, label, is_box=True, score=score) if patch.area else None


@dataclass(frozen=True)
class Step:
    """One follow-up in the life of an answer."""

    author: str
    before: Sequence[Region]  # the answer until then
    review: Review | None = None  # what it asked for, if that was a review

    @property
    def is_review(self) -> bool:
        """Tell whether it is a review by someone whose review counts."""
        return self.review is not None and self.review.admits(self.author)


@dataclass(frozen=True)
class Submission:
    """One person's final answer to a task, as masks."""

    regions: Sequence[Region]
    sketches: Sequence[Sketch] = ()  # the boxes and rough outlines that have no mask
    is_ground_truth: bool = False
    is_human: bool = True  # otherwise a pre-label that nobody checked
    annotator: str = ""
    warnings: Sequence[str] = ()  # sentences on what a person drew, and is missing here or not as they meant it
    id: str = ""
    steps: Sequence[Step] = ()  # that led to it, oldest first
    doubt: float = 1  # how far it speaks against an object that it lacks
    unread: Sequence[str] = ()  # what each region is that it has and that gives no mask, such as "keypoint"

    @property
    def is_unreadable(self) -> bool:
        """Tell whether it has regions and none of them is read. It then does not say that its image is empty."""
        return bool(self.unread) and not (self.regions or self.sketches)

    def after(self, earlier: Sequence[tuple["Submission", str, Review | None]], size: tuple[int, int]) -> "Submission":
        """Return the answer with its history: its state before each follow-up, with that one's author and review."""
        if not earlier:
            return self
        states = [before.filled(*size).regions for before, *_ in earlier] + [self.regions]
        for number, (_, author, _) in enumerate(earlier):
            known = {region.origin: region for region in states[number]}
            states[number + 1] = [_credited(region, known.get(region.origin), author) for region in states[number + 1]]
        steps = [Step(author, states[number], review) for number, (_, author, review) in enumerate(earlier)]
        return replace(self, regions=states[-1], steps=steps)

    def filled(self, height: int, width: int) -> "Submission":
        """Return the submission with each prompt that is still bare as all that it encloses."""
        regions = list(self.regions)
        for sketch in self.sketches:
            try:
                prompt = sketch.prompt(height, width)
            except PromptError:
                continue
            if prompt and (patch := Patch.of(fill(prompt, height, width))).area:
                label = next(iter(sketch.labels), None)
                regions.append(Region(patch, label, BOX.name, confidence=0, drawn_box=patch.box))
        return replace(self, regions=regions, sketches=())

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


def _credited(region: Region, before: Region | None, author: str) -> Region:
    """Return the region with its author, which is the follow-up's if that has drawn or changed its outline."""
    if before and (before.patch.bounds, before.patch.area) == (region.patch.bounds, region.patch.area):
        return replace(region, author=before.author)
    return replace(region, author=author)


class SubmissionReader(Protocol):
    def __call__(self, height: int, width: int, /, left_out: Collection[str] = ()) -> list[Submission]:
        """Return the final answers with masks of that size, as if the people who are `left_out` had done nothing."""


@dataclass(frozen=True)
class AnnotatedTask:
    """A task that has at least one answer. Its image and its masks are read only when they are asked for."""

    id: str
    files: tuple[str, ...]  # what its image may be called, as relative paths; the plainest first
    size: tuple[int, int] | None  # height and width, where the answers tell
    read_image: Callable[[], bytes]
    read_submissions: SubmissionReader
    follow_ups: Mapping[str, bool] = field(default_factory=dict)  # whether each has an answer, by its id
    usual_class: str | None = None  # that which the editor shows for a prompt that has none
    has_one_look: bool = False  # if so, it is known to hold nothing to compare

    def without(self, people: Collection[str]) -> "AnnotatedTask":
        """Return the task without the work of those people."""
        return replace(self, read_submissions=partial(self.read_submissions, left_out=people)) if people else self

    def image(self) -> Image:
        return decode_image(self.read_image())


@dataclass(frozen=True)
class FinishedImage:
    """An image on which people have marked every object. Its pixels and objects are read only when asked for."""

    name: str
    read_image: Callable[[], Image]
    read_objects: Callable[[int, int], list[MarkedObject] | None]  # takes the size; None if no person has answered
    classes: tuple[str | None, ...] = ()  # one for each object, where they are known without reading the masks


@dataclass(frozen=True)
class Survey:
    """What an archive holds, as far as that is known before its tasks are read."""

    tasks: int  # how many there are
    classes: list[str]
    renamed: Mapping[str, str] = field(default_factory=dict)  # the present name of a class, by an earlier one
    is_numbered: bool = False  # whether the order of the classes is the source's own numbering, which is to stay


JUDGES = 5
JUDGES_QUESTION = "Asked to outline the one most prominent object here, would everyone pick the same one?"


@dataclass(frozen=True)
class Judgment:
    """One person's answer to whether everyone would pick the same object."""

    image: str
    judge: str
    same_object: bool
