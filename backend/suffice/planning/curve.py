"""What each budget buys, from nothing to the most that is of any use."""

from dataclasses import dataclass

import numpy as np

from suffice.planning.demand import Demand
from suffice.planning.options import SAMPLE
from suffice.planning.strategies import Strategy

POINTS, SHORT_POINTS = 70, 12


@dataclass(frozen=True)
class BudgetCurve:
    """Whole plans, each the best for the seconds that it spends and sets aside."""

    seconds: np.ndarray
    iou: np.ndarray
    coverage: np.ndarray
    withheld: np.ndarray  # tasks


def curve(demand: Demand, strategy: Strategy) -> BudgetCurve:
    """Read the strategy's purchases at many budgets that cover every task. A sample stands for a large batch."""
    sample = demand.sample(len(demand) // SAMPLE + 1)
    steps, allocation_of = strategy.purchases(sample)
    points = []
    for budget in np.linspace(steps.start_cost, steps.full_cost * (1 + 1e-9), POINTS):
        allocation = allocation_of(steps.choice_after(steps.affordable(budget)))
        outcome = sample.outcome(allocation)
        seconds = (outcome.seconds + sample.correction_seconds(allocation)) * len(demand) / len(sample)
        points.append((seconds, outcome.iou or 0, outcome.coverage or 0, 0))
    return BudgetCurve(*np.array(points).T)


def short_curve(demand: Demand, strategy: Strategy) -> BudgetCurve:
    """Do the same for the budgets that withhold tasks. They buy the quickest tool where that gives the most."""
    sample = demand.sample(len(demand) // SAMPLE + 1)
    order = np.argsort(-strategy.returns(sample, sample.quickest, sample.fewest), kind="stable")
    waiting, times, points = order[sample.fewest[order] > 0], len(demand) / len(sample), []
    for served in np.unique(np.linspace(0, len(waiting), SHORT_POINTS, endpoint=False, dtype=int)):
        added = sample.fewest.copy()
        added[waiting[served:]] = 0
        outcome = sample.outcome(sample.answers_only(sample.quickest, added))
        withheld = round((len(waiting) - served) * times)
        points.append((outcome.seconds * times, outcome.iou or 0, outcome.coverage or 0, withheld))
    return BudgetCurve(*np.array(points).T)
