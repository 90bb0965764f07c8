"""The multiple-choice knapsack under every plan: one option for each row, most value within a budget.

Its LP relaxation is solved by a price on cost. At that price most rows have a clear best option, and
PuLP decides the close calls exactly.
"""

import numpy as np
import pulp

CLOSE_CALLS = 120  # rows left to PuLP
MOST_NODES = 2000  # bounds the search by work and not by time, so that a plan is repeatable
SLACK = 1e-9  # for rounding in sums of seconds


def solve(values: np.ndarray, costs: np.ndarray, budget: float) -> np.ndarray:
    """The chosen column of each row of N x K `values` and `costs`.

    A value of minus infinity rules an option out. The budget must cover each row's cheapest option.
    """
    rows = np.arange(len(values))
    price = _price(values, costs, budget)
    choice = _best_at(price, values, costs)
    if price == 0:
        return choice

    profits = values - price * costs
    rivals = np.where(costs == costs[rows, choice, None], -np.inf, profits)
    lead = profits[rows, choice] - rivals.max(axis=1)
    close = np.sort(np.argsort(lead, kind="stable")[:CLOSE_CALLS])
    _fill(choice, values, costs, budget, price)
    available = budget - costs[rows, choice].sum() + costs[close, choice[close]].sum()
    exact = _solve_exactly(values[close], costs[close], available)
    if exact is not None and values[close, exact].sum() > values[close, choice[close]].sum() + SLACK:
        choice[close] = exact
    return choice


def _best_at(price: float, values: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Each row's most profitable option; the cheapest of those that tie."""
    profits = values - price * costs
    best: np.ndarray = np.where(profits == profits.max(axis=1, keepdims=True), costs, np.inf).argmin(axis=1)
    return best


def _price(values: np.ndarray, costs: np.ndarray, budget: float) -> float:
    """The least price of a second at which the most profitable options fit the budget."""

    def fits(price: float) -> bool:
        return bool(costs[np.arange(len(costs)), _best_at(price, values, costs)].sum() <= budget + SLACK)

    if fits(0):
        return 0
    low, high = 1e-12, 1e12
    for _ in range(45):
        middle = (low * high) ** 0.5
        low, high = (low, middle) if fits(middle) else (middle, high)
    return high


def _fill(choice: np.ndarray, values: np.ndarray, costs: np.ndarray, budget: float, price: float) -> None:
    """Rows that are alike tie at the price, and all take their cheaper option. Raise as many as fit."""
    rows = np.arange(len(values))
    left = budget - costs[rows, choice].sum()
    dearer = _best_at(price * (1 - 1e-9), values, costs)
    for row in np.flatnonzero(dearer != choice):
        extra = costs[row, dearer[row]] - costs[row, choice[row]]
        if extra <= left + SLACK:
            choice[row], left = dearer[row], left - extra


def _solve_exactly(values: np.ndarray, costs: np.ndarray, budget: float) -> np.ndarray | None:
    """Jain & Grauman's equation 2, as an integer program. None if the search ends without a solution."""
    problem = pulp.LpProblem("plan", pulp.LpMaximize)
    picks = [
        {k: problem.add_variable(f"x{row}_{k}", cat=pulp.LpBinary) for k in np.flatnonzero(np.isfinite(options))}
        for row, options in enumerate(values)
    ]
    terms = [(row, k, pick) for row, options in enumerate(picks) for k, pick in options.items()]
    problem += pulp.lpSum(float(values[row, k]) * pick for row, k, pick in terms)
    problem += pulp.lpSum(float(costs[row, k]) * pick for row, k, pick in terms) <= budget
    for options in picks:
        problem += pulp.lpSum(options.values()) == 1
    problem.solve(pulp.COIN_CMD(path=pulp.PULP_CBC_CMD.pulp_cbc_path, msg=False, maxNodes=MOST_NODES))
    if problem.sol_status not in (pulp.LpSolutionOptimal, pulp.LpSolutionIntegerFeasible):
        return None
    choice = np.array([max(options, key=lambda k: options[k].value()) for options in picks])
    # CBC tolerates a slight excess; a plan may not.
    return choice if costs[np.arange(len(costs)), choice].sum() <= budget + SLACK else None
