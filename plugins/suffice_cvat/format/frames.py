"""A project as CVAT holds it: frames in jobs. A job frame is one frame in one job, or one person's turn at an image."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

from suffice.tools import POLYGON, Tool
from suffice_cvat.format import advice, objects
from suffice_cvat.format.shapes import SavedShape

NAME_OF_COPY = re.compile(
    r"suffice-(?P<wave>\d+)-\d+-of-(?P<image>\d+-\d+)(?:-fixes-(?P<corrects>job\d+-\d+))?_(?P<name>.*)"
)


@dataclass(frozen=True)
class Frame:
    """An image of the team's, or a wave's copy of one. A copy's file name says what it is."""

    task_id: int
    number: int
    name: str
    size: tuple[int, int]  # height and width
    image: str  # the original's task and number, which is the id of the core's task
    is_deleted: bool = False
    wave: int = 0  # 0 in the team's own tasks
    corrects: str | None = None  # in a follow-up: the id of the job frame that holds the answer

    @classmethod
    def of(
        cls, task_id: int, number: int, name: str, size: tuple[int, int], first_number: int, is_deleted: bool
    ) -> "Frame":
        """Make the frame that has that file name.

        `first_number` is that of the task's first frame with the same name, since honeypots repeat an image.
        """
        copy = NAME_OF_COPY.fullmatch(name)
        if not copy:
            return cls(task_id, number, name, size, f"{task_id}-{first_number}", is_deleted)
        return cls(task_id, number, copy["name"], size, copy["image"], is_deleted, int(copy["wave"]), copy["corrects"])

    @property
    def address(self) -> str:
        """Return what the core's task has in place of a URL."""
        return f"tasks/{self.task_id}/frames/{self.number}"

    def name_of_copy(self, wave: int, position: int, corrects: str | None, suffix: str) -> str:
        """Return the file name for this frame's copy at that position in a wave."""
        stem = re.sub(r"[^\w-]", "_", PurePosixPath(self.name).stem, flags=re.ASCII)[:80]
        purpose = f"-fixes-{corrects}" if corrects else ""
        return f"suffice-{wave}-{position:04}-of-{self.image}{purpose}_{stem}{suffix}"


@dataclass(frozen=True)
class CvatJob:
    """A job as the server listed it. Any change on the server makes it a different value."""

    id: int
    task_id: int
    type: str
    assignee: str | None
    author: str  # to whom its work is credited
    is_new: bool
    is_finished: bool
    has_replicas: bool
    is_replica: bool
    created: str
    updated: str

    @property
    def is_for_truth(self) -> bool:
        """Tell whether it is a ground truth job, or the one into which replicas are merged."""
        return self.has_replicas or self.type == "ground_truth"


@dataclass(frozen=True, eq=False)
class JobFrame:
    """One frame in one job, with what has been saved on it there."""

    job: CvatJob
    frame: Frame
    shapes: Sequence[SavedShape] = ()
    advice: dict[str, str] = field(default_factory=dict)  # the attributes of Suffice's tag
    tag_id: int | None = None

    @property
    def id(self) -> str:
        return f"job{self.job.id}-{self.frame.number}"

    @cached_property
    def objects(self) -> list[SavedShape]:
        """Return one shape for each object on the frame."""
        return objects.one_shape_per_object(self.shapes)

    @cached_property
    def has_work(self) -> bool:
        """Tell whether a person has drawn or edited a shape here, and not only a model or a merge."""
        return any(shape.is_touched for shape in self.shapes)

    @property
    def tool(self) -> Tool | None:
        """Return the tool that the frame asks for, if any. In its own jobs, the team draws as it always has."""
        if self.job.is_for_truth:
            return None
        return advice.tool_in(self.advice) if self.frame.wave else POLYGON.name

    @property
    def is_truth(self) -> bool:
        """Tell whether it holds work in a ground truth job, or in a merge that someone has gone over."""
        return self.has_work and self.job.is_for_truth

    @property
    def is_deleted_for_replicas(self) -> bool:
        """Tell whether someone has deleted the frame, which deletes it in every replica and names nobody."""
        return self.frame.is_deleted and self.frame.wave > 0 and self.job.is_replica

    @property
    def is_dropped(self) -> bool:
        """Tell whether the frame is deleted, and holds no work of someone who may not have deleted it."""
        return self.frame.is_deleted and not (self.is_deleted_for_replicas and self.has_work)

    @property
    def is_answer(self) -> bool:
        """Tell whether what it holds counts as someone's answer, which may be that the image has no object."""
        if self.is_dropped:
            return False
        if self.job.is_finished:
            return self.has_work or self.tool is not None
        return self.has_work and not self.frame.wave  # a team may never complete its own jobs

    @property
    def is_skipped(self) -> bool:
        """Tell whether the person who was asked has passed the image on.

        They do so by removing the tag and drawing nothing, or by deleting a frame that only they were given.
        """
        if self.job.assignee is None or self.job.is_for_truth:
            return False
        if self.frame.is_deleted and not self.job.is_replica and self.tool is not None:
            return True
        return self.frame.wave > 0 and not (self.advice or self.job.is_new or self.has_work)

    @property
    def is_waiting(self) -> bool:
        """Tell whether someone is expected to answer it."""
        if self.job.is_finished or self.is_dropped or self.is_answer:
            return False
        is_taken = self.job.assignee is not None or (self.frame.wave > 0 and not self.job.is_new)
        return self.has_work or (is_taken and self.tool is not None)
