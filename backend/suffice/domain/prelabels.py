"""What the core knows of tasks that are yet to be imported."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from suffice.domain.submissions import Sketch
from suffice.domain.tasks import Assignment, Task
from suffice.imaging.images import Mask


@dataclass(frozen=True)
class NewTask:
    """A task that is yet to be imported, as its source lists it.

    `task.image` is where the server will find the picture. If that is empty, the task will hold a copy.
    """

    task: Task
    file: Path | None = None  # the picture, if it is on this machine
    sketches: tuple[Sketch, ...] = ()  # the boxes and rough outlines that are to get masks
    record: Any = None  # the task as the server's own file had it
    fault: str = ""  # why its picture cannot be had, in words that follow the picture's name
    has_unread: bool = False  # whether its source has a label for it that cannot be read
    existing: str | None = None  # the id of the project's task that is to get its prediction

    @property
    def names(self) -> tuple[str, ...]:
        """Return what its image may be called in another file."""
        return self.task.name, *self.task.files


@dataclass(frozen=True)
class Cutout:
    """The mask that an engine made from one box or rough outline of a new task."""

    sketch: Sketch
    mask: Mask
    confidence: float  # the IoU that the engine expects of the mask


@dataclass(frozen=True)
class Prelabel:
    """A new task with all that an importer writes for it: its picture, its masks and its place in the plan."""

    item: NewTask
    image: str  # the address, or the picture as a data: URL
    masks: Iterable[Cutout]  # can be iterated only once
    assignment: Assignment
    budgeted: bool  # whether a budget decided its annotators
    place: float  # its rank, between 0 and 1
