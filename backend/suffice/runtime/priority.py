"""Priorities between threads. A person who waits for a mask comes first, and work in bulk comes last."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from typing import TypeVar

from suffice.errors import SufficeError
from suffice.runtime.threads import CORES

log = logging.getLogger(__name__)

T = TypeVar("T")

NICENESS = 10
POLL_SECONDS = 0.005

_urgent: list[int] = []  # the threads that a person is waiting for
_due: list[int] = []  # those that a person will soon be waiting for
_awaited: list[int] = []  # those that another thread is waiting for, once for each
_this_thread = threading.local()


def urgent() -> AbstractContextManager[None]:
    """Mark this thread's work as urgent. Meanwhile, other threads stand still at their next `give_way`."""
    return _among(_urgent, threading.get_ident())


def due_soon() -> AbstractContextManager[None]:
    """Mark this thread's work as due soon. It takes any core that urgent work leaves, and bulk work stands still.

    If it fell behind, urgent work would have to do it, and would leave it ever less time to catch up.
    """
    return _among(_due, threading.get_ident())


def waiting_for(thread: int) -> AbstractContextManager[None]:
    """Keep that thread from giving way, since this one waits for its work. Else they could wait for each other."""
    return _among(_awaited, thread)


@contextmanager
def _among(threads: list[int], thread: int) -> Iterator[None]:
    threads.append(thread)
    try:
        yield
    finally:
        threads.remove(thread)


def give_way() -> None:
    """Wait for more pressing work to end."""
    while _is_outranked(threading.get_ident()):
        time.sleep(POLL_SECONDS)


def _is_outranked(thread: int) -> bool:
    if thread in _urgent or thread in _awaited:
        return False
    if thread in _due:
        return len(_urgent) >= CORES
    return bool(_urgent or (_due and getattr(_this_thread, "is_bulk", False)))


def lower_priority() -> None:
    """Mark this thread's work as bulk. It and the threads that it starts also yield to a server on this machine."""
    _this_thread.is_bulk = True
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
