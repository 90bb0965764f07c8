"""Each task's tool, number of annotators and rank.

A plan's value is the expected number of distinct masks that are good enough: docs/methods.md.
"""

from dataclasses import dataclass

import numpy as np

from suffice.plan import knapsack

READINGS = 3  # an ambiguous image is taken to have this many interpretations, equally likely
MOST_ANNOTATORS = 5  # as many as Gurari et al. collect; a sixth rarely finds anything new


@dataclass(frozen=True)
class Demand:
    """N tasks, as arrays."""

    worth: np.ndarray  # N x 3: good masks expected from one answer with each tool; -inf rules a tool out
    seconds: np.ndarray  # N x 3: the price of that answer
    ambiguity: np.ndarray
    answered: np.ndarray  # people who have answered
    promised: np.ndarray  # further answers that must be funded
    most: np.ndarray  # the most people that the task may have in all


@dataclass(frozen=True)
class Allocation:
    tool: np.ndarray  # an index into TOOLS
    added: np.ndarray  # further answers to buy
    order: np.ndarray  # task indices, first served first
    minimum: float  # seconds for promises, and for one quickest answer to every unanswered task


def interpretations(ambiguity: np.ndarray, people: np.ndarray) -> np.ndarray:
    """How many different interpretations that many people are expected to draw."""
    found: np.ndarray = (1 - ambiguity) * (people > 0) + ambiguity * READINGS * (1 - (1 - 1 / READINGS) ** people)
    return found


def allocate(demand: Demand, budget: float) -> Allocation:
    """Every task gets a first answer before any gets a better tool or a second opinion.

    `budget` must cover the promised answers.
    """
    counts = np.arange(MOST_ANNOTATORS + 1)
    ambiguity, answered = demand.ambiguity[:, None], demand.answered[:, None]
    gain = interpretations(ambiguity, answered + counts) - interpretations(ambiguity, answered)
    usable = np.isfinite(demand.worth)
    values = gain[..., None] * np.where(usable, demand.worth, 0)[:, None]  # task, count, tool
    costs = counts[:, None] * demand.seconds[:, None]

    rows = np.arange(len(values))
    quickest = np.where(usable, demand.seconds, np.inf).argmin(axis=1)
    fewest = np.maximum(demand.promised, (demand.answered == 0) & (demand.most > 0))
    floor = costs[rows, fewest, quickest]
    if floor.sum() <= budget + knapsack.SLACK:
        most = np.maximum(fewest, demand.most - demand.answered)
        allowed = ((counts >= fewest[:, None]) & (counts <= most[:, None]))[..., None] & usable[:, None]
        options = np.where(allowed, values, -np.inf).reshape(len(rows), -1)
        added, tool = np.divmod(knapsack.solve(options, costs.reshape(options.shape), budget), usable.shape[1])
    else:
        first = _by_return(values[rows, fewest, quickest], floor, demand.promised)
        added, tool = fewest * _fitting(first, floor, budget), quickest
    order = _by_return(values[rows, added, tool], costs[rows, added, tool], demand.promised)
    return Allocation(tool, added, order, float(floor.sum()))


def _by_return(values: np.ndarray, costs: np.ndarray, promised: np.ndarray) -> np.ndarray:
    """Promised work, then the most value a second: stopping at any point leaves the most value."""
    returns = np.divide(values, costs, out=np.full(len(costs), -1.0), where=costs > 0)
    return np.lexsort((-returns, promised == 0))


def _fitting(order: np.ndarray, costs: np.ndarray, budget: float) -> np.ndarray:
    funded = np.zeros(len(costs), bool)
    for task in order:
        if costs[task] <= budget + knapsack.SLACK:
            funded[task], budget = True, budget - costs[task]
    return funded
