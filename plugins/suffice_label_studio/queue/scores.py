"""Scores that put tasks in a given order, changing as few stored scores as possible."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

LAST = 1.0  # for tasks that are not served
NARROWEST_GAP = 1e-9


def rescore(stored: Sequence[float | None]) -> list[float]:
    """Return rising scores strictly between 0 and 1, given each task's stored score in the wanted order.

    >>> rescore([0.2, 0.9, 0.4, 0.6])
    [0.2, 0.3, 0.4, 0.6]
    """
    kept = {-1: 0.0, **dict(_longest_rise(stored)), len(stored): LAST}
    between = np.interp(range(len(stored)), list(kept), list(kept.values())).round(12).tolist()
    scores = [kept.get(position, score) for position, score in enumerate(between)]
    if any(after - before < NARROWEST_GAP for before, after in pairwise([0, *scores, LAST])):
        return rescore([None] * len(stored))
    return scores


def _longest_rise(stored: Sequence[float | None]) -> list[tuple[int, float]]:
    """Return the longest strictly rising subsequence, as (position, score), found by patience sorting."""
    ends: list[tuple[float, int]] = []  # for each length, the lowest score that ends a rise, and its place
    previous = {}
    for position, score in enumerate(stored):
        if score is not None and 0 < score < LAST:
            length = bisect_left(ends, (score, -1))
            previous[position] = ends[length - 1] if length else None
            ends[length : length + 1] = [(score, position)]
    rise = []
    end = ends[-1] if ends else None
    while end:
        score, position = end
        rise.append((position, score))
        end = previous[position]
    return rise[::-1]
