"""What the core knows of tasks that are yet to be imported, and the protocol that a plugin implements for them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from suffice.images import Mask
from suffice.progress import Track
from suffice.projects import Assignment, Task
from suffice.shapes import Prompt


class Sketch(Protocol):
    """A box or rough outline that lacks its mask. Its `repr` stands for it in the store."""

    @property
    def id(self) -> str: ...

    @property
    def labels(self) -> tuple[str, ...]: ...

    def prompt(self, height: int, width: int) -> Prompt | None: ...


@dataclass(frozen=True)
class Item:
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
    item: Item
    image: str  # the address, or the picture as a data: URL
    masks: Iterable[Cutout]  # to be read once
    assignment: Assignment
    budgeted: bool  # whether a budget decided its annotators
    place: float  # its rank, between 0 and 1


class Importer(Protocol):
    key: str  # stands for a project in the store, for the addresses that `read_image` takes

    def items(self, path: Path) -> list[Item]:
        """From a tasks file in the server's own format."""

    def prepare(self, items: Sequence[Item], classes: Sequence[str]) -> None:
        """Refuse what the project cannot hold, before any work is done. `classes` are the source's, if it has any."""

    def read_image(self, task: Task) -> bytes: ...

    def write(self, prelabels: Iterable[Prelabel], output: Path, accept: bool) -> list[str]:
        """Write a file to import, and say what was done. With `accept`, settled tasks arrive finished."""

    def push(self, prelabels: Iterable[Prelabel], accept: bool, track: Track) -> list[str]:
        """Add those that the project lacks, and say what was done."""
