"""A project as CVAT holds it: frames in jobs. A sheet is one frame in one job, and so one person's turn at an image."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

from suffice.tools import Tool
from suffice_cvat.format import advice, objects
from suffice_cvat.format.shapes import SavedShape

COPY = re.compile(r"suffice-(?P<wave>\d+)-\d+-of-(?P<image>\d+-\d+)(?:-fixes-(?P<corrects>job\d+-\d+))?_(?P<name>.*)")


@dataclass(frozen=True)
class Frame:
    """An image of the team's, or a wave's copy of one. A copy's file name says what it is."""

    task: int
    number: int
    name: str
    size: tuple[int, int]  # height and width
    image: str  # the original's task and number
    is_deleted: bool = False
    wave: int = 0
    corrects: str | None = None  # a sheet's id

    @classmethod
    def of(cls, task: int, number: int, name: str, size: tuple[int, int], first: int, is_deleted: bool) -> "Frame":
        """`first` is the number of the task's first frame with that name, since honeypots repeat."""
        if not (copy := COPY.fullmatch(name)):
            return cls(task, number, name, size, f"{task}-{first}", is_deleted)
        return cls(task, number, copy["name"], size, copy["image"], is_deleted, int(copy["wave"]), copy["corrects"])

    def name_of_copy(self, wave: int, place: int, corrects: str | None, suffix: str) -> str:
        stem = re.sub(r"[^\w-]", "_", PurePosixPath(self.name).stem, flags=re.ASCII)[:80]
        return f"suffice-{wave}-{place:04}-of-{self.image}{f'-fixes-{corrects}' * bool(corrects)}_{stem}{suffix}"


@dataclass(frozen=True)
class CvatJob:
    id: int
    task: int
    type: str
    assignee: str | None
    author: str  # to whom its work is credited
    is_new: bool
    is_finished: bool
    has_replicas: bool
    created: str
    updated: str

    @property
    def is_for_truth(self) -> bool:
        """Whether it is a ground truth job, or the one into which replicas are merged."""
        return self.has_replicas or self.type == "ground_truth"


@dataclass(frozen=True, eq=False)
class JobFrame:
    job: CvatJob
    frame: Frame
    shapes: Sequence[SavedShape] = ()
    advice: dict[str, str] = field(default_factory=dict)
    tag: int | None = None  # the id of the advice

    @property
    def id(self) -> str:
        return f"job{self.job.id}-{self.frame.number}"

    @cached_property
    def objects(self) -> list[SavedShape]:
        return objects.standing(self.shapes)

    @cached_property
    def has_work(self) -> bool:
        """A hand's, and not only a model's or a merge's."""
        return any(each.saved["source"] not in ("auto", "consensus") or each.note != each.made for each in self.shapes)

    @property
    def tool(self) -> Tool | None:
        """That which it asks for. In its own jobs, the team draws as it always has."""
        if self.job.is_for_truth:
            return None
        return advice.tool_in(self.advice) if self.frame.wave else "polygon"

    @property
    def is_truth(self) -> bool:
        """In a ground truth job, or in a merge that someone has gone over."""
        return self.has_work and self.job.is_for_truth

    @property
    def is_answer(self) -> bool:
        if self.frame.is_deleted:
            return False
        if self.job.is_finished:
            return self.has_work or self.tool is not None
        return self.has_work and not self.frame.wave  # a team may never complete its own jobs

    @property
    def is_skipped(self) -> bool:
        return self.frame.is_deleted and self.tool is not None and self.job.assignee is not None

    @property
    def is_waiting(self) -> bool:
        """Whether someone is expected to answer it."""
        if self.job.is_finished or self.frame.is_deleted or self.is_answer:
            return False
        is_taken = self.job.assignee is not None or bool(self.frame.wave and not self.job.is_new)
        return self.has_work or (is_taken and self.tool is not None)
