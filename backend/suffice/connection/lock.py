"""One writer a project. The system releases the lock of a process that dies."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from suffice.errors import SufficeError
from suffice.servers.protocol import Project
from suffice.store import Store


@contextmanager
def exclusively(store: Store, project: Project) -> Iterator[None]:
    """Hold the project's lock, or refuse at once if another scheduler or plan holds it."""
    name = hashlib.sha256(project.key.encode()).hexdigest()[:16]
    lock = FileLock(store.path.parent / "locks" / name, blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout as error:
        raise SufficeError(
            f"A scheduler or a plan is already at work on {project.title!r}. Stop that first. "
            "`suffice connect --budget` changes a running scheduler's budget."
        ) from error
    try:
        yield
    finally:
        lock.release()
