import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from suffice.runtime.batches import Batches


def test_calls_that_arrive_during_a_batch_share_the_next_ones_and_their_errors():
    sizes, started, release = [], threading.Event(), threading.Event()

    def invert(numbers):
        sizes.append(len(numbers))
        started.set()
        assert release.wait(60)
        return [1 / number for number in numbers]

    batches = Batches(invert, size=3)
    with ThreadPoolExecutor(6) as pool:
        calls = [pool.submit(batches, 1)]
        assert started.wait(60)
        for number in 2, 4, 5, 0, 8:
            calls.append(pool.submit(batches, number))
            while len(batches._waiting) < len(calls) - 1:
                time.sleep(0.001)
        release.set()
    assert sizes == [1, 3, 2]
    assert [call.result() for call in calls[:4]] == [1, 0.5, 0.25, 0.2]
    for call in calls[4:]:
        with pytest.raises(ZeroDivisionError):
            call.result()
