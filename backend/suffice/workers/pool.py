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
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.metadata import version
from typing import Any, TypeVar

from suffice.errors import ImageError, SufficeError
from suffice.forecast.model_set import ModelSet
from suffice.runtime.priority import lower_priority
from suffice.runtime.threads import CORES, GPU_THREADS, WORKERS, in_threads, limit_cores, one_core_a_thread
from suffice.settings import Settings
from suffice.workspace import Workspace

T = TypeVar("T")
R = TypeVar("R")
ModelCall = Callable[[ModelSet], R]  # the work on one image; it must survive pickling

FEW = 32  # images, which are not worth starting processes for
MOST_PROCESSES = 8  # by default, since each holds the models
PATIENCE = 30  # seconds for a scheduler to answer, and to have a worker

_starting = threading.Lock()


@dataclass(frozen=True)
class Workers:
    """Runs the calls of one long job, all with the same models."""

    models: ModelSet  # this process's copy of them, whose keys the results are stored under
    run: Callable[[ModelCall[Any]], Any]  # waits for the call's result
    width: int  # calls to have under way, so that no worker waits for one

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Apply `work`, which calls `run`, to enough items at once to keep every worker busy."""
        return in_threads(work, items, self.width)


@contextmanager
def start_workers(models: ModelSet, settings: Settings, images: int) -> Iterator[Workers]:
    """Yield workers for so many images, which use `models`. Those must be the ones that `settings` name.

    Nothing is loaded before the first call, so that stored results do not wait for it.
    """
    with ExitStack() as stack:
        if settings.dask:
            yield _cluster(stack, models, settings, settings.dask)
        elif images <= FEW and not settings.workers:
            yield _threads(stack, models, WORKERS)
        elif _uses_gpu(settings):  # its threads share one copy of the models, and their images go in batches
            yield _threads(stack, models, settings.workers or GPU_THREADS)
        else:
            yield _processes(stack, models, settings)


def _uses_gpu(settings: Settings) -> bool:
    if settings.device == "cpu" or (settings.device == "auto" and version("torch").endswith("+cpu")):
        return False  # without loading PyTorch into a process that would not need it
    from suffice.compute.hardware import Hardware

    return Hardware.of(settings).device.type != "cpu"


def _threads(stack: ExitStack, models: ModelSet, width: int) -> Workers:
    # A job on another thread than the main one runs beside a backend, whose prompts must keep their cores.
    is_alone = threading.current_thread() is threading.main_thread()
    share_cores = cache(lambda: stack.enter_context(one_core_a_thread()))

    def run(call: ModelCall[R]) -> R:
        if is_alone:
            with _starting:
                share_cores()
        return call(models)

    return Workers(models, run, width)


def _processes(stack: ExitStack, models: ModelSet, settings: Settings) -> Workers:
    count = settings.workers or min(MOST_PROCESSES, CORES)
    pool = stack.enter_context(ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _follow_parent))
    expected = _edition(models)

    def run(call: ModelCall[R]) -> R:
        try:
            return pool.submit(_work, settings, expected, call).result()
        except BrokenProcessPool as error:
            raise SufficeError(
                "A worker process died, perhaps for lack of memory. Run this again with fewer --workers; "
                "it carries on where it stopped."
            ) from error

    return Workers(models, run, 2 * count)


def _cluster(stack: ExitStack, models: ModelSet, settings: Settings, address: str) -> Workers:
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
    expected = _edition(models)

    def run(call: ModelCall[R]) -> R:
        try:
            result: R = client.submit(_work, settings, expected, call, pure=False).result()
        except distributed.KilledWorker as error:
            raise ImageError("was on one worker after another as they died") from error
        except (CancelledError, OSError, distributed.client.ClosedClientError) as error:
            raise SufficeError(f"The Dask cluster was lost ({error}). Run this again to carry on.") from error
        return result

    return Workers(models, run, 2 * sum(client.nthreads().values()))


def _edition(models: ModelSet) -> str:
    """Describe the code and the models on which a result depends."""
    return f"Suffice {version('suffice')} with models {models.version}"


# The rest runs in a worker's process.


def _work(settings: Settings, expected: str, call: ModelCall[R]) -> R:
    with _starting:
        models = _models_of_edition(settings, expected)
    return call(models)


@lru_cache(maxsize=4)
def _models_of_edition(settings: Settings, expected: str) -> ModelSet:
    """Return the job's models, and keep them for its later calls even if their folder gets new ones.

    Other models than the expected ones are refused, since their results would be stored under the wrong key.
    """
    models = _worker_workspace().models(settings)
    edition = _edition(models)
    if edition != expected:
        raise SufficeError(
            f"A worker has {edition}, and this machine {expected}. Install the same everywhere. "
            "If the models have just been replaced, run this again."
        )
    return models


@cache
def _worker_workspace() -> Workspace:
    """Set up this process as a worker. Its own settings and store play no part in any job."""
    limit_cores(1)
    return Workspace(Settings())


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent process, and end when it ends, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    lower_priority()

    def leave_with(parent: Any) -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=leave_with, args=[multiprocessing.parent_process()], daemon=True).start()
