"""Each task's tool, number of annotators and rank, for a budget or for a target."""

import math
from dataclasses import dataclass, replace

import numpy as np

from suffice.errors import SufficeError
from suffice.planning import knapsack
from suffice.planning.demand import Demand
from suffice.planning.strategies import Objective
from suffice.planning.upgrades import SLACK, UpgradeSteps


@dataclass(frozen=True)
class Allocation:
    tool: np.ndarray  # an index into TOOLS
    added: np.ndarray  # further answers to buy
    order: np.ndarray  # task indices, first served first
    gap: float | None = None  # proven; None where a rule decided, and no optimisation
    price: float = 0  # for a target: the seconds that one more unit of summed IoU takes


def minimum(demand: Demand) -> float:
    """The least budget that withholds nothing."""
    return float(demand.cost(demand.quickest, demand.fewest).sum())


def allocate(demand: Demand, objective: Objective, budget: float) -> Allocation:
    """Every task gets a first answer before any gets a better tool or a second opinion."""
    if budget + SLACK < minimum(demand):
        return _ration(demand, objective, budget)
    if objective.strategy == "redundancy":
        return _by_ambiguity(demand, objective, budget)
    return _optimise(demand, objective, budget)


def advise(demand: Demand) -> Allocation:
    """Without a budget: the quickest tool that is likely to suffice."""
    return _ranked(demand, Objective(), demand.likely, demand.fewest)


def attain(demand: Demand, target: float) -> Allocation:
    """The fewest seconds for a mean expected IoU of `target`. Second opinions add none, so none are bought."""
    drawn = demand.new_objects * (demand.fewest > 0)
    values = np.where(demand.usable, drawn[:, None] * demand.iou, -np.inf)
    count, kept = drawn.sum() + len(demand.kept), demand.kept.sum()
    if count and (best := (values.max(axis=1).sum() + kept) / count) < target - SLACK:
        raise SufficeError(
            f"No plan reaches an IoU of {target:g}. The pinned tools and the masks that exist allow "
            f"{math.floor(best * 1000) / 1000} at most."
        )
    found = knapsack.cheapest(values, demand.fewest[:, None] * demand.seconds, target * count - kept)
    ranked = _ranked(demand, Objective(balance=0), found.choice, demand.fewest)
    return replace(ranked, gap=found.gap, price=1 / found.price)


def options(demand: Demand, objective: Objective) -> tuple[np.ndarray, np.ndarray]:
    """The knapsack's N x K values and costs. Column 3c + t is tool t, with c answers more than the fewest."""
    most = demand.most if objective.strategy == "joint" else demand.fewest
    added = demand.fewest[:, None] + np.arange((most - demand.fewest).max() + 1)
    values = objective.values(demand, added)
    values[(added > most[:, None])[..., None] | ~demand.usable[:, None]] = -np.inf
    costs = added[..., None] * demand.seconds[:, None]
    return values.reshape(len(added), -1), costs.reshape(len(added), -1)


def redundancy_ladder(demand: Demand) -> UpgradeSteps:
    """Gurari et al., section 5: from one annotation each, a fixed number more for the most ambiguous.

    Its columns are those of `options`.
    """
    extra, tool = demand.most - demand.fewest, demand.likely
    rows = np.argsort(-demand.ambiguity, kind="stable")
    rows = rows[(extra * demand.ambiguity)[rows] > 0]
    return UpgradeSteps.through(rows, tool, 3 * extra + tool, demand.cost(tool, extra))


def _optimise(demand: Demand, objective: Objective, budget: float) -> Allocation:
    found = knapsack.solve(*options(demand, objective), budget)
    extra, tool = np.divmod(found.choice, 3)
    return replace(_ranked(demand, objective, tool, demand.fewest + extra), gap=found.gap)


def _by_ambiguity(demand: Demand, objective: Objective, budget: float) -> Allocation:
    spare = budget - demand.cost(demand.likely, demand.fewest).sum()
    if spare < -SLACK:  # not even one annotation each with the tool that it needs
        no_dearer = demand.seconds <= demand.seconds[demand.rows, demand.likely, None]
        return _optimise(replace(demand, usable=demand.usable & no_dearer), Objective("tools"), budget)
    ladder = redundancy_ladder(demand)
    extra, tool = np.divmod(ladder.options_after(int(ladder.reach(spare))), 3)
    return _ranked(demand, objective, tool, demand.fewest + extra)


def _ration(demand: Demand, objective: Objective, budget: float) -> Allocation:
    """Quickest answers for as many as fit: the head of the queue, then pinned tasks, then the best return."""
    tool = demand.quickest
    order = np.lexsort((-_returns(demand, objective, tool, demand.fewest), ~demand.pinned, demand.place))
    ladder = UpgradeSteps.through(
        order[demand.fewest[order] > 0], 0 * tool, demand.fewest, demand.cost(tool, demand.fewest)
    )
    return _ranked(demand, objective, tool, ladder.climb(budget))


def _ranked(demand: Demand, objective: Objective, tool: np.ndarray, added: np.ndarray) -> Allocation:
    """After the head of the queue, the most value a second: stopping at any point leaves the most value."""
    order = np.lexsort((-_returns(demand, objective, tool, added), demand.place, added == 0))
    return Allocation(np.where(added > 0, tool, demand.likely), added, order)


def _returns(demand: Demand, objective: Objective, tool: np.ndarray, added: np.ndarray) -> np.ndarray:
    values, costs = objective.values(demand, added[:, None])[demand.rows, 0, tool], demand.cost(tool, added)
    return np.asarray(np.divide(values, costs, out=np.zeros(len(costs)), where=costs > 0))
