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
    """A task to be. Its `image` is where the server will find the picture; empty, the task will hold a copy."""

    task: Task
    file: Path | None = None  # the picture, if it is on this machine
    sketches: tuple[Sketch, ...] = ()
    record: Any = None  # the task as the server's own file had it


@dataclass(frozen=True)
class Cutout:
    sketch: Sketch
    mask: Mask
    confidence: float


@dataclass(frozen=True)
class Prelabel:
    item: NewTask
    image: str  # the address, or the picture as a data: URL
    masks: Iterable[Cutout]  # to be read once
    assignment: Assignment
    budgeted: bool  # whether a budget decided its annotators
    place: float  # its rank, between 0 and 1
