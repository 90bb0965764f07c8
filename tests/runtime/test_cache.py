import pytest

from suffice.runtime.cache import SharedCache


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
