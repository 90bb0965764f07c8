"""A bounded cache for values that are slow to make, shared between threads."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Generic, TypeVar

V = TypeVar("V")


class SharedCache(Generic[V]):
    """Keeps the most recently used values, up to a total weight. The newest stays, however heavy."""

    def __init__(self, capacity: int, weigh: Callable[[V], int] = lambda _: 1) -> None:
        self._capacity, self._weigh = capacity, weigh
        self._lock = threading.Lock()
        self._values: OrderedDict[Hashable, V] = OrderedDict()
        self._making: dict[Hashable, Future[V]] = {}
        self._awaited: set[Hashable] = set()

    def get(self, key: Hashable, make: Callable[[], V]) -> V:
        """Threads that ask for one key at once share one call of `make`. A failure is not kept."""
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
                return self._values[key]
            theirs = self._making.get(key)
            if theirs:
                self._awaited.add(key)
            else:
                ours = self._making[key] = Future()
        if theirs:
            return theirs.result()
        try:
            ours.set_result(make())
            self._keep(key, ours.result())
        except BaseException as error:
            ours.set_exception(error)
        finally:
            with self._lock:
                del self._making[key]
                self._awaited.discard(key)
        return ours.result()

    def is_awaited(self, key: Hashable) -> bool:
        """Whether a second thread is waiting for this value to be made."""
        return key in self._awaited

    def _keep(self, key: Hashable, value: V) -> None:
        with self._lock:
            self._values[key] = value
            while len(self._values) > 1 and sum(map(self._weigh, self._values.values())) > self._capacity:
                self._values.popitem(last=False)
