"""The multiple-choice knapsack under every plan: one option for each row, most value within a budget.

The ladder gives a good choice, and a bound that no choice can beat. At the price where the ladder stops,
most rows have a clear best option, and PuLP decides the close calls exactly.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from suffice.planning.upgrades import SLACK, UpgradeSteps

QUICK = 1000  # up to this many rows, PuLP closes any gap
TOLERANCE = 1e-4  # the gap that a larger problem may keep
CLOSE_CALLS = 10_000  # the most rows left to PuLP
MOST_NODES = 2000  # bounds its search by work and not by time, so that a plan is repeatable


@dataclass(frozen=True)
class Solution:
    choice: np.ndarray  # a column for each row
    reached: float  # the value, or for `cheapest` the cost
    bound: float  # which no other choice passes
    price: float  # the value of one more unit of cost

    @property
    def gap(self) -> float:
        """The most by which a better choice could beat this one, as a share of the larger."""
        short = abs(self.bound - self.reached)
        return short / max(self.bound, self.reached) if short > SLACK else 0


def solve(values: np.ndarray, costs: np.ndarray, budget: float, tolerance: float = TOLERANCE) -> Solution:
    """`values` and `costs` are N x K. A value of minus infinity rules an option out.

    The budget must cover each row's cheapest option.
    """
    ladder = UpgradeSteps.of(values, costs)
    spare = budget - _total(costs, ladder.start)
    steps = int(ladder.reach(spare))
    relaxed = ladder.options_after(steps)
    bound = _total(values, relaxed)
    if steps == len(ladder.cost):
        return Solution(relaxed, bound, bound, price=0)

    price = float(ladder.gains(values, steps) / ladder.cost[steps])  # the relaxation buys a part of this step
    bound += price * (budget - _total(costs, relaxed))
    choice = ladder.climb(spare)
    found = Solution(choice, _total(values, choice), bound, price)
    if found.gap > (tolerance if len(values) > QUICK else 0):
        return _close(found, relaxed, values, costs, budget)
    return found


def cheapest(values: np.ndarray, costs: np.ndarray, wanted: float) -> Solution:
    """The reverse: the least cost for a total value of `wanted`, which must be within reach."""
    ladder = UpgradeSteps.of(values, costs)
    totals = _total(values, ladder.start) + np.append(0, ladder.gains(values).cumsum())
    steps = min(int(np.searchsorted(totals, wanted - SLACK)), len(ladder.cost))
    choice = ladder.options_after(steps)
    cost = _total(costs, choice)
    if steps == 0:
        return Solution(choice, cost, cost, price=np.inf)

    price = float(ladder.gains(values, steps - 1) / ladder.cost[steps - 1])
    low = bound = cost - max(0, totals[steps] - wanted) / price
    while cost - low > max(0.5, TOLERANCE * cost / 2):  # the last step may have bought more than was needed
        middle = (low + cost) / 2
        found = solve(values, costs, middle)
        if found.reached < wanted <= found.bound and len(values) > QUICK:
            found = solve(values, costs, middle, tolerance=0)
        if found.reached >= wanted - SLACK:
            choice, cost = found.choice, _total(costs, found.choice)
        else:
            low, bound = middle, middle if found.bound < wanted else bound
    if np.array_equal(costs, costs.round()):  # no total lies between two whole numbers
        bound = np.ceil(bound - 1e-6)
    return Solution(choice, cost, float(bound), price)


def _total(table: np.ndarray, choice: np.ndarray) -> float:
    return float(table[np.arange(len(table)), choice].sum())


def _close(found: Solution, relaxed: np.ndarray, values: np.ndarray, costs: np.ndarray, budget: float) -> Solution:
    """An option lowers the bound by the profit that it gives up, so a better choice has only small losses."""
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
    """The best choice that CBC finds, if any, and whether it is proven best.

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
    problem.solve(pulp.COIN_CMD(path=path, msg=False, maxNodes=MOST_NODES, options=options))
    if problem.sol_status not in (pulp.LpSolutionOptimal, pulp.LpSolutionIntegerFeasible):
        return None, False

    shares = np.zeros(values.shape)
    for place, pick in picks.items():
        shares[place] = pick.value()
    choice = shares.argmax(axis=1)
    if _total(costs, choice) > budget + SLACK:  # CBC tolerates a slight excess; a plan may not
        return None, False
    return choice, problem.sol_status == pulp.LpSolutionOptimal and bool(shares.max(axis=1).min() > 1 - 1e-6)
