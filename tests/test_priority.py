import os
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor

import pytest

from suffice import priority
from suffice.errors import SufficeError


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere a thread has no niceness of its own.")
def test_a_thread_steps_back_alone_and_only_once(monkeypatch):
    before = os.nice(0)
    monkeypatch.setattr(priority, "NICENESS", before + 2)
    with ThreadPoolExecutor(1, initializer=priority.step_back) as pool:
        pool.submit(priority.step_back)
        assert pool.submit(os.nice, 0).result() == min(before + 2, 19)
    assert os.nice(0) == before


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
