"""How long jobs show progress, without knowing who is watching."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

T = TypeVar("T")


class Track(Protocol):
    """A function that a long job passes its items through, so that the caller can show progress."""

    def __call__(self, items: Iterable[T], description: str, total: int) -> Iterable[T]:
        """Yield `items`, showing how many of `total` have gone by."""


def silent(items: Iterable[T], description: str, total: int) -> Iterable[T]:
    """Pass the items through, and show no progress."""
    return items
