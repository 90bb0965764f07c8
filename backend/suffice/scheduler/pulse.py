"""Whether a project's scheduler is running, and what last went wrong for it. Any process can ask."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TextIO

from suffice.schemas import Schema, stored
from suffice.segment.fingerprints import short_digest
from suffice.store import Store


@stored("at", "reason")
@dataclass(frozen=True)
class Failure:
    """The last round that failed. It is stored by the project's address, since the server may not have answered."""

    at: float = 0
    reason: str = ""

    @classmethod
    def load(cls, store: Store, address: str) -> "Failure":
        return store.record(address, "failure", SCHEMA)

    @classmethod
    def note(cls, store: Store, address: str, reason: str) -> None:
        store.save_document(address, "failure", SCHEMA.dump(cls(time.time(), reason)))


SCHEMA = Schema(Failure, "A scheduler's last failure")


@contextmanager
def running(store: Store, project: str) -> Iterator[None]:
    """Show for the length of the block that a scheduler runs. The system releases the lock of a process that dies."""
    with _open(store, project) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def is_running(store: Store, project: str) -> bool:
    with _open(store, project) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _open(store: Store, project: str) -> TextIO:
    folder = store.path.parent / "locks"
    folder.mkdir(exist_ok=True)
    return (folder / f"{short_digest(project.encode())}.running").open("a")
