import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from suffice.runtime.cache import SeenKeys, SharedCache


def test_the_least_recently_used_go_first_once_the_weight_is_reached():
    cache, made = SharedCache(6, len), []
    for word in "aa", "bb", "cc", "aa", "dd", "aa", "cc", "bb", "too heavy", "too heavy", "aa":
        assert cache.get(word, lambda word=word: made.append(word) or word) == word
    assert made == ["aa", "bb", "cc", "dd", "bb", "too heavy", "aa"]


def test_a_failure_is_not_kept():
    cache = SharedCache(1)
    with pytest.raises(ZeroDivisionError):
        cache.get("key", lambda: 1 / 0)
    assert cache.get("key", lambda: 2) == 2


def test_a_second_thread_waits_for_the_value_that_the_first_is_making():
    cache, begun = SharedCache(1), threading.Event()

    def make_once_awaited():
        begun.set()
        deadline = time.monotonic() + 60
        while not cache.is_awaited("key") and time.monotonic() < deadline:
            time.sleep(0.001)
        return cache.is_awaited("key")

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(cache.get, "key", make_once_awaited)
        assert begun.wait(60)
        assert cache.get("key", lambda: "made twice") is True
    assert first.result() is True
    assert not cache.is_awaited("key")


def test_a_key_is_new_only_until_it_is_seen_and_again_once_forgotten():
    seen = SeenKeys(2)
    assert [key for key in "aabacab" if seen.is_first_time(key)] == ["a", "b", "c", "b"]
