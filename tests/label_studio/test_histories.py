"""A seeded share of the histories that benchmarks/histories.py runs by the thousand."""

import pytest

from tests.label_studio.histories import live_through

SLOW_SEEDS = *range(4, 60), 295, 381, 588, 892  # the last four reach rare paths


@pytest.mark.parametrize("seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in SLOW_SEEDS)])
def test_no_history_breaks_a_promise(seed, tmp_path):
    assert live_through(seed, tmp_path)["rounds"]
