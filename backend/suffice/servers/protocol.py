"""The protocols that an annotation server's plugin implements.

A `Server` opens a `Project`, which the core reads and plans. An `Importer` adds new tasks, and an `Archive` hands
over finished ones. They state intent. How a server expresses order and redundancy is the plugin's affair.

A method that writes returns the number of its writes, which is 0 if all was in place already.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from suffice.domain.prelabels import NewTask, Prelabel
from suffice.domain.submissions import AnnotatedTask, Judgment, MarkedObject, Survey
from suffice.domain.tasks import Answer, Assignment, Task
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
    server: str = ""  # its name and release
    limits: Sequence[str] = ()  # what will not work there
    classes: int = 0  # that a mask can have


class Project(Protocol):
    """One project on an annotation server. The core reads its tasks, and writes a plan back."""

    key: str  # identifies the project in the store
    title: str
    shows_predictions: bool  # whether a task can open with the team's own predictions, as the server has them
    routes_work: bool  # whether the server can hand a task to one person
    has_own_model: bool  # that the server can ask for predictions, as `require_connected` or `require_ours` last found

    def tasks(self) -> list[Task]:
        """Return every task with its answers. A follow-up is a part of its task, and no task of its own.

        Called again, it reads only what has changed. Call it before `annotated` and `append_masks`.
        """

    def stray_skips(self) -> Sequence[Answer]:
        """Return the skips that `tasks()` last left out, since their task is deleted. They took time all the same."""

    def tools(self) -> Collection[Tool]:
        """Return the tools that a plan may advise. A project that was connected with fewer tools offers only those."""

    def classes(self) -> Sequence[str]:
        """Return the classes that a mask can have, as `tasks()` last found them."""

    def predictions(self, task: Task) -> Callable[[int, int], list[MarkedObject]]:
        """Return a function that reads the objects behind the task's `predicted`, given the image's height and width.

        Any thread may call that function, also after `tasks()` has been called again.
        """

    def ask_own_model(self, tasks: Sequence[Task]) -> int:
        """Have the team's own model predict those tasks, if the server has such a model and no longer asks it.

        Return the number of writes. Any thread may call this, and `read_image` too.
        """

    def upcoming(self, queue: Sequence[Assignment], settings: Settings) -> list[Assignment]:
        """Return the part of the queue that people will get next, and that can still be given proposals."""

    def read_image(self, task: Task) -> bytes:
        """Return the bytes of the task's image file, or raise `ImageError`."""

    def annotated(self, task: Task) -> AnnotatedTask | None:
        """Return the answers to one of `tasks()`, as its follow-ups have corrected them, or None if it has none."""

    def append_masks(self, task: Task, settings: Settings) -> int:
        """Give a mask to each prompt in the task that was drawn for Suffice and has none. Return the number of writes.

        Ground truth is never written to, and earlier work only if the settings ask for that.
        """

    def follow_classes(self) -> int:
        """Give Suffice's tools the classes that the team has added or renamed since `connect`.

        Return the number of writes.
        """

    def people(self) -> dict[str, str]:
        """Return each annotator's name, by the id that their answers carry."""

    def accounts(self) -> dict[str, tuple[str, ...]]:
        """Return by id all that each person who could annotate is called: their name first, and their login last."""

    def add_truth(self, task: Task, objects: Sequence[MarkedObject], size: tuple[int, int]) -> None:
        """Give one of `tasks()` an answer that is marked as ground truth, for an image of that height and width."""

    def link(self, task: str) -> str:
        """Return the URL at which a person can see the task or follow-up that has that id."""

    def judgments(self) -> list[Judgment]:
        """Return the votes in a project that `Server.start_judging` made, oldest first."""

    def preview_connection(self, settings: Settings) -> Preview:
        """Return what `connect` would change, without changing anything."""

    def connect(self, settings: Settings) -> None:
        """Add Suffice to the project. Repeating it changes nothing."""

    def disconnect(self, track: Track) -> list[str]:
        """Put back what Suffice changed, and return sentences on what was done and what stays."""

    def preview(self, assignments: Sequence[Assignment], settings: Settings) -> list[str]:
        """Return what `apply` would create on the server, in sentences for the admin."""

    def apply(self, assignments: Sequence[Assignment], settings: Settings, track: Track, again: bool = False) -> int:
        """Make the server hand out work as assigned, and confirm that it will. Return the number of writes.

        What frees budget is written first, so that an interruption leaves no more open than either plan.
        If it will be called `again` as answers arrive, work that is not needed yet may wait.
        """

    def require_connected(self) -> None:
        """Refuse a project that is not connected."""

    def require_ours(self) -> None:
        """Refuse a project that is not connected, or whose queue was written from another store."""

    def checks(self, settings: Settings) -> dict[str, Check]:
        """Return the checks that `suffice doctor` runs on the project, by their names."""

    def tidy(self) -> int:
        """Remove what earlier plans left behind, which may hold annotators up. Return the number of writes."""

    def archive(self) -> "Archive":
        """Return the project's finished work, for exports and training."""

    def importer(self, settings: Settings) -> "Importer":
        """Return an importer of pre-labeled tasks that fit this project."""


