"""What a plan's figures rest on, and how wrong they may be. A quote begins with this."""

import math
from statistics import NormalDist

import numpy as np

from suffice.domain.prices import CONVINCING_ANSWERS, Prices
from suffice.planning.pilot import ENOUGH, UNMEASURED_SECONDS, Replicas
from suffice.planning.plan import Plan
from suffice.planning.quote import LEVEL, Ranges
from suffice.reports.remarks import tasks
from suffice.tools import CHECK, CLICKS, TOOLS

USUAL_PILOT = 200  # tasks


def is_per_object(plan: Plan) -> bool:
    """Tell whether nothing says how many objects the images of an instances project hold."""
    estimates = plan.estimates
    if plan.settings.kind != "instances" or plan.settings.knows_objects or estimates.prices.counted:
        return False
    is_unknown = np.isnan(plan.batch.overrides.objects) & (plan.demand.fewest > 0)
    is_unknown[
        [*estimates.offers, *(row for row, task in enumerate(estimates.tasks) if task.prelabels is not None)]
    ] = False
    return bool(is_unknown.any())


def seconds_an_object(plan: Plan) -> float | None:
    """Return what the work to come takes for each new object, without looking over the images."""
    added = plan.allocation.added
    objects = float(plan.demand.new_objects @ (added > 0))
    seconds = plan.planned + plan.foreseen - plan.estimates.prices.overhead * float(added.sum())
    return round(seconds / objects, 2) if objects else None


def assumptions(plan: Plan, quoted: Ranges | None) -> list[str]:
    """Return sentences on how wrong the plan may be, and on which prices and forecasts are assumed or measured."""
    forecasts, stated, settings = plan.batch.forecasts, plan.batch.overrides, plan.settings
    lines = [_how_wrong(plan, quoted)]
    if is_per_object(plan):
        lines.insert(
            0,
            "This quote is per object, since nothing says how many an image holds. Its totals are for one object an "
            "image. For real ones, give --objects or --examples, or run a pilot.",
        )
    lines += _measurements(plan, plan.replicas) if plan.replicas else [_assumed(plan)]
    lines += _on_proposals(plan)
    if priced := np.count_nonzero(~np.isnan(stated.seconds).all(axis=1)):
        lines.append(f"Prices of their own replace these for {tasks(priced)}.")
    if (np.isnan(forecasts.iou).any(axis=1) & forecasts.is_readable).any():
        lines.append(
            f"Where the file has no iou_box or iou_contour, IoU is estimated from the chance, taken to be "
            f"that of {settings.engine} reaching {settings.quality:g}."
        )
    if not plan.batch.pilot:
        size = min(len(plan.batch), int(np.clip(len(plan.batch) // 4, ENOUGH, USUAL_PILOT)))
        lines.append(f"To measure these on your own work, plan a project with --pilot {size}.")
    elif not plan.replicas:
        needed = min(ENOUGH, len(plan.batch.pilot))
        lines.append(f"Plan the project again once {needed} of the pilot's tasks are annotated, for a measured range.")
    return lines


def _how_wrong(plan: Plan, quoted: Ranges | None) -> str:
    if quoted:
        low, high = map(plan.budget.describe, quoted.seconds)
        return f"Going by the pilot, this work will take {low} to {high} in all, with a chance of {LEVEL:.0%}."
    if sum(bool(answer.seconds) for task in plan.batch.tasks for answer in task.answers) >= CONVINCING_ANSWERS:
        return (
            "The answers so far are no random sample, so the work to come may be slower or quicker. There is no range."
        )
    factor = math.exp(UNMEASURED_SECONDS * NormalDist().inv_cdf((1 + LEVEL) / 2))
    return f"Nothing here is measured on your team. Allow for {1 / factor:.1f} to {factor:.1f} times the cost."


def _assumed(plan: Plan) -> str:
    estimates, prices = plan.estimates, plan.estimates.prices
    parts = [_prices(plan)]
    if plan.settings.kind == "instances" and (plan.demand.objects == prices.objects).any() and not is_per_object(plan):
        basis = f"going by {prices.counted} answers so far" if prices.counted else "from --objects or --examples"
        parts.append(f"{_objects(prices)} an image ({basis})")
    is_corrected = not np.array_equal(estimates.usual_iou, estimates.forecast_iou)
    masks = "masks as good as their confidence so far suggests" if is_corrected else "masks as good as forecast"
    if prices.tool_seconds != Prices.assumed(plan.settings).tool_seconds:
        return f"At the team's pace so far: {'; '.join(parts)}. Assumed: {masks}, and exact polygons."
    return f"Assumed: {'; '.join(parts)}; {masks}, and exact polygons."


def _measurements(plan: Plan, replicas: Replicas) -> list[str]:
    parts = [_prices(plan)]
    if plan.settings.kind == "instances":
        parts.append(f"{_objects(plan.estimates.prices)} an image")
    shifts = zip(TOOLS.names, replicas.shift[0], strict=True)
    parts += [
        f"{tool} confidence {shift:+.3f} against the forecast IoU"
        for tool, shift in shifts
        if shift and TOOLS[tool].draws
    ]
    lines = [f"Measured on {replicas.answers} of the pilot's {len(plan.batch.pilot)} tasks: {'; '.join(parts)}."]
    if unused := [tool for tool in _tools(plan) if not replicas.uses[TOOLS.index(tool)]]:
        lines.append(f"The pilot has no {' or '.join(unused)}, so that price is scaled by the team's pace.")
    if replicas.shortened:
        lines.append(f"Very slow answers, on {tasks(replicas.shortened)}, are taken to include a break.")
    return lines


def _on_proposals(plan: Plan) -> list[str]:
    checking, outlook = plan.estimates.checking, plan.batch.outlook
    is_checked = (plan.allocation.tool == TOOLS.index(CHECK.name)) & (plan.allocation.added > 0)
    lines = []
    if offered := np.count_nonzero(is_checked & ~checking.is_foreseen):
        lines.append(f"On {tasks(offered)}, proposals are checked, and only the objects that they miss are drawn.")
    if outlook and (plan.counts_on_proposals or plan.saving >= 1):
        later = checking.right[checking.is_foreseen].sum() / (plan.demand.objects[checking.is_foreseen].sum() or 1)
        learning = (
            f" As the model learns, that is expected to rise to a mean of {later:.0%}." if outlook.learned_from else ""
        )
        lines.append(
            f"Proposals found {outlook.right:.0%} of the objects on {outlook.images} finished images.{learning}"
        )
    return lines


def _tools(plan: Plan) -> list[str]:
    """Return the tools whose prices matter to the plan."""
    is_idle = {CHECK.name: not plan.estimates.may_check.any(), CLICKS.name: CLICKS.name not in plan.estimates.tools}
    return [tool for tool in TOOLS.for_reports if not is_idle.get(tool)]


def _prices(plan: Plan) -> str:
    prices = plan.estimates.prices
    parts = [f"{prices.tool_seconds[tool]:.3g} s a {'click' if tool == CLICKS.name else tool}" for tool in _tools(plan)]
    if prices.overhead:
        parts.append(f"{prices.overhead:.3g} s to look over an image")
    return ", ".join(parts)


def _objects(prices: Prices) -> str:
    return f"{prices.objects:.3g} object{'s' * (prices.objects != 1)}"
