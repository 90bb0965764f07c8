"""Working on several images at once. Threads suffice, since NumPy, OpenCV and PyTorch release the interpreter."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from typing import TypeVar

import cv2
import joblib
from threadpoolctl import threadpool_limits

CORES: int = joblib.cpu_count()  # unlike the system's count, it respects a container's limit
WORKERS = max(2, min(4, CORES))
GPU_THREADS = max(WORKERS, min(16, CORES))  # that feed a GPU, and do the rest of the work on its images

T = TypeVar("T")
R = TypeVar("R")


def in_threads(work: Callable[[T], R], items: Iterable[T], width: int = WORKERS) -> Iterator[R]:
    """Yield `work(item)` for each item, in order, using `width` threads.

    It stays only a few items ahead of the reader, so that an error or Ctrl-C stops it promptly.
    """
    pending: deque[Future[R]] = deque()
    with ThreadPoolExecutor(width) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > width:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


class _SharedLimit:
    """Limits PyTorch and BLAS to one thread while any job needs that.

    The limit holds for the whole process. So the first job sets it and the last lifts it, whichever that is.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._jobs = 0
        self._undo = ExitStack()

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
    """Return a context for a long job `in_threads`, in which its threads do not each spread over every core."""
    return _LIMIT


def limit_cores(count: int) -> None:
    """Limit each thread's numerical work to so many cores, for good.

    The libraries' helper threads wait for each other by spinning. With more of them than cores, that is most of what
    they do.
    """
    import torch

    torch.set_num_threads(min(count, torch.get_num_threads()))
    cv2.setNumThreads(count)
    threadpool_limits(count, "blas")
