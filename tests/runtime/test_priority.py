import os
import queue
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import torch

from suffice.errors import SufficeError
from suffice.runtime import priority
from suffice.runtime.threads import one_core_a_thread
from suffice.settings import Settings
from suffice.workers import pool
from suffice.workers.pool import start_workers
from suffice.workspace import Workspace


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere a thread has no niceness of its own.")
def test_a_thread_steps_back_alone_and_only_once(monkeypatch):
    before = os.nice(0)
    monkeypatch.setattr(priority, "NICENESS", before + 2)
    with ThreadPoolExecutor(1, initializer=priority.lower_priority) as pool:
        pool.submit(priority.lower_priority)
        assert pool.submit(os.nice, 0).result() == min(before + 2, 19)
    assert os.nice(0) == before


@pytest.mark.parametrize(
    ("work", "beside", "cores", "pauses"),
    [
        ("due", "urgent", 2, False),
        ("due", "urgent", 1, True),
        ("ordinary", "urgent", 2, True),
        ("ordinary", "due", 2, False),
        ("bulk", "due", 2, True),
        ("urgent", "urgent", 1, False),
    ],
)
def test_who_gives_way_to_whom(monkeypatch, work, beside, cores, pauses):
    kinds = {"urgent": priority.urgent, "due": priority.due_soon, "ordinary": nullcontext}
    kinds["bulk"] = lambda: nullcontext(priority.lower_priority())
    has_paused = queue.Queue()

    def step():
        with kinds[work]():
            priority.give_way()
        has_paused.put(False)

    monkeypatch.setattr(priority, "CORES", cores)
    monkeypatch.setattr(priority, "time", SimpleNamespace(sleep=lambda _: has_paused.put(True)))
    with ThreadPoolExecutor(1) as other, kinds[beside]():
        other.submit(step)
        assert has_paused.get(timeout=60) == pauses


def test_a_backlog_drops_what_has_no_room_and_outlives_a_failure(caplog):
    backlog, gate, last = priority.Backlog(2), threading.Event(), Future()

    def fail():
        gate.wait(60)
        raise SufficeError("The host is down.")

    backlog.add(fail, "The first failed.")
    backlog.add(lambda: last.set_result("second"), "The second failed.")
    backlog.add(lambda: None, "The third was dropped.")
    gate.set()
    assert last.result(60) == "second"
    assert caplog.messages == [
        "The third was dropped. Too much is waiting already.",
        "The first failed. The host is down.",
    ]


def test_jobs_that_end_in_any_order_give_the_threads_back():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    first, second = one_core_a_thread(), one_core_a_thread()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    meanwhile = torch.get_num_threads()
    second.__exit__(None, None, None)
    after = torch.get_num_threads()
    torch.set_num_threads(before)
    assert (meanwhile, after) == (1, 2)


def test_a_scheduler_beside_the_backend_leaves_it_its_cores(monkeypatch):
    def forecast():
        with start_workers(Workspace().models(Settings()), Settings(), images=1) as pool:
            pool.run(lambda _: None)

    limits = []
    monkeypatch.setattr(pool, "one_core_a_thread", lambda: nullcontext(limits.append("set")))
    with ThreadPoolExecutor(1) as scheduler:
        scheduler.submit(forecast).result()
    assert limits == []
    forecast()
    assert limits == ["set"]
