import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.sparse import eye, kron

from suffice.plan.knapsack import solve

option = st.tuples(st.integers(0, 100), st.integers(0, 60))


@given(st.lists(st.tuples(option, option, option), min_size=1, max_size=6), st.integers(0, 150), st.booleans())
def test_small_problems_match_brute_force(rows, spare, rule_out):
    values, costs = np.array(rows, float).transpose(2, 0, 1)
    if rule_out:
        values[0, 1] = -np.inf
    budget = np.where(np.isfinite(values), costs, np.inf).min(axis=1).sum() + spare
    each = np.arange(len(rows))
    feasible = [c for c in itertools.product(range(3), repeat=len(rows)) if costs[each, c].sum() <= budget]

    choice = solve(values, costs, budget)
    assert costs[each, choice].sum() <= budget
    assert values[each, choice].sum() == max(values[each, c].sum() for c in feasible)


@pytest.mark.parametrize("distinct", [1, 5, 3000])
def test_large_problems_come_within_one_task_of_the_lp_bound(distinct):
    chances = np.resize(np.sort(np.random.default_rng(1).random((distinct, 2))), (3000, 2))
    values, costs = np.column_stack([chances, np.ones(3000)]), np.tile([7.0, 20, 54], (3000, 1))
    budget = 3000 * 16.3
    relaxed = linprog(-values.ravel(), [costs.ravel()], [budget], kron(eye(3000), np.ones((1, 3))), np.ones(3000))

    choice = solve(values, costs, budget)
    assert costs[range(3000), choice].sum() <= budget
    assert values[range(3000), choice].sum() > -relaxed.fun - 1
