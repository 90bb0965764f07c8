"""What an admin should know about a plan besides its figures, and what those rest on."""

from typing import Any

import numpy as np

from suffice.domain.budget import Budget
from suffice.domain.prices import Prices
from suffice.planning.pilot import ENOUGH, Measured
from suffice.planning.plan import Plan
from suffice.tools import TOOLS


def remarks(plan: Plan, found: dict[str, Any]) -> list[str]:
    amount, demand, added = plan.budget.describe, plan.demand, plan.allocation.added
    left = plan.budget.seconds - found["spent_seconds"] - plan.outcome.seconds
    lines = []
    if found["withheld"]:
        pinned = np.count_nonzero(demand.pinned & (demand.fewest > added))
        lines.append(
            f"The budget leaves out {tasks(found['withheld'])}{f', {pinned} of them pinned' if pinned else ''}. "
            f"Covering every task with the quickest tool takes {amount(plan.minimum + 0.499)}."
        )
    elif isinstance(plan.goal, Budget) and left >= max(1, (demand.most * demand.seconds.max(axis=1)).max()):
        lines.append(f"More work would add nothing by this strategy, so {amount(left)} stays unspent.")
    if plan.pilot and not plan.measured:
        lines.append(f"A random pilot of {tasks(len(plan.pilot))} comes first.")
    if plan.in_hand:
        lines.append(f"Annotators may be holding {tasks(plan.in_hand)}, whose tool and place are kept.")
    if plan.follow_ups:
        lines.append(f"The follow-ups of {tasks(len(plan.follow_ups))} stay open, since someone has begun them.")
    if plan.deleted >= 1:
        lines.append(f"Of what is spent, {amount(plan.deleted)} went into work that has been deleted.")
    if spent := found["spent_seconds"]:
        assumed = Prices.assumed(plan.settings)
        untimed = sum(assumed.spent(a) for task in plan.batch.tasks for a in task.work if a.seconds is None)
        lines.append(f"What is spent goes by {timing(spent, untimed, plan.budget)}.")
    if plan.at_risk:
        lines.append(f"Tasks that annotators already hold may add up to {amount(plan.at_risk)} to this.")
    return lines


def assumptions(plan: Plan) -> list[str]:
    forecasts, stated, settings = plan.batch.forecasts, plan.batch.overrides, plan.settings
    lines = _measurements(plan, plan.measured) if plan.measured else [_assumed(plan)]
    if priced := np.count_nonzero(~np.isnan(stated.seconds).all(axis=1)):
        lines.append(f"Prices of their own replace these for {tasks(priced)}.")
    if (np.isnan(forecasts.iou).any(axis=1) & ~np.isnan(forecasts.ambiguity)).any():
        lines.append(
            f"Where the file has no iou_box or iou_contour, IoU is estimated from the chance, taken to be "
            f"that of {settings.engine} reaching {settings.quality:g}."
        )
    if not plan.measured:
        lines.append(
            f"Plan the project again once {min(ENOUGH, len(plan.pilot))} of the pilot's tasks are annotated, "
            "for a measured range."
            if plan.pilot
            else "To measure these on your own work, plan a project with --pilot 200."
        )
    return lines


def timing(spent: float, untimed: float, budget: Budget) -> str:
    if not untimed:
        return "the server's working time"
    if spent - untimed < 0.5:
        return "the tools' prices, since the server has no working time"
    return f"the server's working time, and for {budget.describe(untimed)} the tools' prices"


def tasks(count: int | np.integer) -> str:
    return "1 task" if count == 1 else f"{count:,} tasks"


def _assumed(plan: Plan) -> str:
    costs = plan.costs
    parts = [_prices(plan)]
    if plan.settings.kind == "instances" and (plan.demand.objects == costs.objects).any():
        basis = f"going by {costs.counted} answers so far" if costs.counted else "set it with --objects"
        parts.append(f"{costs.objects:.3g} objects an image ({basis})")
    if costs.tool_seconds != Prices.assumed(plan.settings).tool_seconds:
        return f"At the team's pace so far: {'; '.join(parts)}. Assumed: masks as good as forecast, and exact polygons."
    return f"Assumed: {'; '.join(parts)}; masks as good as forecast, and exact polygons."


def _measurements(plan: Plan, measured: Measured) -> list[str]:
    parts = [_prices(plan)]
    if plan.settings.kind == "instances":
        parts.append(f"{plan.costs.objects:.3g} objects an image")
    shifts = zip(TOOLS.names, measured.shift[0], strict=True)
    parts += [f"{tool} confidence {shift:+.3f} against the forecast IoU" for tool, shift in shifts if shift]
    lines = [f"Measured on {measured.answers} of the pilot's {len(plan.pilot)} tasks: {'; '.join(parts)}."]
    if unused := [tool for tool, uses in zip(TOOLS.names, measured.uses, strict=True) if not uses]:
        lines.append(f"The pilot has no {' or '.join(unused)}, so that price is scaled by the team's pace.")
    if measured.shortened:
        lines.append(f"Very slow answers, on {tasks(measured.shortened)}, are taken to include a break.")
    return lines


def _prices(plan: Plan) -> str:
    prices = [f"{seconds:.3g} s a {tool}" for tool, seconds in zip(TOOLS.names, plan.costs.by_column, strict=True)]
    return ", ".join(prices + [f"{plan.costs.overhead:.3g} s to look over an image"] * bool(plan.costs.overhead))
