"""What an admin should know about a plan besides its figures, and what those rest on."""

from typing import Any

import numpy as np

from suffice.domain.budget import Budget
from suffice.domain.prices import Prices
from suffice.planning.pilot import ENOUGH, Replicas
from suffice.planning.plan import Plan
from suffice.settings import Settings
from suffice.tools import TOOLS

OF_ONE_COMMAND = {"workers", "dask"}  # settings that play no part in what is decided


def remarks(plan: Plan, found: dict[str, Any]) -> list[str]:
    """Return sentences on what the plan leaves out, keeps and sets aside. `found` are its figures."""
    amount, demand, left = plan.budget.describe, plan.demand, plan.budget.seconds - plan.total
    lines = []
    if found["withheld"]:
        pinned = np.count_nonzero(demand.pinned & (demand.fewest > plan.allocation.added))
        lines.append(
            f"The budget leaves out {tasks(found['withheld'])}{f', {pinned} of them pinned' if pinned else ''}. "
            f"Covering every task with the quickest tool takes {amount(plan.minimum + 0.499)}."
        )
    elif isinstance(plan.goal, Budget) and left >= 1 and not plan.allocation.could_use_more:
        lines.append(f"More work would add nothing by this strategy, so {amount(left)} stays unspent.")
    if plan.foreseen >= 0.5:
        lines.append(
            "Second looks are the corrections and random second opinions that later answers will call for. "
            "`suffice run` asks for them, and so does applying a plan again."
        )
    if plan.batch.pilot and not plan.replicas:
        lines.append(f"A random pilot of {tasks(len(plan.batch.pilot))} comes first.")
    if plan.held.kept:
        lines.append(f"Annotators may be holding {tasks(len(plan.held.kept))}, whose tool and place are kept.")
    if plan.spent:
        lines.append(f"What is spent goes by {timing(plan.spent, plan.estimates.untimed, plan.budget)}.")
    if plan.held.at_risk:
        lines.append(f"Tasks that annotators already hold may add up to {amount(plan.held.at_risk)} to this.")
    return lines


def on_project(plan: Plan, own: Settings) -> list[str]:
    """Return sentences on what the plan's project remembers, and where its `own` settings would plan otherwise."""
    lines, overrides = [], plan.batch.overrides
    if plan.deleted >= 1:
        lines.append(f"Of what is spent, {plan.budget.describe(plan.deleted)} went into work that has been deleted.")
    if bare := sum(bool(task.lacking) for task in plan.batch.tasks):
        lines.append(f"Prompts on {tasks(bare)} have no masks yet. Once they have, some may go back.")
    pins = [f"--tool {overrides.pinned_tool}"] if overrides.pinned_tool else []
    if stated := len(overrides.by_row()):
        pins.append(f"overrides for {tasks(stated)}")
    if pins:
        lines.append(f"Once applied, {' and '.join(pins)} hold for every later round, until --forget-pins.")
    differing = [name for name, value in own if value != getattr(plan.settings, name) and name not in OF_ONE_COMMAND]
    if own.budget is None:  # `run` then takes the budget of the applied plan
        differing = [name for name in differing if name not in ("budget", "hourly_rate")]
    if differing:
        theirs = ", ".join(f"{name} = {getattr(own, name)}" for name in differing)
        lines.append(f"These flags hold for this plan only. `suffice run` follows the project's settings: {theirs}.")
    return lines


def assumptions(plan: Plan) -> list[str]:
    """Return sentences on which prices and forecasts are assumed, and which are measured."""
    forecasts, stated, settings = plan.batch.forecasts, plan.batch.overrides, plan.settings
    lines = _measurements(plan, plan.replicas) if plan.replicas else [_assumed(plan)]
    if offered := sum(bool(offer.chances) for offer in plan.estimates.offers.values()):
        lines.append(
            f"On {tasks(offered)}, proposals are checked at an assumed {plan.estimates.prices.check:.3g} s each, and "
            "the tool is only for the objects that they miss."
        )
    if priced := np.count_nonzero(~np.isnan(stated.seconds).all(axis=1)):
        lines.append(f"Prices of their own replace these for {tasks(priced)}.")
    if (np.isnan(forecasts.iou).any(axis=1) & forecasts.is_readable).any():
        lines.append(
            f"Where the file has no iou_box or iou_contour, IoU is estimated from the chance, taken to be "
            f"that of {settings.engine} reaching {settings.quality:g}."
        )
    if not plan.batch.pilot:
        lines.append("To measure these on your own work, plan a project with --pilot 200.")
    elif not plan.replicas:
        needed = min(ENOUGH, len(plan.batch.pilot))
        lines.append(f"Plan the project again once {needed} of the pilot's tasks are annotated, for a measured range.")
    return lines


def timing(spent: float, untimed: float, budget: Budget) -> str:
    """Say what the spent seconds rest on."""
    if not untimed:
        return "the server's working time"
    if spent - untimed < 0.5:
        return "the tools' prices, since the server has no working time"
    return f"the server's working time, and for {budget.describe(untimed)} the tools' prices"


def tasks(count: int | np.integer) -> str:
    return "1 task" if count == 1 else f"{count:,} tasks"


def _assumed(plan: Plan) -> str:
    estimates, prices = plan.estimates, plan.estimates.prices
    parts = [_prices(prices)]
    if plan.settings.kind == "instances" and (plan.demand.objects == prices.objects).any():
        basis = f"going by {prices.counted} answers so far" if prices.counted else "set it with --objects"
        parts.append(f"{prices.objects:.3g} objects an image ({basis})")
    is_corrected = not np.array_equal(estimates.iou, estimates.forecast_iou)
    masks = "masks as good as their confidence so far suggests" if is_corrected else "masks as good as forecast"
    if prices.tool_seconds != Prices.assumed(plan.settings).tool_seconds:
        return f"At the team's pace so far: {'; '.join(parts)}. Assumed: {masks}, and exact polygons."
    return f"Assumed: {'; '.join(parts)}; {masks}, and exact polygons."


def _measurements(plan: Plan, replicas: Replicas) -> list[str]:
    parts = [_prices(plan.estimates.prices)]
    if plan.settings.kind == "instances":
        parts.append(f"{plan.estimates.prices.objects:.3g} objects an image")
    shifts = zip(TOOLS.names, replicas.shift[0], strict=True)
    parts += [f"{tool} confidence {shift:+.3f} against the forecast IoU" for tool, shift in shifts if shift]
    lines = [f"Measured on {replicas.answers} of the pilot's {len(plan.batch.pilot)} tasks: {'; '.join(parts)}."]
    if unused := [tool for tool, uses in zip(TOOLS.names, replicas.uses, strict=True) if not uses]:
        lines.append(f"The pilot has no {' or '.join(unused)}, so that price is scaled by the team's pace.")
    if replicas.shortened:
        lines.append(f"Very slow answers, on {tasks(replicas.shortened)}, are taken to include a break.")
    return lines


def _prices(prices: Prices) -> str:
    parts = [f"{seconds:.3g} s a {tool}" for tool, seconds in prices.tool_seconds.items()]
    if prices.overhead:
        parts.append(f"{prices.overhead:.3g} s to look over an image")
    return ", ".join(parts)
