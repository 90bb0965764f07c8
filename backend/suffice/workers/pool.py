"""Where the models run for a long job: in this process, in processes beside it, or on a Dask cluster.

This process reads the images and keeps the store. A worker gets an image's bytes and gives back the
result, so it needs no shared disk and no credentials, and its work can be repeated if it dies.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any, TypeVar

from suffice.errors import ImageError, SufficeError
from suffice.runtime.priority import lower_priority
from suffice.runtime.threads import WORKERS, in_threads, keep_to_one_core, one_core_a_thread
from suffice.settings import Settings
from suffice.workspace import Workspace

T = TypeVar("T")
R = TypeVar("R")
Job = Callable[[Workspace], R]  # must survive pickling

FEW = 32  # images, which are not worth starting processes for
MOST_PROCESSES = 8  # by default, since each holds the models
PATIENCE = 30  # seconds for a scheduler to answer, and to have a worker

_starting = threading.Lock()


@dataclass(frozen=True)
class Workers:
    run: Callable[[Job[Any]], Any]  # waits for the job's result
    width: int  # jobs to have under way, so that no worker waits for one

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """For `work` that calls `run`."""
        return in_threads(work, items, self.width)


@contextmanager
def start_workers(workspace: Workspace, settings: Settings, images: int) -> Iterator[Workers]:
    """Nothing is loaded before the first job, so that stored results do not wait for it."""
    count = settings.workers or min(MOST_PROCESSES, os.cpu_count() or 1)
    with ExitStack() as stack:
        if settings.dask:
            yield _cluster(stack, workspace, settings.dask)
        elif images <= FEW and not settings.workers:
            yield _threads(stack, workspace)
        else:
            yield _processes(stack, workspace, count)


def _threads(stack: ExitStack, workspace: Workspace) -> Workers:
    # A job on another thread than the main one runs beside a backend, whose prompts must keep every core.
    is_alone = threading.current_thread() is threading.main_thread()
    share_cores = cache(lambda: stack.enter_context(one_core_a_thread() if is_alone else nullcontext()))

    def run(job: Job[R]) -> R:
        with _starting:
            share_cores()
        return job(workspace)

    return Workers(run, WORKERS)


def _processes(stack: ExitStack, workspace: Workspace, count: int) -> Workers:
    pool = stack.enter_context(ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _follow_parent))
    expected = _edition(workspace)

    def run(job: Job[R]) -> R:
        try:
            return pool.submit(_work, workspace.settings, expected, job).result()
        except BrokenProcessPool as error:
            raise SufficeError(
                "A worker process died, perhaps for lack of memory. Run this again with fewer --workers; "
                "it carries on where it stopped."
            ) from error

    return Workers(run, 2 * count)


def _cluster(stack: ExitStack, workspace: Workspace, address: str) -> Workers:
    try:
        import distributed
    except ImportError as error:
        raise SufficeError("--dask needs Dask. Install it with `pip install 'suffice[dask]'`.") from error
    try:
        client: Any = stack.enter_context(distributed.Client(address, timeout=PATIENCE, set_as_default=False))
    except (OSError, ValueError) as error:
        raise SufficeError(f"No Dask scheduler answers at {address}. Give it as tcp://HOST:8786.") from error
    try:
        client.wait_for_workers(1, PATIENCE)
    except TimeoutError as error:
        raise SufficeError(f"The Dask cluster has no workers. Start some with `dask worker {address}`.") from error
    expected = _edition(workspace)

    def run(job: Job[R]) -> R:
        try:
            result: R = client.submit(_work, workspace.settings, expected, job, pure=False).result()
        except distributed.KilledWorker as error:
            raise ImageError("was on one worker after another as they died") from error
        except (CancelledError, OSError, distributed.client.ClosedClientError) as error:
            raise SufficeError(f"The Dask cluster was lost ({error}). Run this again to carry on.") from error
        return result

    return Workers(run, 2 * sum(client.nthreads().values()))


def _work(settings: Settings, expected: str, job: Job[R]) -> R:
    with _starting:
        workspace, edition = _workspace(settings)
    if edition != expected:  # its results would be stored as ours
        raise SufficeError(f"A worker has {edition}, and this machine {expected}. Install the same everywhere.")
    return job(workspace)


@cache
def _workspace(settings: Settings) -> tuple[Workspace, str]:
    keep_to_one_core()
    workspace = Workspace(settings)
    return workspace, _edition(workspace)


def _edition(workspace: Workspace) -> str:
    return f"Suffice {version('suffice')} with models {workspace.forecaster.version}"


def _follow_parent() -> None:
    """Ctrl-C is the parent's to handle. If the parent is killed, its workers must not stay behind."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    lower_priority()

    def leave_with(parent: Any) -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=leave_with, args=[multiprocessing.parent_process()], daemon=True).start()
