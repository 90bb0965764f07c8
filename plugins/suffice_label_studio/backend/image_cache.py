"""Tasks' images, kept decoded between prompts, and made ready before the annotator gets to them."""

import json
import logging
import time
from functools import partial

from suffice.errors import ImageError
from suffice.imaging.images import Image, decode_image
from suffice.runtime.cache import SharedCache
from suffice.runtime.priority import Backlog, yielding_to_prompts
from suffice.segment import Preparing
from suffice.store import Store
from suffice.store.applied_plan import AppliedPlan
from suffice_label_studio import Json
from suffice_label_studio.api.preannotation import Preannotator
from suffice_label_studio.api.remote import project_number

log = logging.getLogger(__name__)

BYTES = 120_000_000  # three photographs of 12 megapixels
IMAGES = 40  # however small
FRESH = 600  # seconds after which an image is fetched again, in case the file was replaced
REPEAT = 60  # seconds within which one place in the queue is not looked up twice
MOST_AHEAD = 20  # tasks
SEARCHED = 60  # places of the plan in which those are sought, since some are finished


class ImageCache:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._images: SharedCache[Image] = SharedCache(BYTES, lambda image: max(image.nbytes, BYTES // IMAGES))
        self._asked: SharedCache[None] = SharedCache(256)
        self._done: SharedCache[None] = SharedCache(2 * MOST_AHEAD)  # fewer than the engine keeps
        self._backlog = Backlog(4 * MOST_AHEAD)

    def image(self, project: str, source: Preannotator, task: Json) -> Image:
        key = project, source.config.image_address(task["data"]), time.monotonic() // FRESH
        return self._images.get(key, lambda: decode_image(source.read(task)))

    def look_ahead(self, project: str, source: Preannotator, current: int | None) -> None:
        """In the background, encode that task and those that follow it, or those at the head of the queue."""
        key = project, source.models.engine_key, current, time.monotonic() // REPEAT
        job = partial(self._prepare, project, source, current)
        self._asked.get(key, lambda: self._backlog.add(job, "The next tasks were not encoded ahead."))

    def _prepare(self, project: str, source: Preannotator, current: int | None) -> None:
        if isinstance(engine := source.models.engine, Preparing):
            for task in yielding_to_prompts(self._next_tasks(project, source, current)):
                key = project, source.models.engine_key, task["id"], time.monotonic() // FRESH
                self._done.get(key, partial(_encode, engine, source, task))

    def _next_tasks(self, project: str, source: Preannotator, current: int | None) -> list[Json]:
        """In the plan's order; without a plan, the server goes by id."""
        query: Json
        queue = AppliedPlan.load(self._store, project).queue
        sent_back = {int(work.task) for work in queue if work.follow_up}  # finished, but served again in a follow-up
        if order := [int(work.task) for work in queue]:
            start = order.index(current) if current in order else 0
            order = order[start : start + SEARCHED]
            query = {"selectedItems": {"all": False, "included": order}}
        else:
            later = {
                "filter": "filter:tasks:id",
                "operator": "greater_or_equal",
                "type": "Number",
                "value": current or 0,
            }
            query = {"filters": {"conjunction": "and", "items": [later]}, "ordering": ["tasks:id"]}
        page = {"page_size": SEARCHED, "include": "id,data,is_labeled", "resolve_uri": "false"}
        found = source.client.call(
            "GET", "/api/tasks", project=project_number(project), query=json.dumps(query), **page
        )
        tasks = {task["id"]: task for task in found["tasks"] if not task["is_labeled"] or task["id"] in sent_back}
        ordered = [tasks[task] for task in order or sorted(tasks) if task in tasks]
        return ordered[: min(2 * source.settings.annotators + 1, MOST_AHEAD)]  # all of them may submit at once


def _encode(engine: Preparing, source: Preannotator, task: Json) -> None:
    try:
        engine.prepare(decode_image(source.read(task)))
    except ImageError as error:
        log.warning("%s: %s", source.name(task), error)
