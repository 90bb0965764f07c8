"""Work on several images at once. NumPy, OpenCV and PyTorch release the interpreter, so threads do."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from typing import TypeVar

import cv2
from threadpoolctl import threadpool_limits

WORKERS = max(2, min(4, os.cpu_count() or 1))

T = TypeVar("T")
R = TypeVar("R")


def in_threads(work: Callable[[T], R], items: Iterable[T], width: int = WORKERS) -> Iterator[R]:
    """`map`, a few items ahead of the reader, so that an error or Ctrl-C stops it promptly."""
    pending: deque[Future[R]] = deque()
    with ThreadPoolExecutor(width) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > width:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


class _SharedLimit:
    """The limit holds for the whole process. So the first job sets it and the last lifts it, whichever that is."""

    def __init__(self) -> None:
        self._lock, self._jobs, self._undo = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        import torch

        with self._lock:
            if not self._jobs:
                self._undo.callback(torch.set_num_threads, torch.get_num_threads())
                torch.set_num_threads(1)
                self._undo.enter_context(threadpool_limits(1, "blas"))
            self._jobs += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._jobs -= 1
            if not self._jobs:
                self._undo.close()


_LIMIT = _SharedLimit()


def one_core_a_thread() -> AbstractContextManager[None]:
    """For a long job `in_threads`, whose threads would otherwise each spread over every core."""
    return _LIMIT


def keep_to_one_core() -> None:
    """For a worker process, of which there is one for each core."""
    import torch

    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    threadpool_limits(1, "blas")
