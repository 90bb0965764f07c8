"""What the core knows of annotation servers: a few records, and the protocol that a plugin implements.

The protocol states intent. How a server expresses order and redundancy is the plugin's affair.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from suffice.images import Image, Mask
from suffice.probes import Probe
from suffice.progress import Track
from suffice.schemas import stored
from suffice.settings import Settings
from suffice.shapes import Box

if TYPE_CHECKING:
    from flask import Blueprint

    from suffice.archives import Annotated, Archive
    from suffice.imports import Importer

Tool = Literal["box", "contour", "polygon"]
TOOLS: tuple[Tool, ...] = ("box", "contour", "polygon")  # quickest first


@stored("ambiguity", "grades", "boxed")
@dataclass(frozen=True)
class Outlook:
    """A forecast before a quality threshold is applied to it."""

    ambiguity: float
    grades: list[list[float]]  # for each object, that of a box and of a contour
    boxed: bool  # whether the objects' boxes were known


@dataclass(frozen=True)
class Forecast:
    """What to expect of an image that nobody has touched."""

    ambiguity: float
    p_box: float
    p_contour: float
    iou_box: float | None = None  # expected
    iou_contour: float | None = None

    @property
    def chances(self) -> tuple[float, float, float]:
        """Each tool's chance of sufficing. A polygon is taken as exact."""
        return self.p_box, self.p_contour, 1.0

    @property
    def tool(self) -> Tool:
        """Jain & Grauman's cascade: the quickest tool that is likely to suffice."""
        return next(tool for tool, chance in zip(TOOLS, self.chances, strict=True) if chance >= 0.5)


@stored("annotator", "tools", "seconds", "skipped", "confidences", "id", "is_postponed")
@dataclass(frozen=True)
class Answer:
    """One person's work on one task."""

    annotator: str
    tools: tuple[Tool, ...]  # one for each object drawn
    seconds: float | None  # None where the server kept no time
    skipped: bool = False
    confidences: tuple[float | None, ...] = ()  # beside `tools`; None where no engine made the mask
    id: str = ""
    is_postponed: bool = False  # a skip, after which the same person gets the task again


@stored("region", "label", "confidence", "drawn_with", "tool")
@dataclass(frozen=True)
class Doubt:
    """A mask that is to be drawn again."""

    region: str
    label: str | None
    confidence: float
    drawn_with: Tool
    tool: Tool  # the stronger one


@stored("corrects", "doubts", "id", "answers")
@dataclass(frozen=True)
class FollowUp:
    """A correction of one answer, and no opinion: it shows that answer, and supersedes its doubtful masks."""

    corrects: str  # the answer's id
    doubts: tuple[Doubt, ...]
    id: str = field(default="", compare=False)  # empty until the server has it
    answers: tuple[Answer, ...] = field(default=(), compare=False)  # whose tools are those of the new masks

    @property
    def is_done(self) -> bool:
        return any(not each.skipped for each in self.answers)


@dataclass(frozen=True)
class InHand:
    """What people may be drawing right now: so many answers, or else a follow-up."""

    tool: Tool
    answers: int
    follow_up: FollowUp | None = None


@dataclass(frozen=True)
class Task:
    id: str
    name: str  # for people; unique in its source
    image: str  # where the source keeps it
    answers: tuple[Answer, ...] = ()
    boxes: tuple[Box, ...] = ()  # that still lack a good mask, in shares of the image's width and height
    proposed: tuple[float, ...] | None = None  # if it was pre-labeled, the confidence of each mask
    proposed_regions: frozenset[str] = frozenset()  # the ids of those masks
    follow_ups: tuple[FollowUp, ...] = ()  # oldest first
    revision: str = ""  # changes with any of its answers, or of its follow-ups'
    in_hand: InHand | None = None  # None where the server cannot tell
    begun: int = 0  # people who have saved or postponed work on it, and not submitted that
    begun_follow_ups: tuple[FollowUp, ...] = ()
    lacking: str = ""  # stands for the masks that `append_masks` would write; empty if there are none

    @property
    def work(self) -> list[Answer]:
        """Everything that took someone's time."""
        return [*self.answers, *(answer for each in self.follow_ups for answer in each.answers)]

    @property
    def answered(self) -> int:
        """How many different people have answered. A correction stands in for an answer that has been deleted."""
        people = {answer.annotator for answer in self.answers if not answer.skipped}
        return len(people) or int(self.is_corrected)

    @property
    def is_corrected(self) -> bool:
        return any(each.is_done for each in self.follow_ups)


