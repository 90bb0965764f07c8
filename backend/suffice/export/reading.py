"""From one annotated task to its verdict. The image is read only if something needs it."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path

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
from suffice.runtime.threads import in_threads
from suffice.segment import Engine
from suffice.segment.prompts import segment_prompts
from suffice.servers.protocol import Archive
from suffice.settings import Settings
from suffice.sources.finder import ImageFinder
from suffice.store.follow_up_log import FollowUpLog
from suffice.store.roster import Roster
from suffice.tools import BOX, CONTOUR
from suffice.workspace import Workspace

log = logging.getLogger(__name__)

EMPTY_SKETCH = "box or contour that encloses no pixel"


@dataclass(frozen=True)
class DecidedTask:
    """An annotated task, with its answers as masks and the verdict on them."""

    task: AnnotatedTask
    size: tuple[int, int]  # height and width
    submissions: list[Submission]  # whose sketches have become regions
    verdict: Verdict
    picture: tuple[bytes, str] | None  # the image's file and its suffix, if it was asked for
    unread: Counter[str]  # the regions that give no mask, by what they are

    @property
    def would_pass_for_empty(self) -> bool:
        return bool(self.unread) and not any(found.is_chosen for found in self.verdict.objects)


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
    unread: Counter[str] = field(default_factory=Counter)  # the regions that give no mask, by what they are
    only_unread: int = 0  # tasks that are left out, since they would pass for empty
    evidence: Evidence = field(default_factory=Evidence)  # of the tasks so far
    notes: list[str] = field(default_factory=list)  # the warnings about single tasks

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
            elif decided.would_pass_for_empty:
                reason = f"it would pass for empty. {self._note_unread(decided)}"
                self._warn(f"{task.files[0]} (task {task.id}) is left out: {reason}")
                self.only_unread, decided = self.only_unread + 1, None
            elif not decided.submissions:
                self.only_by_left_out, decided = self.only_by_left_out + 1, None
            else:
                self.evidence.add(TaskClaims(lined_up(decided.submissions, self.settings.kind), screened.get(task.id)))
                unread = [self._note_unread(decided)] if decided.unread else []
                if warnings := [*history.warnings(task, decided.submissions), *unread]:
                    self._warn(f"{task.files[0]} (task {task.id}): {' '.join(warnings)}")
                    self.warned += 1
            yield decided

    def _warn(self, sentence: str) -> None:
        log.warning("%s", sentence)
        self.notes.append(sentence)

    def content(self, task: AnnotatedTask) -> bytes:
        """Read the task's image from the folder of images if it is there, and else from where the task has it."""
        found = self._finder.find(task.files) if self._finder else None
        return read_file(found.path) if found else task.read_image()

    @cached_property
    def _finder(self) -> ImageFinder | None:
        return ImageFinder(self.images) if self.images else None

    def _note_unread(self, decided: DecidedTask) -> str:
        """Count a task's regions that give no mask, and return a sentence on them."""
        self.unread.update(decided.unread)
        return f"These regions are not read: {counted(decided.unread)}."

    def _trust(self, archive: Archive) -> Trust:
        """Measure the people first. It goes only by what the server holds, so a project and its file come out alike."""
        evidence = Evidence()
        for task in archive:
            if task and task.size and not task.has_one_look:
                with suppress(ImageError):  # the export proper reports it
                    answers = task.without(self.left_out).read_submissions(*task.size)
                    evidence.add(
                        TaskClaims(
                            lined_up(
                                [each.filled(*task.size) for each in answers if not each.is_unreadable],
                                self.settings.kind,
                            )
                        )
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
            self._warn(f"{task.files[0]} (task {task.id}) is left out: it {error}.")
            return None

    def _decide(self, task: AnnotatedTask, trust: Trust) -> DecidedTask:
        content = cache(lambda: self.content(task))

        @cache
        def image() -> Image:
            found = decode_image(content())
            if task.size not in (None, found.shape[:2]):
                raise ImageError(f"is {found.shape[1]} x {found.shape[0]}, and was annotated at another size")
            return found

        height, width = task.size or image().shape[:2]
        submissions, unread = [], Counter[str]()
        for submission in task.read_submissions(height, width):
            made = list(self._masks(submission.sketches, image, task.usual_class))
            lost = [*submission.unread, *[EMPTY_SKETCH] * (len(submission.sketches) - len(made))]
            masked = replace(submission, regions=[*submission.regions, *made], sketches=(), unread=lost)
            unread.update(lost)
            if not masked.is_unreadable:
                submissions.append(trust.weigh(masked))
        picture = upright_file(content(), image()) if self.with_pictures else None
        verdict = decide(submissions, self.settings.kind)
        return DecidedTask(task, (height, width), submissions, verdict, picture, unread)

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


def counted(kinds: Counter[str]) -> str:
    """List what has been counted.

    >>> counted(Counter(keypoint=2, ellipse=1))
    'keypoint (2), ellipse (1)'
    """
    return ", ".join(f"{kind} ({count:,})" for kind, count in kinds.most_common())
