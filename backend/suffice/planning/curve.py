"""What each budget buys, from the least that covers every task to the most that is of any use."""

from dataclasses import dataclass

import numpy as np

from suffice.planning.demand import Demand
from suffice.planning.options import SAMPLE
from suffice.planning.strategies import Strategy

POINTS = 70


@dataclass(frozen=True)
class BudgetCurve:
    """Whole plans, each the best for the seconds that it spends and sets aside."""

    seconds: np.ndarray
    iou: np.ndarray
    coverage: np.ndarray


def curve(demand: Demand, strategy: Strategy) -> BudgetCurve:
    """Read the strategy's purchases at many budgets. For a very large batch, a random sample stands for it."""
    sample = demand.sample(len(demand) // SAMPLE + 1)
    steps, allocation_of = strategy.purchases(sample)
    points = []
    for budget in np.linspace(steps.start_cost, steps.full_cost * (1 + 1e-9), POINTS):
        allocation = allocation_of(steps.choice_after(steps.affordable(budget)))
        outcome = sample.outcome(allocation)
        seconds = (outcome.seconds + sample.correction_seconds(allocation)) * len(demand) / len(sample)
        points.append((seconds, outcome.iou or 0, outcome.coverage or 0))
    return BudgetCurve(*np.array(points).T)
