"""From one annotated task to its verdict. The image is read only if something needs it."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path, PurePosixPath

from suffice.consensus.findings import lined_up
from suffice.consensus.verdict import Verdict, decide
from suffice.domain.submissions import AnnotatedTask, Region, Sketch, Submission
from suffice.errors import ImageError
from suffice.imaging.images import Image, decode_image, read_file, upright_file
from suffice.imaging.patches import Patch
from suffice.imaging.shapes import Box, bounding_box, fill
from suffice.measure.claims import TaskClaims
from suffice.measure.evidence import Evidence
from suffice.measure.trust import Trust
from suffice.runtime.files import is_within
from suffice.runtime.threads import in_threads
from suffice.segment import Engine
from suffice.segment.prompts import segment_prompts
from suffice.servers.protocol import Archive
from suffice.settings import Settings
from suffice.store.follow_up_log import FollowUpLog
from suffice.store.roster import Roster
from suffice.tools import BOX, CONTOUR
from suffice.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DecidedTask:
    """An annotated task, with its answers as masks and the verdict on them."""

    task: AnnotatedTask
    size: tuple[int, int]  # height and width
    submissions: list[Submission]  # whose sketches have become regions
    verdict: Verdict
    picture: tuple[bytes, str] | None  # the image's file and its suffix, if it was asked for


@dataclass
class ArchiveReader:
    """Turns an archive's tasks into verdicts, and counts those that it has to leave out."""

    workspace: Workspace
    settings: Settings
    images: Path | None  # a folder to look in first
    with_pictures: bool = False
    left_out: Collection[str] = ()  # the people whose work does not count, besides those in the project's roster
    unanswered: int = 0
    only_by_left_out: int = 0
    failed: int = 0
    warned: int = 0  # tasks in which something that a person drew does not count
    evidence: Evidence = field(default_factory=Evidence)  # of the tasks so far

    def read(self, archive: Archive) -> Iterator[DecidedTask | None]:
        """Yield each task with its verdict, or None for one that has no answer or that is reported and left out."""
        history = FollowUpLog.load(self.workspace.store, archive.key)
        self.left_out = {*self.left_out, *Roster.load(self.workspace.store, archive.key).left_out}
        trust, screened = self._trust(archive), self.workspace.store.proposals(archive.key)
        for task, decided in in_threads(lambda task: (task, self._attempt(task, trust) if task else None), archive):
            if task is None:
                self.unanswered += 1
            elif decided is None:
                self.failed += 1
            elif not decided.submissions:
                self.only_by_left_out, decided = self.only_by_left_out + 1, None
            else:
                self.evidence.add(TaskClaims(lined_up(decided.submissions, self.settings.kind), screened.get(task.id)))
                if warnings := history.warnings(task, decided.submissions):
                    log.warning("%s (task %s): %s", task.files[0], task.id, " ".join(warnings))
                    self.warned += 1
            yield decided

    def _trust(self, archive: Archive) -> Trust:
        """Measure the people first. It goes only by what the server holds, so a project and its file come out alike."""
        evidence = Evidence()
        for task in archive:
            if task and task.size and not task.has_one_look:
                with suppress(ImageError):  # the export proper reports it
                    answers = task.without(self.left_out).read_submissions(*task.size)
                    evidence.add(
                        TaskClaims(lined_up([each.filled(*task.size) for each in answers], self.settings.kind))
                    )
        return evidence.trust

    @cached_property
    def _engine(self) -> Engine:
        """Return the engine. It is loaded for the first sketch, and serves the whole export."""
        return self.workspace.models(self.settings).engine

    def _attempt(self, task: AnnotatedTask, trust: Trust) -> DecidedTask | None:
        try:
            return self._decide(task.without(self.left_out), trust)
        except ImageError as error:
            log.warning("%s (task %s) is left out: it %s.", task.files[0], task.id, error)
            return None

    def _decide(self, task: AnnotatedTask, trust: Trust) -> DecidedTask:
        content = cache(lambda: self._content(task))

        @cache
        def image() -> Image:
            found = decode_image(content())
            if task.size not in (None, found.shape[:2]):
                raise ImageError(f"is {found.shape[1]} x {found.shape[0]}, and was annotated at another size")
            return found

        height, width = task.size or image().shape[:2]
        submissions = []
        for submission in task.read_submissions(height, width):
            made = self._masks(submission.sketches, image, task.usual_class)
            submissions.append(trust.weigh(replace(submission, regions=[*submission.regions, *made], sketches=())))
        picture = upright_file(content(), image()) if self.with_pictures else None
        return DecidedTask(task, (height, width), submissions, decide(submissions, self.settings.kind), picture)

    def _content(self, task: AnnotatedTask) -> bytes:
        """Read the task's image from the folder of images if it is there, and else from where the task has it."""
        if self.images is None:
            return task.read_image()
        places = [self.images / name for file in task.files for name in (file, PurePosixPath(file).name)]
        found = next((place for place in places if is_within(place, self.images) and place.is_file()), None)
        return read_file(found) if found else task.read_image()

    def _masks(
        self, sketches: Sequence[Sketch], image: Callable[[], Image], usual_class: str | None
    ) -> Iterator[Region]:
        """Yield the engine's mask for each sketch that encloses something."""
        default_label = None if self.settings.label else usual_class
        for sketch, found in segment_prompts(sketches, image, lambda: self._engine):
            prompt, patch = sketch.prompt(*found.mask.shape), Patch.of(found.mask)
            tool = BOX if isinstance(prompt, Box) else CONTOUR
            drawn_box = bounding_box(fill(prompt, *found.mask.shape)) if prompt else patch.box
            label = sketch.labels[0] if sketch.labels else default_label
            yield Region(
                patch,
                label,
                tool.name,
                round(found.confidence, 3),
                drawn_box=drawn_box,
                has_guessed_class=not (sketch.labels or self.settings.label),
            )
