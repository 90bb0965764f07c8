"""Bounded caches that threads share: one for values that are slow to make, and one for things to do only once."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Generic, TypeVar

from cachetools import LRUCache

from suffice.runtime.priority import waiting_for

V = TypeVar("V")


class SharedCache(Generic[V]):
    """Keeps the most recently used values, up to a total weight. The newest stays, however heavy."""

    def __init__(self, capacity: int, weigh: Callable[[V], int] = lambda _: 1) -> None:
        # LRUCache refuses a value that outweighs its capacity, so such a value counts as filling it exactly.
        self._values: LRUCache[Hashable, V] = LRUCache(capacity, lambda value: min(weigh(value), capacity))
        self._lock = threading.Lock()
        self._making: dict[Hashable, tuple[int, Future[V]]] = {}  # with the thread that makes it

    def get(self, key: Hashable, make: Callable[[], V]) -> V:
        """Return the key's value, and call `make` for it if the cache has none.

        Threads that ask for one key at once share one call of `make`, and its failure too. A failure is not kept.
        """
        with self._lock:
            if key in self._values:
                return self._values[key]
            is_first = key not in self._making
            maker, result = self._making.setdefault(key, (threading.get_ident(), Future()))
        if is_first:
            self._make(key, make, result)
        with waiting_for(maker):
            return result.result()

    def _make(self, key: Hashable, make: Callable[[], V], result: Future[V]) -> None:
        try:
            value = make()
            with self._lock:
                self._values[key] = value
            result.set_result(value)
        except BaseException as error:
            result.set_exception(error)
        finally:
            with self._lock:
                del self._making[key]


class SeenKeys:
    """Remembers the most recently seen keys, so that something is done only once for each."""

    def __init__(self, capacity: int) -> None:
        self._keys: LRUCache[Hashable, None] = LRUCache(capacity)
        self._lock = threading.Lock()

    def is_first_time(self, key: Hashable) -> bool:
        """Note the key, and tell whether it is new, or was last seen so long ago that it has been forgotten."""
        with self._lock:
            is_new = key not in self._keys
            self._keys[key] = None
        return is_new
