"""Doing a scheduler's chores beside its rounds, one at a time."""

import logging
import threading
from collections.abc import Iterable, Iterator
from typing import TypeVar

from suffice.runtime.priority import give_way, lower_priority
from suffice.scheduler.proposing.situation import Chore
from suffice.workspace import Workspace

log = logging.getLogger(__name__)

T = TypeVar("T")

PAUSE_AFTER_FAULT = 600  # seconds, so that a fault in the code does not fill the log


class _Stopped(Exception):
    """The process is ending, so the chore is given up. The next start does it again."""


class Background:
    """A thread of low priority that wakes the project's scheduler after each chore."""

    def __init__(self, workspace: Workspace, project: str) -> None:
        self._workspace, self._project = workspace, project
        self._thread: threading.Thread | None = None
        self._is_working = False
        self._has_stopped = threading.Event()

    @property
    def is_idle(self) -> bool:
        return not self._is_working

    def start(self, chore: Chore) -> None:
        self._is_working = True
        self._thread = threading.Thread(target=self._work, args=[chore])
        self._thread.start()

    def stop(self) -> None:
        """End the chore at its next step, and wait for that."""
        self._has_stopped.set()
        if self._thread:
            self._thread.join()

    def _work(self, chore: Chore) -> None:
        lower_priority()
        try:
            chore(self._track)
        except _Stopped:
            return
        except Exception:  # nobody else reads this thread's result
            log.exception("Work on the proposals failed. It is tried again later, and people draw meanwhile.")
            self._has_stopped.wait(PAUSE_AFTER_FAULT)
        self._is_working = False
        self._workspace.wake(self._project)

    def _track(self, items: Iterable[T], description: str, total: int) -> Iterator[T]:
        """Yield the items, and before each let prompts go first."""
        for item in items:
            give_way()
            if self._has_stopped.is_set() or self._workspace.is_stopping:
                raise _Stopped
            yield item
