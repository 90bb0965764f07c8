import itertools

import numpy as np
import pulp
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.sparse import eye, kron

from suffice.planning import knapsack
from suffice.planning.knapsack import cheapest, fill, fill_to, solve
from suffice.planning.upgrades import OptionTable

option = st.tuples(st.integers(0, 100), st.integers(0, 60))
small = st.lists(st.tuples(option, option, option), min_size=1, max_size=6)


def total(table, choice):
    return table[np.arange(len(table)), choice].sum()


def every_choice(values, costs):
    return [(total(values, c), total(costs, c)) for c in itertools.product(range(3), repeat=len(values))]


def equation_2(values, costs, budget):
    """The whole problem in PuLP, as Jain & Grauman state it."""
    problem = pulp.LpProblem("whole", pulp.LpMaximize)
    picks = [[problem.add_variable(f"x{row}_{k}", cat=pulp.LpBinary) for k in range(3)] for row in range(len(values))]
    flat = [pick for row in picks for pick in row]
    problem += pulp.lpDot(values.ravel().tolist(), flat)
    problem += pulp.lpDot(costs.ravel().tolist(), flat) <= budget
    for row in picks:
        problem += pulp.lpSum(row) == 1
    problem.solve(pulp.COIN_CMD(path=pulp.PULP_CBC_CMD.pulp_cbc_path, msg=False))
    return pulp.value(problem.objective)


def images(count, seed, own_prices=False):
    random = np.random.default_rng(seed)
    values = np.column_stack([random.random((count, 2)).round(3), np.ones(count)])
    return values, np.tile([7.0, 20, 54], (count, 1)) * (random.uniform(0.6, 1.5, (count, 3)) if own_prices else 1)


@given(small, st.integers(0, 150), st.booleans())
def test_small_problems_match_brute_force(rows, spare, rule_out):
    values, costs = np.array(rows, float).transpose(2, 0, 1)
    if rule_out:
        values[0, 1] = -np.inf
    budget = np.where(np.isfinite(values), costs, np.inf).min(axis=1).sum() + spare
    best = max(value for value, cost in every_choice(values, costs) if cost <= budget)

    found = solve(OptionTable(values, costs), budget)
    assert total(costs, found.choice) <= budget
    assert total(values, found.choice) == found.reached == best <= found.bound + 1e-9


@given(small, st.floats(0, 1))
@settings(max_examples=25)
def test_the_reverse_matches_brute_force(rows, share):
    values, costs = np.array(rows, float).transpose(2, 0, 1)
    wanted = round(share * values.max(axis=1).sum())
    least = min(cost for value, cost in every_choice(values, costs) if value >= wanted)

    found = cheapest(OptionTable(values, costs), wanted)
    assert total(values, found.choice) >= wanted
    assert found.bound <= total(costs, found.choice) == least


@given(small, st.floats(0, 1))
def test_filling_to_a_value_reaches_it_above_the_bound_and_so_does_a_budget_of_its_cost(rows, share):
    values, costs = np.array(rows, float).transpose(2, 0, 1)
    tables, wanted = [OptionTable(values, costs)], round(share * values.max(axis=1).sum())
    least = min(cost for value, cost in every_choice(values, costs) if value >= wanted)

    found = fill_to(tables, wanted)
    assert total(values, found.choice) >= wanted
    assert found.bound - 1e-9 <= least <= total(costs, found.choice) == found.reached
    assert fill(tables, found.reached).reached >= wanted


@given(st.integers(5, 40), st.integers(0, 10**6), st.floats(11, 56), st.booleans())
@settings(max_examples=25)
def test_the_value_is_pulps_and_the_bound_holds_without_its_help(count, seed, seconds, own_prices):
    values, costs = images(count, seed, own_prices)
    budget = round(count * seconds, 2)
    best, found = equation_2(values, costs, budget), solve(OptionTable(values, costs), budget)
    assert (found.reached, found.gap) == (pytest.approx(best), 0)
    for limit in "QUICK", "CLOSE_CALLS":
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(knapsack, limit, 2)
            found = solve(OptionTable(values, costs), budget, tolerance=1)
        assert total(costs, found.choice) <= budget
        assert found.reached - 1e-6 <= best <= found.bound + 1e-6


@pytest.mark.parametrize("distinct", [1, 5, 3000])
def test_large_problems_keep_a_small_gap_under_the_lp_bound(distinct):
    values, costs = (np.resize(each, (3000, 3)) for each in images(distinct, 1))
    budget = 3000 * 16.3
    relaxed = linprog(-values.ravel(), [costs.ravel()], [budget], kron(eye(3000), np.ones((1, 3))), np.ones(3000))

    found = solve(OptionTable(values, costs), budget)
    assert total(costs, found.choice) <= budget
    assert -relaxed.fun - 1 < total(values, found.choice) <= found.bound <= -relaxed.fun + 1e-6
    assert found.gap <= 1e-4


@given(small, small, st.integers(0, 150))
def test_tables_of_different_widths_are_filled_within_the_budget_and_the_bound(wide, narrow, spare):
    first = OptionTable(*np.array(wide[:3], float).transpose(2, 0, 1))
    second = OptionTable(*np.array(narrow[:3], float)[:, :2].transpose(2, 0, 1))
    values = np.vstack([first.values, np.pad(second.values, ((0, 0), (0, 1)), constant_values=-np.inf)])
    costs = np.vstack([first.costs, np.pad(second.costs, ((0, 0), (0, 1)), constant_values=999)])
    budget = costs.min(axis=1).sum() + spare
    best = max(value for value, cost in every_choice(values, costs) if cost <= budget)

    found = fill([first, second], budget)
    assert total(costs, found.choice) <= budget
    assert total(values, found.choice) == found.reached <= best <= found.bound + 1e-9


def test_a_solver_that_cannot_run_leaves_the_ladders_choice(monkeypatch, tmp_path):
    table = OptionTable(np.array([[0, 6.0], [0, 5], [0, 5]]), np.array([[0, 5.1], [0, 5], [0, 5]]))
    assert solve(table, 10).reached == 10
    (broken := tmp_path / "cbc").write_bytes(b"\xcf\xfa\xed\xfe")  # as for another processor
    broken.chmod(0o755)
    monkeypatch.setattr(pulp.PULP_CBC_CMD, "pulp_cbc_path", str(broken))
    found = solve(table, 10)
    assert found.reached == fill([table], 10).reached == 6 and found.bound >= 10
