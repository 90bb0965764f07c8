import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from suffice.runtime import priority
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


@pytest.mark.parametrize("pressing", [priority.urgent, priority.due_soon])
def test_pressing_work_gets_the_value_that_bulk_work_has_paused_in_making(pressing):
    outer, inner, begun = SharedCache(1), SharedCache(1), threading.Event()

    def make():
        begun.set()
        priority.give_way()
        return "made once"

    with ThreadPoolExecutor(1, initializer=priority.lower_priority) as bulk, pressing():
        first = bulk.submit(outer.get, "key", lambda: inner.get("key", make))
        assert begun.wait(60)
        assert outer.get("key", lambda: "made twice") == first.result(60) == "made once"


def test_a_key_is_new_only_until_it_is_seen_and_again_once_forgotten():
    seen = SeenKeys(2)
    assert [key for key in "aabacab" if seen.is_first_time(key)] == ["a", "b", "c", "b"]
