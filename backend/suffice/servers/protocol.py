"""The protocols that an annotation server's plugin implements.

They state intent. How a server expresses order and redundancy is the plugin's affair.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from suffice.domain.prelabels import NewTask, Prelabel
from suffice.domain.submissions import AnnotatedTask, Judgment, Survey
from suffice.domain.tasks import Assignment, Task
from suffice.imaging.images import Image
from suffice.runtime.progress import Track
from suffice.servers.checks import Check
from suffice.settings import Settings
from suffice.tools import Tool

if TYPE_CHECKING:
    from flask import Blueprint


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

    def tools(self) -> Collection[Tool]:
        """Return the tools that a plan may advise. A project that was connected with fewer tools offers only those."""

    def read_image(self, task: Task) -> bytes: ...

    def annotated(self, task: Task) -> AnnotatedTask | None:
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

    def checks(self, settings: Settings) -> dict[str, Check]:
        """For `suffice doctor`, by name."""

    def tidy(self) -> int:
        """Remove what earlier plans left behind, which may hold annotators up. Counts the writes."""

    def archive(self) -> "Archive": ...

    def importer(self, settings: Settings) -> "Importer": ...


class Server(Protocol):
    """Registered under `suffice.servers`, and built with a `Workspace`."""

    is_configured: bool  # whether its address is set

    def check_token(self) -> str:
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


class Importer(Protocol):
    key: str  # stands for a project in the store, for the addresses that `read_image` takes

    def items(self, path: Path) -> list[NewTask]:
        """From a tasks file in the server's own format."""

    def prepare(self, items: Sequence[NewTask], classes: Sequence[str]) -> None:
        """Refuse what the project cannot hold, before any work is done. `classes` are the source's, if it has any."""

    def read_image(self, task: Task) -> bytes: ...

    def write(self, prelabels: Iterable[Prelabel], output: Path, accept: bool) -> list[str]:
        """Write a file to import, and say what was done. With `accept`, settled tasks arrive finished."""

    def push(self, prelabels: Iterable[Prelabel], accept: bool, track: Track) -> list[str]:
        """Add those that the project lacks, and say what was done."""


class Archive(Protocol):
    """A project's annotations, on its server or in a file that the server exported."""

    def survey(self) -> Survey: ...

    @property
    def key(self) -> str:
        """Identifies the project in the store, once it has been surveyed."""

    def __iter__(self) -> Iterator[AnnotatedTask | None]:
        """None for a task without an answer."""
