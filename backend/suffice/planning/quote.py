"""How far a plan's cost and quality may lie from its figures, given what its pilot measured."""

from dataclasses import dataclass

import numpy as np

from suffice.planning.pilot import Replicas
from suffice.planning.plan import Plan, Target
from suffice.tools import CHECK, CLICKS, TOOLS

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
    prices = (_uses(plan, replicas) * replicas.seconds).sum(axis=1)
    # Corrections grow with the objects, and get dearer with the tool that most of them use.
    usual = 1 + TOOLS.index(CLICKS.name if CLICKS.name in plan.estimates.tools else TOOLS.quickest.name)
    growth = replicas.objects * replicas.seconds[:, usual]
    corrections = plan.planned + plan.foreseen - plan.outcome.seconds
    dearer = prices - prices[0] + corrections * (growth / (growth[0] or 1) - 1)
    if isinstance(plan.goal, Target):
        dearer -= better / plan.allocation.price
    # The work to come is itself a sample, and strays as the pilot did.
    widen = np.sqrt(1 + replicas.answers / np.count_nonzero(added))

    def around(centre: float, changes: np.ndarray, least: float, most: float) -> tuple[float, float]:
        low, high = (centre + widen * np.quantile(changes, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])).clip(least, most)
        return float(min(low, centre)), float(max(high, centre))

    return Ranges(
        around(plan.total, dearer, plan.spent, np.inf),
        around(plan.outcome.iou or 0, better / (demand.mask_count or 1), 0, 1),
    )


def _uses(plan: Plan, replicas: Replicas) -> np.ndarray:
    """Return under each replica the images to look over, and then the uses of each tool, in the answers to come."""
    demand, tool, checking = plan.demand, plan.allocation.tool, plan.estimates.checking
    answers = plan.allocation.added * np.isnan(plan.batch.overrides.seconds[demand.rows, tool])
    check, quickest = TOOLS.index(CHECK.name), TOOLS.index(TOOLS.quickest.name)

    def by_tool(answers: np.ndarray) -> np.ndarray:
        checked = answers * (tool == check)
        uses = np.bincount(tool, answers * demand.objects, minlength=len(TOOLS))
        uses[TOOLS.index(CLICKS.name)] *= plan.estimates.prices.clicks
        uses[check], uses[quickest] = checked @ checking.checks, uses[quickest] + checked @ checking.missing
        return uses

    is_counted = demand.objects != plan.estimates.prices.objects
    uses = by_tool(answers * is_counted) + np.outer(
        replicas.objects / (replicas.objects[0] or 1), by_tool(answers * ~is_counted)
    )
    if outlook := plan.estimates.outlook:  # each further object that is proposed is checked, and not drawn
        foreseen = answers * (tool == check) * checking.is_foreseen
        learned = foreseen @ checking.right - outlook.right * (foreseen @ demand.objects)
        sampled = np.sqrt(outlook.right * (1 - outlook.right) / outlook.images) * (foreseen @ demand.objects)
        more = np.append(0, np.random.default_rng(1).normal(0, np.hypot(learned, sampled), len(uses) - 1))
        uses[:, check], uses[:, quickest] = uses[:, check] + more, uses[:, quickest] - more
    return np.column_stack([np.full(len(uses), answers.sum()), uses])
