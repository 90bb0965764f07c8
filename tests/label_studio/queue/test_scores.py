from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from suffice_label_studio.queue.scores import rescore


@given(st.lists(st.none() | st.floats(-1, 2), max_size=30))
def test_scores_rise_inside_the_unit_interval_and_then_stay(stored):
    scores = rescore(stored)
    assert len(scores) == len(stored)
    assert all(before < after for before, after in pairwise([0, *scores, 1]))
    assert rescore(scores) == scores


@given(st.integers(0, 49), st.integers(0, 49))
def test_moving_one_task_changes_at_most_one_score(source, target):
    stored = rescore([None] * 50)
    stored.insert(target, stored.pop(source))
    assert sum(old != new for old, new in zip(stored, rescore(stored), strict=True)) == (source != target)
