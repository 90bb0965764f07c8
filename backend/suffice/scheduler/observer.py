"""Reading a project. An image is fetched only for a task that is new, or whose answers have changed."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from suffice.connection.completing import complete
from suffice.consensus.findings import Findings, examine
from suffice.domain.forecasts import Forecast
from suffice.domain.submissions import Region, Submission
from suffice.domain.tasks import Task
from suffice.errors import DamagedRecord, ImageError, PromptError, SufficeError
from suffice.imaging.images import Image, decode_image, thumbnail
from suffice.imaging.outline import outline
from suffice.imaging.patches import Patch
from suffice.imaging.shapes import Ring, fill
from suffice.planning.disagreement import surprise
from suffice.runtime.progress import Track
from suffice.scheduler.backoff import Backoff
from suffice.schemas import Schema, stored
from suffice.servers.protocol import Project
from suffice.settings import Settings
from suffice.sources.batch import Batch
from suffice.store.follow_up_log import FollowUpLog
from suffice.tools import Tool
from suffice.workers.forecasting import forecast_readable
from suffice.workspace import Workspace

log = logging.getLogger(__name__)

RULES = 2  # rises whenever the same answers would give other findings
THUMBNAIL_SIDE = 320


@stored("picture", "size", "outlines")
@dataclass(frozen=True)
class DisagreementPicture:
    """A disagreement, for the status page."""

    picture: str | None  # a data: URL
    size: tuple[int, int]  # height and width
    outlines: list[list[tuple[str | None, Ring]]]  # each person's classes and rings, in pixels


@stored("basis", "findings", "scene")
@dataclass(frozen=True)
class Examined:
    basis: str  # what it was made from
    findings: Findings | None
    scene: DisagreementPicture | None = None


SCHEMA = Schema(Examined, "What a task's answers show")


class Observer:
    def __init__(self, workspace: Workspace, project: Project, track: Track) -> None:
        self._workspace, self._project, self._track = workspace, project, track
        self._forecasts: dict[object, Forecast] = {}
        self._backoff = Backoff()
        self._without_image: set[tuple[str, str]] = set()  # each a task's id, and the masks that it could not get
        self.examined: dict[str, Examined] = {}
        for task, text in workspace.store.findings(project.key).items():
            try:
                self.examined[task] = SCHEMA.load(json.loads(text))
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

    def batch(self, tasks: Sequence[Task], settings: Settings) -> Batch:
        keys = [(task.image, task.boxes_in_shares, settings.engine, settings.quality) for task in tasks]
        new = {task: key for task, key in zip(tasks, keys, strict=True) if key not in self._forecasts}
        if due := [task for task, key in new.items() if self._backoff.is_due(key)]:
            project = self._project
            made = forecast_readable(self._workspace, due, project.read_image, settings, project.key, self._track)
            self._forecasts |= {new[task]: each for task, each in made.items()}
            for key in {new[task] for task in due if task not in made}:
                self._backoff.note_failure(key)
        known = {task: self._forecasts[key] for task, key in zip(tasks, keys, strict=True) if key in self._forecasts}
        if not known:
            raise SufficeError(
                "No image of the project can be read, so its queue stays as it is. See `suffice doctor`."
            )
        return Batch.of(tasks, known)

    def unreadable(self, batch: Batch, settings: Settings) -> set[str]:
        """Return the ids of the tasks whose image or answers could not be read, so that their state is unknown."""
        return {
            task.id
            for task in batch.tasks
            if task not in batch.by_task
            or (task.id, task.lacking) in self._without_image
            or (task.answered and not self._is_examined(task, settings))
        }

    def findings(self, tasks: Sequence[Task], settings: Settings, keep: bool) -> dict[str, Findings]:
        """Return what each task's answers show, by its id. Without `keep`, nothing is stored."""
        changed = self._changed(tasks, settings)
        history = FollowUpLog.load(self._workspace.store, self._project.key) if changed else FollowUpLog()
        for task in self._track(changed, "Checking answers", len(changed)) if changed else ():
            try:
                found = self.examined[task.id] = self._examine(task, settings, history)
            except ImageError as error:
                log.warning("%s is not checked: it %s.", task.name, error)
                self._backoff.note_failure((task.id, task.revision))
                continue
            if keep:
                self._workspace.store.save_findings(self._project.key, task.id, json.dumps(SCHEMA.dump(found)))
        current = ((task, self.examined.get(task.id)) for task in tasks)
        return {t.id: e.findings for t, e in current if e and e.findings and e.basis == _basis(t, settings)}

    def _changed(self, tasks: Sequence[Task], settings: Settings) -> list[Task]:
        changed = (task for task in tasks if task.answered and not self._is_examined(task, settings))
        return [task for task in changed if self._backoff.is_due((task.id, task.revision))]

    def _is_examined(self, task: Task, settings: Settings) -> bool:
        return task.id in self.examined and self.examined[task.id].basis == _basis(task, settings)

    def _examine(self, task: Task, settings: Settings, history: FollowUpLog) -> Examined:
        if not (annotated := self._project.annotated(task)):
            return Examined(_basis(task, settings), None)
        image = cache(lambda: decode_image(annotated.read_image()))
        size = annotated.size or image().shape[:2]
        submissions = [_filled(each, *size) for each in annotated.read_submissions(*size)]
        if warnings := history.warnings(annotated, submissions):
            log.warning("%s: %s", task.name, " ".join(warnings))
        people = [each for each in submissions if each.is_human]
        unexpected = None
        if people and _weighs_surprise(settings):
            regions = [each.patch for each in people[0].regions]
            saliency = self._workspace.models(settings).forecaster.saliency(image())
            unexpected = surprise(Patch.union(regions).whole(*size), saliency) if regions else 1
        found = examine(submissions, settings.kind, unexpected)
        return Examined(_basis(task, settings), found, _scene(people, size, image) if found.disputes else None)


