"""The multiple-choice knapsack under every plan: one option for each row, and the most value within a budget.

Taking the upgrade steps in order gives a good choice, and a bound that no choice can beat. At the price where the
steps stop, most rows have a clear best option, and PuLP decides the close calls exactly.
"""

import logging
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from suffice.planning.upgrades import SLACK, OptionTable, UpgradeSteps

log = logging.getLogger(__name__)

QUICK = 1000  # up to this many rows, PuLP closes any gap
TOLERANCE = 1e-4  # the gap that a larger problem may keep
CLOSE_CALLS = 10_000  # the most rows left to PuLP
MOST_NODES = 2000  # bounds its search by work and not by time, so that a plan is repeatable


@dataclass(frozen=True)
class Solution:
    """A choice, and how far from the best it can be."""

    choice: np.ndarray  # a column for each row
    reached: float  # the value, or for a wanted value the cost
    bound: float  # which no other choice passes
    price: float  # the value of one more unit of cost

    @property
    def gap(self) -> float:
        """Return the most by which a better choice could beat this one, as a share of the larger."""
        short = abs(self.bound - self.reached)
        return short / max(self.bound, self.reached) if short > SLACK else 0


def fill(tables: Sequence[OptionTable], budget: float) -> Solution:
    """Return a good choice within the budget, with its bound. It needs no PuLP, so it is always quick.

    The budget must cover each row's cheapest option. The rows of the tables are numbered through.
    """
    return _fill(tables, UpgradeSteps.best_first(*tables), budget)


def fill_to(tables: Sequence[OptionTable], wanted: float) -> Solution:
    """Return a cheap choice whose total value is `wanted`, or else the highest there is, with its bound."""
    steps = UpgradeSteps.best_first(*tables)
    gains = steps.gains(*(table.values for table in tables))
    totals = _value(tables, steps.start) + np.append(0, gains.cumsum())
    taken = min(int(np.searchsorted(totals, wanted - SLACK)), len(steps))
    cost = steps.start_cost + float(steps.cost[:taken].sum())
    if taken == 0:
        return Solution(steps.choice_after(0), cost, cost, price=np.inf)
    price = float(gains[taken - 1] / steps.cost[taken - 1])
    choice, bound = steps.choice_after(taken), cost - max(0, totals[taken] - wanted) / price
    # The last step may have bought more than was needed, so search the whole budgets below it.
    low, high = math.ceil(bound - SLACK), math.ceil(cost - SLACK)
    while high - low > TOLERANCE * cost / 2:
        middle = (low + high) // 2
        smaller = steps.greedy_fill(middle)
        if _value(tables, smaller) >= wanted - SLACK:
            choice, high = smaller, middle
        else:
            low = middle + 1
    return Solution(choice, _cost(tables, choice), bound, price)


def solve(table: OptionTable, budget: float, tolerance: float = TOLERANCE) -> Solution:
    """Return the best choice within the budget, or for a large table one that is within `tolerance` of it."""
    steps = UpgradeSteps.best_first(table)
    found = _fill([table], steps, budget)
    if found.gap > (tolerance if len(table) > QUICK else 0):
        return _close(found, steps.choice_after(steps.affordable(budget)), table.values, table.costs, budget)
    return found


def cheapest(table: OptionTable, wanted: float) -> Solution:
    """Return the cheapest choice whose total value is `wanted`, or else the highest there is."""
    first = fill_to([table], wanted)
    choice, cost, bound = first.choice, first.reached, first.bound
    low = bound
    while cost - low > max(0.5, TOLERANCE * cost / 2):  # the last step may have bought more than was needed
        middle = (low + cost) / 2
        found = solve(table, middle)
        if found.reached < wanted <= found.bound and len(table) > QUICK:
            found = solve(table, middle, tolerance=0)
        if found.reached >= wanted - SLACK:
            choice, cost = found.choice, _total(table.costs, found.choice)
        else:
            low = middle
            bound = middle if found.bound < wanted else bound
    if np.array_equal(table.costs, table.costs.round()):  # no total lies between two whole numbers
        bound = np.ceil(bound - 1e-6)
    return Solution(choice, cost, float(bound), first.price)


def by_table(tables: Sequence[OptionTable], choice: np.ndarray) -> list[np.ndarray]:
    """Split a choice for all the tables' rows into one for each table."""
    return np.split(choice, np.cumsum([len(table) for table in tables])[:-1])


