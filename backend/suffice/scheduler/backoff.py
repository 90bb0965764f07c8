"""When to try again what has failed for a task."""

import time
from collections.abc import Hashable

FIRST_WAIT, LONGEST_WAIT = 20, 600  # seconds


class Backoff:
    """Keeps count of failures. The first is tried again in the next round, and then the wait doubles with each."""

    def __init__(self) -> None:
        self._failures: dict[Hashable, tuple[int, float]] = {}  # how many, and when the last one was

    def is_due(self, key: Hashable) -> bool:
        count, failed_at = self._failures.get(key, (0, 0))
        return count < 2 or time.monotonic() - failed_at >= min(FIRST_WAIT * 2 ** (count - 2), LONGEST_WAIT)

    def note_failure(self, key: Hashable) -> None:
        count, _ = self._failures.get(key, (0, 0))
        self._failures[key] = count + 1, time.monotonic()
