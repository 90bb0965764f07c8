"""How far a plan's cost and quality may lie from its figures, given what its pilot measured."""

from dataclasses import dataclass

import numpy as np

from suffice.planning.pilot import Measured
from suffice.planning.plan import Plan, Target

LEVEL = 0.9  # the share of outcomes that a range should hold


@dataclass(frozen=True)
class Ranges:
    seconds: tuple[float, float]  # spent and planned; for a target, the budget that reaches it
    iou: tuple[float, float]


def ranges(plan: Plan) -> Ranges | None:
    """The plan is priced again under each of the pilot's bootstrap replicas."""
    measured, demand, tool, added = plan.measured, plan.demand, plan.allocation.tool, plan.allocation.added
    if measured is None or not added.any():
        return None
    drawn = np.bincount(tool, demand.new_objects * (added > 0), minlength=3)
    better = (measured.shift - measured.shift[0]) @ drawn  # in summed IoU
    dearer = _prices(plan, measured)
    dearer -= dearer[0] + (plan.allocation.price * better if isinstance(plan.goal, Target) else 0)
    # The work to come is itself a sample, and strays as the pilot did.
    widen = np.sqrt(1 + measured.answers / np.count_nonzero(added))

    def around(centre: float, changes: np.ndarray, least: float, most: float) -> tuple[float, float]:
        low, high = (centre + widen * np.quantile(changes, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])).clip(least, most)
        return float(min(low, centre)), float(max(high, centre))

    spent = plan.spent
    return Ranges(
        around(spent + plan.outcome.seconds, dearer, spent, np.inf),
        around(plan.outcome.iou or 0, better / (drawn.sum() + len(demand.kept) or 1), 0, 1),
    )


def _prices(plan: Plan, measured: Measured) -> np.ndarray:
    """Under each replica, of the answers whose price the admin has not stated."""
    demand, tool = plan.demand, plan.allocation.tool
    answers = plan.allocation.added * np.isnan(plan.batch.overrides.seconds[demand.rows, tool])
    counted = demand.objects != plan.costs.objects
    known = np.bincount(tool, answers * demand.objects * counted, minlength=3)
    objects = known + np.outer(measured.objects, np.bincount(tool, answers * ~counted, minlength=3))
    return np.asarray(answers.sum() * measured.seconds[:, 0] + (objects * measured.seconds[:, 1:]).sum(axis=1))