class Server(Protocol):
    """One kind of annotation server, which opens its projects and reads and writes its files.

    A plugin registers the class under the entry point group `suffice.servers`. It is built with a `Workspace`.
    """

    is_configured: bool  # whether its address is set

    def check_token(self) -> str:
        """Return a sentence that says whose token is in use, or raise an error that says how to mend it."""

    def connected(self) -> list[str]:
        """Return the identifiers of its projects that the store knows."""

    def project(self, identifier: str) -> Project:
        """Open a project by its identifier, which is the 3 in `label-studio:3`."""

    def start_judging(self, title: str, images: Iterable[tuple[str, Image]]) -> str:
        """Make a project in which five people judge each named image, and return its identifier."""

    def archive(self, path: Path, config: Path | None) -> "Archive":
        """Open a file that the server exported. `config` is the labeling config of the file's project."""

    def importer(self, config: Path | None, settings: Settings) -> "Importer":
        """Return an importer for a project that has that labeling config, or for one that is yet to be made."""

    def blueprint(self) -> "Blueprint | None":
        """Return the routes that this server calls on the backend, if any."""


class Importer(Protocol):
    """Turns pre-labeled tasks into the server's format, and writes them to a file or into a project."""

    key: str  # stands for a project in the store, for the addresses that `read_image` takes
    uploads_files: bool  # whether the server keeps each image as a file of its own, so that none needs an address

    def items(self, path: Path) -> list[NewTask]:
        """Read the tasks in a file of the server's own format."""

    def prepare(self, items: Sequence[NewTask], classes: Sequence[str]) -> None:
        """Refuse what the project cannot hold, before any work is done. `classes` are the source's, if it has any."""

    def take_classes(self, proposed: Sequence[str]) -> Sequence[str]:
        """Return the classes that a mask can have. A project that is yet to be made gets the `proposed` ones too."""

    def read_image(self, task: Task) -> bytes:
        """Return the bytes of the image at a new task's address, or raise `ImageError`."""

    def write(self, prelabels: Iterable[Prelabel], output: Path, accept: bool) -> list[str]:
        """Write a file to import, and return sentences on what was done.

        With `accept`, the tasks that have no doubtful mask arrive finished.
        """

    def push(self, prelabels: Iterable[Prelabel], accept: bool, track: Track) -> list[str]:
        """Add the tasks that the project lacks, and return sentences on what was done. `accept` is as for `write`.

        An item that names an `existing` task gives that task its prediction instead.
        """


class Archive(Protocol):
    """A project's annotations, on its server or in a file that the server exported."""

    def survey(self) -> Survey:
        """Return the number of tasks and the classes."""

    @property
    def key(self) -> str:
        """Return what identifies the project in the store. Call `survey` first."""

    def accounts(self) -> dict[str, tuple[str, ...]]:
        """Return the people as `Project.accounts` does. A file may know only their ids."""

    def __iter__(self) -> Iterator[AnnotatedTask | None]:
        """Yield each task, or None in place of one that has no answer."""
