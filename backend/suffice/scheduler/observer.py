"""Reading a project. An image is fetched only for a task that is new, or whose answers have changed."""

import heapq
import json
import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from suffice.connection.completing import complete
from suffice.consensus.findings import Findings, examine
from suffice.domain.forecasts import Forecast
from suffice.domain.submissions import Submission
from suffice.domain.tasks import Task
from suffice.errors import DamagedRecord, ImageError, SufficeError
from suffice.imaging.images import Image, decode_image, thumbnail
from suffice.imaging.outline import outline
from suffice.imaging.patches import Patch
from suffice.imaging.shapes import Ring
from suffice.planning.disagreement import surprise
from suffice.runtime.progress import Track
from suffice.scheduler.backoff import Backoff
from suffice.schemas import Schema, stored
from suffice.servers.protocol import Project
from suffice.settings import Settings
from suffice.sources.batch import Batch
from suffice.store.follow_up_log import FollowUpLog, Origin
from suffice.store.roster import Roster
from suffice.tools import Tool
from suffice.workers.forecasting import forecast_readable
from suffice.workspace import Workspace

log = logging.getLogger(__name__)

RULES = 3  # rises whenever the same answers would give other findings
THUMBNAIL_SIDE = 320
MOST_WORST = 12  # answers with a doubtful mask that get a picture


@stored("picture", "size", "outlines")
@dataclass(frozen=True)
class DisagreementPicture:
    """An image with each person's outlines, for the status page."""

    picture: str | None  # a data: URL
    size: tuple[int, int]  # height and width
    outlines: list[list[tuple[str | None, Ring]]]  # each person's classes and rings, in pixels


@stored("basis", "findings", "scene")
@dataclass(frozen=True)
class Examined:
    """What one task's answers show, as it is kept between rounds."""

    basis: str  # what it was made from
    findings: Findings | None
    scene: DisagreementPicture | None = None


SCHEMA = Schema(Examined, "What a task's answers show")


@dataclass(frozen=True)
class Observation:
    """All that a round has read from its project."""

    batch: Batch
    findings: Mapping[str, Findings]  # by task id
    pictures: Mapping[str, DisagreementPicture]  # likewise
    unreadable: Collection[str]  # the ids of the tasks whose image or answers could not be read
    declined: Collection[Origin]  # the masks whose follow-ups someone has deleted
    worst: Mapping[str, float] = field(default_factory=dict)  # the lowest confidence of those tasks, by their ids


