"""Examining every item, planning them together, and handing them over in rank order.

Each mask and forecast goes into the store as it is made. So a job that is started again carries on, and
masks wait there and not in memory.
"""

import hashlib
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib import metadata
from typing import TypeVar

from suffice.domain.budget import Budget
from suffice.domain.forecasts import Forecast
from suffice.domain.prelabels import NewTask, Prelabel
from suffice.domain.proposals import Offer
from suffice.domain.tasks import Task
from suffice.errors import ImageError, SufficeError
from suffice.forecast.model_set import ModelSet
from suffice.imaging.images import for_browser, read_file
from suffice.imaging.shapes import Box
from suffice.planning.estimates import Estimates
from suffice.planning.history import History
from suffice.planning.plan import Plan
from suffice.planning.planner import check_goal, make_plan
from suffice.prelabel.masks import SCHEMA, PackedMasks, make_masks
from suffice.prelabel.proposing import Proposing
from suffice.runtime.progress import Track
from suffice.servers.protocol import Importer, Project
from suffice.settings import Settings
from suffice.sources.batch import Batch
from suffice.store.applied_plan import AppliedPlan
from suffice.store.images import ImageLookup
from suffice.store.spending import Spending
from suffice.workers.forecasting import on_workers
from suffice.workers.pool import Workers, start_workers
from suffice.workspace import Workspace

log = logging.getLogger(__name__)

Done = TypeVar("Done")

RELEASE = metadata.version("suffice")


@dataclass(frozen=True)
class ExaminedItem:
    """A new task whose masks and forecast are in the store."""

    item: NewTask
    task: Task  # with the confidence of each mask
    forecast: Forecast
    digest: str | None  # under which its masks are stored
    proposals: tuple[str, str] | None = None  # the digest and the version under which its proposals are


