"""Gathering the calls that threads make at the same time into batches."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Batches(Generic[T, R]):
    """Runs one batch at a time. Whatever arrives meanwhile makes up the next, so no call waits for a batch to fill."""

    def __init__(self, work: Callable[[list[T]], Sequence[R]], size: int) -> None:
        self._work, self._size = work, size
        self._waiting: deque[tuple[T, Future[R]]] = deque()
        self._turn = threading.Lock()

    def __call__(self, item: T) -> R:
        """Return the item's result. If its batch fails, every call in that batch raises the error."""
        result: Future[R] = Future()
        self._waiting.append((item, result))
        while not result.done():
            with self._turn:
                if not result.done():
                    self._run_next()
        return result.result()

    def _run_next(self) -> None:
        batch = [self._waiting.popleft() for _ in range(min(self._size, len(self._waiting)))]
        try:
            values = self._work([item for item, _ in batch])
        except BaseException as error:
            for _, result in batch:
                result.set_exception(error)
        else:
            for (_, result), value in zip(batch, values, strict=True):
                result.set_result(value)