class Observer:
    """Reads one project round after round, and keeps what has not changed."""

    def __init__(self, workspace: Workspace, project: Project, track: Track) -> None:
        self._workspace, self._project, self._track = workspace, project, track
        self._forecasts: dict[object, Forecast] = {}
        self._backoff, self._roster = Backoff(), Roster()
        self._without_image: set[tuple[str, str]] = set()  # each a task's id, and the masks that it could not get
        self._examined: dict[str, Examined] = {}
        for task, text in workspace.store.findings(project.key).items():
            try:
                self._examined[task] = SCHEMA.load(json.loads(text))
            except (DamagedRecord, ValueError):  # they are only a cache
                continue

    def append_masks(self, tasks: Sequence[Task], settings: Settings) -> int:
        """Give answers the masks that they lack, and count the writes."""
        due = [task for task in tasks if task.lacking and self._backoff.is_due((task.id, task.lacking))]
        done = complete(self._project, due, settings)
        for task in due:  # it matters only for those that are still lacking in the next round
            self._backoff.note_failure((task.id, task.lacking))
        self._without_image -= {(task.id, task.lacking) for task in due}
        self._without_image |= {(task.id, task.lacking) for task in done.unreadable}
        return done.writes

    def observe(self, tasks: Sequence[Task], settings: Settings) -> Observation:
        """Forecast the tasks that are new, and examine the answers that have changed."""
        self._roster = Roster.load(self._workspace.store, self._project.key)
        batch, follow_ups = self._batch(tasks, settings), FollowUpLog.load(self._workspace.store, self._project.key)
        self._examine_changed(tasks, settings, follow_ups)
        worst = self._picture_the_worst(tasks, settings, follow_ups)
        current = {task.id: self._examined[task.id] for task in tasks if self._is_examined(task, settings)}
        return Observation(
            batch,
            findings={task: examined.findings for task, examined in current.items() if examined.findings},
            pictures={task: examined.scene for task, examined in current.items() if examined.scene},
            unreadable={
                task.id
                for task in tasks
                if task not in batch.by_task
                or (task.id, task.lacking) in self._without_image
                or (task.answered and task.id not in current)
            },
            declined=follow_ups.declined(tasks),
            worst=worst,
        )

    def _batch(self, tasks: Sequence[Task], settings: Settings) -> Batch:
        models = self._workspace.models(settings).version
        keys = [(task.image, task.boxes_in_shares, models, settings.quality) for task in tasks]
        new = {task: key for task, key in zip(tasks, keys, strict=True) if key not in self._forecasts}
        if due := [task for task, key in new.items() if self._backoff.is_due(key)]:
            project = self._project
            made = forecast_readable(self._workspace, due, project.read_image, settings, project.key, self._track)
            self._forecasts |= {new[task]: forecast for task, forecast in made.items()}
            for key in {new[task] for task in due if task not in made}:
                self._backoff.note_failure(key)
        known = {task: self._forecasts[key] for task, key in zip(tasks, keys, strict=True) if key in self._forecasts}
        if not known:
            raise SufficeError(
                "No image of the project can be read, so its queue stays as it is. See `suffice doctor`."
            )
        return replace(Batch.of(tasks, known), tools=self._project.tools(), roster=self._roster)

    def _examine_changed(self, tasks: Sequence[Task], settings: Settings, history: FollowUpLog) -> None:
        changed = [task for task in tasks if task.answered and not self._is_examined(task, settings)]
        if not (due := [task for task in changed if self._backoff.is_due((task.id, task.revision))]):
            return
        for task in self._track(due, "Checking answers", len(due)):
            self._keep_examined(task, settings, history, with_picture=False)

    def _picture_the_worst(self, tasks: Sequence[Task], settings: Settings, history: FollowUpLog) -> dict[str, float]:
        """Give a picture to the few tasks with the least confident masks. Return those confidences, lowest first."""
        lowest = {}
        for task in tasks:
            if self._is_examined(task, settings) and (found := self._examined[task.id].findings) and found.annotators:
                lowest[task] = min((mask.confidence for mask in found.objects if mask.confidence), default=1)
        doubtful = (task for task, confidence in lowest.items() if confidence < settings.low_confidence)
        worst = heapq.nsmallest(MOST_WORST, doubtful, key=lowest.__getitem__)
        for task in worst:
            if not self._examined[task.id].scene and self._backoff.is_due((task.id, task.revision)):
                self._keep_examined(task, settings, history, with_picture=True)
        return {task.id: lowest[task] for task in worst}

    def _keep_examined(self, task: Task, settings: Settings, history: FollowUpLog, with_picture: bool) -> None:
        try:
            found = self._examined[task.id] = self._examine(task, settings, history, with_picture)
        except ImageError as error:
            log.warning("%s is not checked: it %s.", task.name, error)
            self._backoff.note_failure((task.id, task.revision))
        else:
            self._workspace.store.save_findings(self._project.key, task.id, json.dumps(SCHEMA.dump(found)))

    def _is_examined(self, task: Task, settings: Settings) -> bool:
        return task.id in self._examined and self._examined[task.id].basis == self._basis(task, settings)

    def _basis(self, task: Task, settings: Settings) -> str:
        left_out = sorted({answer.annotator for answer in task.work}.intersection(self._roster.left_out))
        return "/".join([_basis(task, settings), *left_out])

    def _examine(self, task: Task, settings: Settings, history: FollowUpLog, with_picture: bool) -> Examined:
        if not (annotated := self._project.annotated(task)):
            return Examined(self._basis(task, settings), None)
        image = cache(lambda: decode_image(annotated.read_image()))
        size = annotated.size or image().shape[:2]
        submissions = [each.filled(*size) for each in annotated.without(self._roster.left_out).read_submissions(*size)]
        if not with_picture and (warnings := history.warnings(annotated, submissions)):  # which were logged before
            log.warning("%s: %s", task.name, " ".join(warnings))
        people = [submission for submission in submissions if submission.is_human]
        unexpected = None
        if people and _weighs_surprise(settings):
            regions = [region.patch for region in people[0].regions]
            saliency = self._workspace.models(settings).forecaster.saliency(image())
            unexpected = surprise(Patch.union(regions).whole(*size), saliency) if regions else 1
        found = examine(submissions, settings.kind, unexpected)
        picture = _picture(people, size, image) if with_picture or found.disputes else None
        return Examined(self._basis(task, settings), found, picture)


def without_late_prompts(tasks: Sequence[Task], earlier: Sequence[Task]) -> list[Task]:
    """Put off to the next round a bare prompt that came while others got their masks, so it is not judged bare."""

    def drawn(task: Task | None) -> list[tuple[str, list[Tool]]] | None:
        return sorted((answer.id, sorted(answer.tools)) for answer in task.all_answers) if task else None

    before = {task.id: task for task in earlier}
    kept = []
    for task in tasks:
        if not task.lacking or drawn(task) == drawn(before.get(task.id)):
            kept.append(task)
        elif task.id in before:
            kept.append(before[task.id])
    return kept


def _basis(task: Task, settings: Settings) -> str:
    return f"{RULES}/{task.revision}/{settings.kind}/{_weighs_surprise(settings)}"


def _weighs_surprise(settings: Settings) -> bool:
    return settings.kind == "foreground" and settings.annotators > 1


def _picture(people: Sequence[Submission], size: tuple[int, int], image: Callable[[], Image]) -> DisagreementPicture:
    def ring(patch: Patch) -> Ring:
        return tuple((round(x + patch.left, 1), round(y + patch.top, 1)) for x, y in outline(patch.mask))

    try:
        picture = thumbnail(image(), THUMBNAIL_SIDE)
    except ImageError:
        picture = None
    return DisagreementPicture(
        picture, size, [[(region.label, ring(region.patch)) for region in person.regions] for person in people]
    )
