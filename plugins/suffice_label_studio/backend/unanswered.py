"""Prompts that are still on an annotator's screen without a mask, and that a careless reply would wipe out.

The editor heeds only the reply to its newest request, and accepting that deletes every prompt. Yet a request holds only
the prompts of one shape and class. So a quick hand, or a backend that was down, leaves others that a reply must bring.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from suffice_label_studio import Json
from suffice_label_studio.api import drafts
from suffice_label_studio.backend.recent_masks import DRAFT_LAG, REMEMBERED
from suffice_label_studio.labeling.config import BOX_TAG, LabelingConfig
from suffice_label_studio.results import prompts

KEY_AND_DRAG = 1  # seconds that both take at least. A key before a reply has arrived names the mask in that reply


@dataclass
class Request:
    """One call from an editor, with what its reply has to answer."""

    task: tuple[str, int]  # the project's key and the task's id
    results: list[Json]
    draft: int | None  # the id of the caller's
    labels: tuple[str, ...]  # the class that was lit, which the editor gives to every mask of the reply
    sent_at: float = field(default_factory=time.monotonic)
    ended_at: float | None = None
    is_unheeded: bool = False  # if so, its prompts stay on the screen
    is_hurried: bool = False  # whether it came so soon that the prompt before it may have lost its mask or its class

    @property
    def ids(self) -> set[object]:
        return {result.get("id") for result in self.results}


class Requests:
    """Remembers the recent requests of all editors."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._requests: list[Request] = []

    @contextmanager
    def answering(
        self, project: str, task: Json, sent: list[Json], config: LabelingConfig, is_alone: Callable[[], bool]
    ) -> Iterator[Request]:
        """Yield the request, with the caller's unanswered prompts before those that were `sent`.

        It is unheeded from the start if a reply would give one of those the wrong class. All then stay as they are.
        """
        lit = prompts.labels(sent[-1], sent) if sent else ()
        request = Request((project, task["id"]), sent, drafts.callers(task).get("id"), lit)
        with self._lock:
            self._requests = [each for each in self._requests if request.sent_at - each.sent_at < REMEMBERED]
            earlier = [each for each in self._requests if each.task == request.task]
            self._requests.append(request)
        try:
            _take_over(request, earlier, task, config, is_alone)
            yield request
        finally:
            request.ended_at = time.monotonic()


def _take_over(
    request: Request, earlier: Sequence[Request], task: Json, config: LabelingConfig, is_alone: Callable[[], bool]
) -> None:
    """Add the prompts that are still owed a mask to the request."""
    drafted = drafts.callers(task).get("result") or []
    on_screen = request.ids | {result.get("id") for result in drafted}
    owed: list[Json] = []
    if last := earlier[-1] if earlier else None:
        is_open = last.ended_at is None or (last.is_unheeded and request.sent_at - last.sent_at < DRAFT_LAG)
        is_callers = last.ids & on_screen or (last.draft is not None and last.draft == request.draft)
        if is_open and (is_callers or is_alone()):
            last.is_unheeded, owed = True, last.results
        elif last.labels != request.labels and last.ids - request.ids:
            is_soon = last.ended_at is not None and request.sent_at - last.ended_at < KEY_AND_DRAG
            request.is_hurried = last.ended_at is None or (is_soon and bool(request.labels))
    answered = {region for each in earlier if not each.is_unheeded for region in each.ids}
    answered |= {result.get("id") for result in owed} | set(map(prompts.prompt_id, drafted))
    boxes = {result.get("id") for result in drafted if result.get("from_name") == BOX_TAG} - answered
    owed = [result for result in drafted if result.get("id") in boxes] + owed
    if not request.results:  # a prompt has been deleted, and nothing says which
        request.is_unheeded = bool(owed)
        return
    owed = _left_out(owed, request, config)
    classes = {prompts.labels(result, owed) for result in owed if result.get("type") in prompts.BOXES} - {()}
    request.is_unheeded |= bool(request.labels and classes - {request.labels})
    request.results = owed + request.results


def _left_out(owed: list[Json], request: Request, config: LabelingConfig) -> list[Json]:
    """Return the boxes and clicks that the request could not have held. Any other that it lacks has been deleted.

    Under a lit class, clicks are given up, since the mask that they correct would be renamed.
    """

    def kind(result: Json, results: list[Json]) -> tuple[object, tuple[str, ...]]:
        return result.get("from_name"), prompts.labels(result, results)

    held = {kind(result, request.results) for result in request.results}
    wanted = {BOX_TAG} if request.labels or config.clicks is None else {BOX_TAG, config.clicks.get("name")}
    kept = {each.get("id") for each in owed if each.get("from_name") in wanted and kind(each, owed) not in held}
    return [result for result in owed if result.get("id") in kept - request.ids]
