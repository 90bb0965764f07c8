"""How far a plan's cost and quality may lie from its figures, given what its pilot measured."""

from dataclasses import dataclass

import numpy as np

from suffice.planning.pilot import Replicas
from suffice.planning.plan import Plan, Target
from suffice.tools import TOOLS

LEVEL = 0.9  # the share of outcomes that a range should hold


@dataclass(frozen=True)
class Ranges:
    seconds: tuple[float, float]  # spent, planned and set aside; for a target, the budget that reaches it
    iou: tuple[float, float]


def ranges(plan: Plan) -> Ranges | None:
    """Price the plan again under each of the pilot's bootstrap replicas. Without a pilot there are no ranges."""
    replicas, demand, added = plan.replicas, plan.demand, plan.allocation.added
    if replicas is None or not added.any():
        return None
    drawn = np.bincount(plan.allocation.tool, demand.new_objects * (added > 0), minlength=len(TOOLS))
    better = (replicas.shift - replicas.shift[0]) @ drawn  # in summed IoU
    prices = _prices(plan, replicas)
    # Corrections get dearer or cheaper in step with the answers.
    dearer = (prices - prices[0]) * (plan.planned + plan.foreseen) / plan.outcome.seconds
    if isinstance(plan.goal, Target):
        dearer -= better / plan.allocation.price
    # The work to come is itself a sample, and strays as the pilot did.
    widen = np.sqrt(1 + replicas.answers / np.count_nonzero(added))

    def around(centre: float, changes: np.ndarray, least: float, most: float) -> tuple[float, float]:
        low, high = (centre + widen * np.quantile(changes, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])).clip(least, most)
        return float(min(low, centre)), float(max(high, centre))

    return Ranges(
        around(plan.total, dearer, plan.spent, np.inf),
        around(plan.outcome.iou or 0, better / (demand.mask_count(added) or 1), 0, 1),
    )


def _prices(plan: Plan, replicas: Replicas) -> np.ndarray:
    """Return under each replica the price of the answers for which the admin has stated none."""
    demand, tool = plan.demand, plan.allocation.tool
    answers = plan.allocation.added * np.isnan(plan.batch.overrides.seconds[demand.rows, tool])
    is_counted = demand.objects != plan.estimates.prices.objects
    known = np.bincount(tool, answers * demand.objects * is_counted, minlength=len(TOOLS))
    objects = known + np.outer(replicas.objects, np.bincount(tool, answers * ~is_counted, minlength=len(TOOLS)))
    overhead, tool_seconds = replicas.seconds[:, 0], replicas.seconds[:, 1:]
    return np.asarray(answers.sum() * overhead + (objects * tool_seconds).sum(axis=1))
