"""Tasks' images, kept decoded between prompts, and made ready before the annotator gets to them."""

import json
import logging
import threading
from collections.abc import Hashable
from functools import partial

from cachetools import TTLCache, cached

from suffice.errors import ImageError
from suffice.imaging.images import Image, decode_image
from suffice.runtime.priority import Backlog, due_soon, yielding_to_prompts
from suffice.segment import Preparing
from suffice.store import Store
from suffice.store.applied_plan import AppliedPlan
from suffice_label_studio import Json
from suffice_label_studio.api.client import selecting, where
from suffice_label_studio.api.context import ProjectContext
from suffice_label_studio.api.remote import project_number

log = logging.getLogger(__name__)

BYTES = 120_000_000  # three photographs of 12 megapixels
IMAGES = 40  # however small
FILE_BYTES = 80_000_000  # of downloads, so that a first prompt need not fetch again what was fetched ahead
FRESH = 600  # seconds for which a download or an image is kept, in case the file is replaced
REPEAT = 60  # seconds within which one place in the queue is not looked up twice
MOST_AHEAD = 20  # tasks
SEARCHED = 60  # places of the plan in which those are sought, since some are finished


class ImageCache:
    """Keeps the images that annotators are prompting on, and has the models prepare those that come next."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._backlog = Backlog(4 * MOST_AHEAD)
        images: TTLCache[Hashable, Image] = TTLCache(BYTES, FRESH, getsizeof=_weight)
        self._decoded = cached(images, key=_image_key, condition=threading.Condition())(self._decode)
        self._files: TTLCache[Hashable, bytes] = TTLCache(FILE_BYTES, FRESH, getsizeof=len)
        self._files_lock = threading.Condition()
        self._file = cached(self._files, key=_image_key, condition=self._files_lock)(ProjectContext.read_image)
        self._lock = threading.Lock()
        self._looked_up: TTLCache[Hashable, bool] = TTLCache(256, REPEAT)
        # It holds fewer than the engine keeps, and only the backlog's one thread uses it.
        self._prepared: TTLCache[Hashable, bool] = TTLCache(2 * MOST_AHEAD, FRESH)

    def image(self, context: ProjectContext, task: Json) -> Image:
        """Return a task's image. Requests that ask for it at once share one download."""
        return self._decoded(context, task)

    def look_ahead(self, context: ProjectContext, current: int | None) -> None:
        """In the background, prepare that task's image and the next ones, or those at the head of the queue."""
        key = context.key, context.models.engine_key, current
        with self._lock:
            if key in self._looked_up:
                return
            self._looked_up[key] = True
        self._backlog.add(partial(self._prepare, context, current), "The next tasks were not encoded ahead.")

    def _prepare(self, context: ProjectContext, current: int | None) -> None:
        preparing = [model for model in (context.models.engine, context.classifier) if isinstance(model, Preparing)]
        if not preparing:
            return
        for task in yielding_to_prompts(self._next_tasks(context, current)):
            key = context.key, context.models.engine_key, len(preparing), task["id"]
            if self._prepared.get(key):
                continue
            try:
                image = self._decode(context, task)
                with due_soon():
                    for model in preparing:
                        model.prepare(image)
            except ImageError as error:
                log.warning("%s: %s", context.task_name(task), error)
            self._prepared[key] = True

    def _next_tasks(self, context: ProjectContext, current: int | None) -> list[Json]:
        """Return the tasks that will be served next: in the plan's order, or by id where there is no plan."""
        queue = AppliedPlan.load(self._store, context.key).queue
        sent_back = {int(work.task) for work in queue if work.follow_up}  # finished, but served again in a follow-up
        order = [int(work.task) for work in queue]
        if order:
            start = order.index(current) if current in order else 0
            order = order[start : start + SEARCHED]
            query = selecting(order)
        else:
            query = where("id", "greater_or_equal", "Number", current or 0) | {"ordering": ["tasks:id"]}
        page = {"page_size": SEARCHED, "include": "id,data,is_labeled", "resolve_uri": "false"}
        reply = context.client.call(
            "GET", "/api/tasks", project=project_number(context.key), query=json.dumps(query), **page
        )
        tasks = {task["id"]: task for task in reply["tasks"] if not task["is_labeled"] or task["id"] in sent_back}
        ordered = [tasks[number] for number in order or sorted(tasks) if number in tasks]
        return ordered[: min(2 * context.settings.annotators + 1, MOST_AHEAD)]  # all of them may submit at once

    def _decode(self, context: ProjectContext, task: Json) -> Image:
        """Return a task's image. A damaged download is not kept, so the file works as soon as it is mended."""
        try:
            return decode_image(self._file(context, task))
        except ImageError:
            with self._files_lock:
                self._files.pop(_image_key(context, task), None)
            raise


def _image_key(context: ProjectContext, task: Json) -> Hashable:
    return context.key, context.image_address(task)


def _weight(image: Image) -> int:
    """Return the bytes that an image counts for. One that outweighs the cache fills it, or it would not be kept."""
    return min(max(image.nbytes, BYTES // IMAGES), BYTES)
