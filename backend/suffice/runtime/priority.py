"""Priorities between threads. A person who waits for a mask comes before all other work."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from suffice.errors import SufficeError

log = logging.getLogger(__name__)

T = TypeVar("T")

NICENESS = 10
POLL_SECONDS = 0.005

_urgent: set[int] = set()  # the threads that a person is waiting for


@contextmanager
def urgent() -> Iterator[None]:
    """Mark this thread's work as urgent. Meanwhile, other threads stand still at their next `give_way`."""
    _urgent.add(threading.get_ident())
    try:
        yield
    finally:
        _urgent.discard(threading.get_ident())


def give_way(unless: Callable[[], bool] = lambda: False) -> None:
    """Wait for urgent work to end, `unless` that work is itself waiting for ours.

    It polls, since `unless` may come true at any time, and what makes it so knows nothing of this module.
    """
    while _urgent and threading.get_ident() not in _urgent and not unless():
        time.sleep(POLL_SECONDS)


def lower_priority() -> None:
    """Make this thread, and those that it starts, yield the cores to prompts and to a server on this machine."""
    if sys.platform == "linux":  # elsewhere it would hold for the whole process
        os.nice(max(0, NICENESS - os.nice(0)))


def yielding_to_prompts(items: Iterable[T]) -> Iterator[T]:
    """Yield the items of a background job, giving way before each. Stop early if the program is ending."""
    for item in items:
        give_way()
        if not threading.main_thread().is_alive():
            return
        yield item


class Backlog:
    """Runs jobs that only save time later, one by one in a thread. It drops any beyond `room` unfinished ones."""

    def __init__(self, room: int, initializer: Callable[[], None] | None = None) -> None:
        self._room = threading.Semaphore(room)
        self._thread = ThreadPoolExecutor(1, initializer=initializer)

    def add(self, job: Callable[[], None], failure: str) -> None:
        """Queue the job if there is room. `failure` is the sentence to log if it is dropped or fails."""
        if self._room.acquire(blocking=False):
            self._thread.submit(self._do, job, failure)
        else:
            log.warning("%s Too much is waiting already.", failure)

    def _do(self, job: Callable[[], None], failure: str) -> None:
        try:
            job()
        except SufficeError as error:
            log.warning("%s %s", failure, error)
        except Exception:  # nobody reads this thread's result
            log.exception("%s", failure)
        finally:
            self._room.release()