def _fill(tables: Sequence[OptionTable], steps: UpgradeSteps, budget: float) -> Solution:
    taken = steps.affordable(budget)
    choice, bound = steps.greedy_fill(budget), _value(tables, steps.choice_after(taken))
    if taken == len(steps):
        return Solution(choice, bound, bound, price=0)
    # The relaxation also buys a part of the first step that does not fit.
    price = float(
        steps.gains(*(table.values for table in tables), among=slice(taken, taken + 1))[0] / steps.cost[taken]
    )
    bound += price * (budget - steps.start_cost - float(steps.cost[:taken].sum()))
    return Solution(choice, _value(tables, choice), bound, price)


def _value(tables: Sequence[OptionTable], choice: np.ndarray) -> float:
    parts = zip(tables, by_table(tables, choice), strict=True)
    return sum(float(table.value_of(part).sum()) for table, part in parts)


def _cost(tables: Sequence[OptionTable], choice: np.ndarray) -> float:
    parts = zip(tables, by_table(tables, choice), strict=True)
    return sum(float(table.cost_of(part).sum()) for table, part in parts)


def _total(figures: np.ndarray, choice: np.ndarray) -> float:
    return float(figures[np.arange(len(figures)), choice].sum())


def _close(found: Solution, relaxed: np.ndarray, values: np.ndarray, costs: np.ndarray, budget: float) -> Solution:
    """Improve a choice by deciding its close calls exactly.

    An option lowers the bound by the profit that it gives up, so a better choice has only small losses.
    """
    profits = values - found.price * costs
    losses = profits.max(axis=1, keepdims=True) - profits
    hopeful = losses <= found.bound - found.reached + SLACK
    lead = np.partition(losses, 1, axis=1)[:, 1]  # of each row's best option over its second
    order = np.argsort(lead, kind="stable")
    close, clear = np.split(order, [min(CLOSE_CALLS, int((hopeful.sum(axis=1) > 1).sum()))])

    available = budget - _total(costs, relaxed) + _total(costs[close], relaxed[close])
    decided, proven = _branch_and_bound(np.where(hopeful[close], values[close], -np.inf), costs[close], available)
    choice = relaxed.copy()
    if decided is not None:
        choice[close] = decided
    if _total(values, choice) <= found.reached + SLACK:
        choice = found.choice
    value = _total(values, choice)
    bound = max(value, found.bound - lead[clear].min(initial=np.inf)) if proven else found.bound
    return Solution(choice, value, bound, found.price)


def _branch_and_bound(values: np.ndarray, costs: np.ndarray, budget: float) -> tuple[np.ndarray | None, bool]:
    """Return the best choice that CBC finds, if any, and whether it is proven best.

    Only the number of rows that pay each cost is held to be whole. What remains is an assignment problem,
    whose solutions come out whole by themselves, and the search no longer tries equal costs in every order.
    """
    import pulp

    problem = pulp.LpProblem("plan", pulp.LpMaximize)
    places = list(zip(*np.nonzero(np.isfinite(values)), strict=True))
    picks = {(row, k): problem.add_variable(f"x{row}_{k}", 0, 1) for row, k in places}
    by_row, by_cost = defaultdict(list), defaultdict(list)
    for place, pick in picks.items():
        by_row[place[0]].append(pick)
        by_cost[float(costs[place])].append(pick)
    counts = {cost: problem.add_variable(f"n{index}", 0, None, pulp.LpInteger) for index, cost in enumerate(by_cost)}

    problem += pulp.LpAffineExpression((pick, float(values[place])) for place, pick in picks.items())
    problem += pulp.lpSum(cost * count for cost, count in counts.items()) <= budget + SLACK
    for options in by_row.values():
        problem += pulp.lpSum(options) == 1
    for cost, count in counts.items():
        problem += pulp.lpSum(by_cost[cost]) == count
    # Preprocessing would substitute the counts away.
    options = ["preprocess off", "cuts off", "increment 1e-9"]
    path = pulp.PULP_CBC_CMD.pulp_cbc_path
    try:
        problem.solve(pulp.COIN_CMD(path=path, msg=False, maxNodes=MOST_NODES, options=options))
    except (pulp.PulpSolverError, OSError):
        _warn_that_solver_fails()
        return None, False
    if problem.sol_status not in (pulp.LpSolutionOptimal, pulp.LpSolutionIntegerFeasible):
        return None, False

    shares = np.zeros(values.shape)
    for place, pick in picks.items():
        shares[place] = pick.value()
    choice = shares.argmax(axis=1)
    if _total(costs, choice) > budget + SLACK:  # CBC tolerates a slight excess; a plan may not
        return None, False
    return choice, problem.sol_status == pulp.LpSolutionOptimal and bool(shares.max(axis=1).min() > 1 - 1e-6)


@cache
def _warn_that_solver_fails() -> None:
    log.warning(
        "PuLP's solver does not run here, so plans may fall slightly short of the best. On Apple silicon it needs "
        "Rosetta."
    )
