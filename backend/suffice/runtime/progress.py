"""How long jobs show progress, without knowing who is watching."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

T = TypeVar("T")


class Track(Protocol):
    def __call__(self, items: Iterable[T], description: str, total: int) -> Iterable[T]:
        """Yield `items`, showing how many of `total` have gone by."""


def silent(items: Iterable[T], description: str, total: int) -> Iterable[T]:
    return items