@dataclass(frozen=True)
class Drawing:
    """The objects that one person drew on an image; at least one."""

    objects: list[Mask]
    exact: bool  # outlined by hand: no box, rough contour or engine's mask

    @property
    def mask(self) -> Mask:
        return reduce(or_, self.objects)


@dataclass(frozen=True)
class Judgment:
    """One person's answer to whether everyone would pick the same object."""

    image: str
    judge: str
    same_object: bool


@dataclass(frozen=True)
class Assignment:
    """A task's place in a plan. A task that wants no more `annotators` than have answered is not served."""

    task: Task
    forecast: Forecast | None  # None when the image cannot be read
    rank: int  # from 1
    tool: Tool
    annotators: int
    seconds: float  # spent and planned, over all annotators
    settled: bool = False  # pre-labeled, with no doubtful mask
    follow_up: FollowUp | None = None  # served at this rank; any other follow-up of the task is withheld
    may_grow: bool = False  # more annotators are foreseen, so even the first is shown no proposal

    @property
    def is_open(self) -> bool:
        return self.annotators > self.task.answered


@dataclass(frozen=True)
class Preview:
    """What connecting would do, in sentences for the admin."""

    changes: list[str]
    conflict: str | None  # needs the admin's consent


class Project(Protocol):
    key: str  # identifies the project in the store
    title: str

    def tasks(self) -> list[Task]:
        """A follow-up is a part of its task. Called again, it reads only what has changed."""

    def read_image(self, task: Task) -> bytes: ...

    def annotated(self, task: Task) -> "Annotated | None":
        """The answers to one of `tasks()`, as its follow-ups have corrected them."""

    def append_masks(self, task: Task, settings: Settings) -> int:
        """Give a mask to each prompt in the task that was drawn for Suffice and has none. Counts the writes.

        Ground truth is never written to, and earlier work only if the settings ask for that.
        """

    def follow_classes(self) -> int:
        """Give Suffice's tools the classes that the team has added or renamed since `connect`. Counts the writes."""

    def people(self) -> dict[str, str]:
        """The name of each annotator."""

    def link(self, task: str) -> str:
        """Where a person can see the task or follow-up that has that id."""

    def judgments(self) -> list[Judgment]:
        """Oldest first, from a project that `Server.start_judging` made."""

    def preview_connection(self, settings: Settings) -> Preview: ...

    def connect(self, settings: Settings) -> None:
        """Add Suffice to the project. Repeating it changes nothing."""

    def disconnect(self, track: Track) -> list[str]:
        """Put back what Suffice changed, and say what was done and what stays."""

    def preview(self, assignments: Sequence[Assignment], settings: Settings) -> list[str]:
        """What `apply` would create on the server, in sentences for the admin."""

    def apply(self, assignments: Sequence[Assignment], settings: Settings, track: Track, again: bool = False) -> int:
        """Make the server hand out work as assigned, and confirm that it will. Counts the writes.

        What frees budget is written first, so that an interruption leaves no more open than either plan.
        If it will be called `again` as answers arrive, work that is not needed yet may wait.
        """

    def require_ours(self) -> None:
        """Refuse a project that is not connected, or whose queue was written from another store."""

    def probes(self, settings: Settings) -> dict[str, Probe]:
        """For `suffice doctor`, by name."""

    def tidy(self) -> int:
        """Remove what earlier plans left behind, which may hold annotators up. Counts the writes."""

    def archive(self) -> "Archive": ...

    def importer(self, settings: Settings) -> "Importer": ...


class Server(Protocol):
    """Registered under `suffice.servers`, and built with a `Workspace`."""

    is_configured: bool  # whether its address is set

    def probe_token(self) -> str:
        """Says whose it is, or raises."""

    def connected(self) -> list[str]:
        """The identifiers of its projects that the store knows."""

    def project(self, identifier: str) -> Project: ...

    def start_judging(self, title: str, images: Iterable[tuple[str, Image]]) -> str:
        """Make a project in which five people judge each named image. Returns its identifier."""

    def archive(self, path: Path, config: Path | None) -> "Archive":
        """In a file that the server exported, for a project with that labeling config."""

    def importer(self, config: Path | None, settings: Settings) -> "Importer":
        """For a project that has that labeling config, or for one that is yet to be made."""

    def blueprint(self) -> "Blueprint | None":
        """The routes that this server calls on the backend, if any."""