@dataclass(frozen=True)
class PrelabelJob:
    """Makes the masks, the proposals, the forecasts and the plan for one source of new tasks."""

    workspace: Workspace
    settings: Settings
    importer: Importer
    track: Track
    proposing: Proposing
    project: Project | None = None  # that the tasks are for

    def plan(self, items: Sequence[NewTask], budget: Budget | None) -> tuple[list[ExaminedItem], Plan]:
        """Examine the items and plan them. Those whose image cannot be read are reported and left out."""
        check_goal(budget, self.settings)
        scale = self._models.forecaster.scale(self.settings)
        found = self._each_readable(self._examine, items, "Pre-labeling")
        batch = Batch.of([done.task for done in found], {done.task: done.forecast for done in found})
        estimates, history = Estimates.of(batch, {}, self.settings, scale), History()
        if self.project:
            estimates, history = self._within(self.project, estimates)
        return found, make_plan(estimates, budget, history)

    def masks(self, items: Sequence[NewTask]) -> list[tuple[NewTask, Callable[[], PackedMasks | None]]]:
        """Make only the masks. Return each item whose image can be read, with what fetches its masks from the store."""
        return self._each_readable(self._masked, items, "Making masks")

    def prelabels(self, examined: Sequence[ExaminedItem], plan: Plan, description: str) -> Iterator[Prelabel]:
        """Yield the tasks in the order of the plan, each with its masks and its assignment."""
        for assignment in self.track(plan.assignments(plan.queue), description, len(examined)):
            row = plan.estimates.rows[assignment.task.id]
            item, digest = examined[row].item, examined[row].digest
            stored = self._stored(item, digest) if digest else None
            image = for_browser(read_file(item.file)) if item.file and not item.task.image else item.task.image
            if assignment.task.offer and (key := examined[row].proposals):
                offer = replace(assignment.task.offer, proposals=self.workspace.store.image_proposals(*key))
                assignment = replace(assignment, task=replace(assignment.task, offer=offer))
            place = assignment.rank / (len(examined) + 1)
            yield Prelabel(
                item, image, stored.cutouts(item.sketches) if stored else [], assignment, bool(plan.goal), place
            )

    @cached_property
    def _models(self) -> ModelSet:
        return self.workspace.models(self.settings)

    def _within(self, project: Project, estimates: Estimates) -> tuple[Estimates, History]:
        """Take on the project's measured prices, its pinned tool, and what it has spent or has open."""
        store = self.workspace.store
        applied = AppliedPlan.load(store, project.key)
        existing = Estimates.of(Batch.of(project.tasks(), {}), {}, self.settings, estimates.scale)
        history = History(
            paid={**Spending.load(store, project.key).paid, **existing.charges},
            elsewhere=sum(map(existing.price, applied.queue)),
        )
        overrides = replace(estimates.batch.overrides, pinned_tool=applied.pinned_tool)
        batch = replace(estimates.batch, overrides=overrides, tools=project.tools())
        return replace(estimates, batch=batch, prices=existing.prices), history

    def _each_readable(
        self, work: Callable[[Workers, NewTask], Done], items: Sequence[NewTask], description: str
    ) -> list[Done]:
        """Do the work for each item. One whose image cannot be read is left out, with a warning."""

        def attempt(pool: Workers, item: NewTask) -> Done | None:
            try:
                return work(pool, item)
            except ImageError as error:
                log.warning("%s %s.", item.task.name, error)
                return None

        with start_workers(self._models, self.settings, len(items)) as pool:
            found = list(filter(None, self.track(pool.map(partial(attempt, pool), items), description, len(items))))
        if not found:
            raise SufficeError("No image could be read. If a file names them, give their folder with --images.")
        return found

    def _masked(self, pool: Workers, item: NewTask) -> tuple[NewTask, Callable[[], PackedMasks | None]]:
        image = self._image(item)
        self._make_masks(pool, item, image)
        return item, partial(self._stored, item, image.digest)

    def _image(self, item: NewTask) -> ImageLookup:
        if item.fault:
            raise ImageError(item.fault)
        read = partial(read_file, item.file) if item.file else partial(self.importer.read_image, item.task)
        return ImageLookup(self.workspace.store, read, None if item.file else self.importer.key, item.task.image)

    def _make_masks(self, pool: Workers, item: NewTask, image: ImageLookup) -> PackedMasks:
        """Return the item's masks, which are made and stored unless the store has them."""
        masks = image.find(partial(self._stored, item))
        if masks is None:
            masks = pool.run(partial(make_masks, image.content, item.sketches))
            self.workspace.store.save_masks(image.digest, self._recipe(item), SCHEMA.dump(masks))
        return masks

    def _examine(self, pool: Workers, item: NewTask) -> ExaminedItem:
        task, store, key = item.task, self.workspace.store, None if item.file else self.importer.key
        image = self._image(item)
        if item.sketches:
            task = self._with_masks(item, self._make_masks(pool, item, image))
        proposals = None
        if proposer := self.proposing.for_item(item, self._models.engine_key):
            version = proposer.outliner.version
            if (made := image.find(lambda digest: store.image_proposals(digest, version))) is None:
                made = pool.run(partial(proposer.propose, image.content))
                store.save_image_proposals(image.digest, made)
            task, proposals = replace(task, offer=replace(Offer.of(made), proposals=None)), (image.digest, version)
        elif task.predicted and not item.sketches:
            task = replace(task, offer=Offer.unrated(len(task.predicted)))
        forecast = pool.models.forecaster.forecast(task, lambda: image.content, self.settings, key, on_workers(pool))
        return ExaminedItem(item, task, forecast, image.digest if item.sketches else None, proposals)

    def _with_masks(self, item: NewTask, masks: PackedMasks) -> Task:
        """Return the task with its masks' confidences, and with the boxes of those that will be drawn again."""
        confidences, doubtful = [], []
        for sketch, confidence in zip(item.sketches, masks.confidences, strict=True):
            if confidence is None:
                log.warning("%s: the box or outline %s encloses no pixel.", item.task.name, sketch.id)
                continue
            confidences.append(confidence)
            prompt = sketch.prompt(masks.height, masks.width)
            if confidence < self.settings.low_confidence and isinstance(prompt, Box):
                doubtful.append(prompt.scaled(1 / masks.width, 1 / masks.height))
        prelabels = (*(item.task.prelabels or ()), *confidences) or None
        if item.has_unread:  # an object may be missing, so its masks are checked and it never counts as finished
            return replace(item.task, offer=Offer.unrated(len(confidences)) if confidences else None)
        return replace(item.task, boxes_in_shares=tuple(doubtful), prelabels=prelabels)

    def _stored(self, item: NewTask, digest: str) -> PackedMasks | None:
        found = self.workspace.store.masks(digest, self._recipe(item))
        return SCHEMA.load(found) if found else None

    def _recipe(self, item: NewTask) -> str:
        return hashlib.sha256(repr((RELEASE, self._models.engine_key, item.sketches)).encode()).hexdigest()
