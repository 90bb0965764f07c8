"""A person who waits for a mask comes before all other work."""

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

_urgent: set[int] = set()  # the threads that a person is waiting for


@contextmanager
def urgent() -> Iterator[None]:
    """While any thread is in here, the work of other threads stands still at its next `give_way`."""
    _urgent.add(threading.get_ident())
    try:
        yield
    finally:
        _urgent.discard(threading.get_ident())


def give_way(unless: Callable[[], bool] = lambda: False) -> None:
    """Wait for urgent work to end, `unless` that work is itself waiting for ours."""
    while _urgent and threading.get_ident() not in _urgent and not unless():
        time.sleep(0.005)


def lower_priority() -> None:
    """From now on this thread, and those that it starts, yield the cores to prompts and to a server beside us."""
    if sys.platform == "linux":  # elsewhere it would hold for the whole process
        os.nice(max(0, NICENESS - os.nice(0)))


def yielding_to_prompts(items: Iterable[T]) -> Iterator[T]:
    """For a backlog's job: gives way before each item, and ends when the program does."""
    for item in items:
        give_way()
        if not threading.main_thread().is_alive():
            return
        yield item


class Backlog:
    """Jobs that only save time later, done one by one. Beyond `room`, they are dropped."""

    def __init__(self, room: int, initializer: Callable[[], None] | None = None) -> None:
        self._room, self._thread = threading.Semaphore(room), ThreadPoolExecutor(1, initializer=initializer)

    def add(self, job: Callable[[], None], failure: str) -> None:
        """`failure` is the sentence for the log, if it is not done."""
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