def without_late_prompts(tasks: Sequence[Task], earlier: Sequence[Task]) -> list[Task]:
    """A bare prompt that came while others got their masks waits for the next round, so it is not judged bare."""

    def drawn(task: Task | None) -> list[tuple[str, list[Tool]]] | None:
        return sorted((each.id, sorted(each.tools)) for each in task.work) if task else None

    before = {task.id: task for task in earlier}
    kept = (before.get(t.id) if t.lacking and drawn(t) != drawn(before.get(t.id)) else t for t in tasks)
    return list(filter(None, kept))


def _basis(task: Task, settings: Settings) -> str:
    return f"{RULES}/{task.revision}/{settings.kind}/{_weighs_surprise(settings)}"


def _weighs_surprise(settings: Settings) -> bool:
    return settings.kind == "foreground" and settings.annotators > 1


def _filled(submission: Submission, height: int, width: int) -> Submission:
    """A prompt that is still bare counts as all that it encloses."""
    regions = list(submission.regions)
    for sketch in submission.sketches:
        try:
            prompt = sketch.prompt(height, width)
        except PromptError:
            continue
        if prompt and (patch := Patch.of(fill(prompt, height, width))).area:
            regions.append(Region(patch, next(iter(sketch.labels), None), "box", confidence=0))
    return replace(submission, regions=regions, sketches=())


def _scene(people: Sequence[Submission], size: tuple[int, int], image: Callable[[], Image]) -> DisagreementPicture:
    def ring(patch: Patch) -> Ring:
        return tuple((round(x + patch.left, 1), round(y + patch.top, 1)) for x, y in outline(patch.mask))

    try:
        picture = thumbnail(image(), THUMBNAIL_SIDE)
    except ImageError:
        picture = None
    return DisagreementPicture(
        picture, size, [[(region.label, ring(region.patch)) for region in each.regions] for each in people]
    )
