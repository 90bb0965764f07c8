"""A plan as a table, as figures, and as a few lines."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from suffice.domain.budget import Budget
from suffice.planning.plan import Plan, Target
from suffice.planning.quote import LEVEL, ranges
from suffice.reports.amounts import adding_up
from suffice.reports.assumptions import assumptions, is_per_object, seconds_an_object
from suffice.reports.remarks import remarks, tasks
from suffice.sources.table import format_table
from suffice.tools import TOOLS

STATES = "queued", "finished", "settled", "withheld", "excluded", "unreadable"
PURPOSES = {
    "Already open": ", in the project's queue",
    "Set aside": ", for second looks",
    "Margin": ", in case the images to come are crowded",
}


def table(plan: Plan) -> str:
    """Return the plan as a CSV, with a row for each task in the order of the queue."""
    order, names, tool = plan.order, plan.batch.forecasts.names, plan.allocation.tool.copy()
    for row, follow_up in plan.follow_ups.items():
        tool[row] = TOOLS.index(follow_up.tool)
    amounts, amount_of = np.unique(plan.seconds[order], return_inverse=True)
    return format_table(
        {
            "image": map(names.__getitem__, order.tolist()),
            "rank": np.arange(1, len(order) + 1),
            "tool": np.array(TOOLS.names, object)[tool[order]],
            "annotators": plan.annotators[order],
            "seconds": np.array([f"{amount:.10g}" for amount in amounts.tolist()], object)[amount_of],
        }
    )


def figures(plan: Plan) -> dict[str, Any]:
    """Return what `--json` prints."""
    demand, outcome, settings, quoted = plan.demand, plan.outcome, plan.settings, ranges(plan)
    is_queued = plan.allocation.added > 0
    is_ambiguous = (demand.ambiguity >= settings.ambiguity_threshold) & (settings.kind == "foreground")
    by_tool = dict(
        zip(TOOLS.names, np.bincount(plan.allocation.tool[is_queued], minlength=len(TOOLS)).tolist(), strict=True)
    )
    expected = {"sufficient": outcome.sufficient, "iou": outcome.iou, "coverage": outcome.coverage}
    return {
        "tasks": len(plan.batch),
        **_count_states(plan),
        "tools": {tool: by_tool[tool] for tool in TOOLS.for_reports if TOOLS[tool].draws or by_tool[tool]},
        "follow_ups": len(plan.follow_ups),
        "ambiguous": int((is_queued & is_ambiguous).sum()),
        "several_annotators": int((is_queued & (plan.annotators > 1)).sum()),
        **{f"expected_{name}": None if value is None else round(value, 4) for name, value in expected.items()},
        "budget_seconds": plan.budget.seconds,
        "spent_seconds": round(plan.spent, 3),
        "planned_seconds": round(plan.planned, 3),
        "foreseen_seconds": round(plan.foreseen, 3),
        "minimum_seconds": round(plan.minimum, 3),
        "margin_seconds": round(plan.margin, 3),
        "saving_seconds": round(plan.saving, 3),
        "is_per_object": is_per_object(plan),
        "seconds_an_object": seconds_an_object(plan),
        "gap": plan.allocation.gap,
        "pilot": len(plan.batch.pilot),
        "seconds_range": [round(end) for end in quoted.seconds] if quoted else None,
        "iou_range": [round(end, 4) for end in quoted.iou] if quoted else None,
        "assumptions": assumptions(plan, quoted),
    }


def summary(plan: Plan) -> str:
    found = figures(plan)
    return in_lines(headlines(plan, found), remarks(plan, found), found["assumptions"])


def in_lines(rows: dict[str, str], sentences: list[str], assumed: Sequence[str] = ()) -> str:
    """Return a paragraph each of what is assumed, of the rows, and of the sentences."""
    paragraphs = assumed, [f"{name:<15}{text}" for name, text in rows.items()], sentences
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def headlines(plan: Plan, found: dict[str, Any]) -> dict[str, str]:
    """Return the plan's main figures in words, by their titles. `found` are its `figures`."""
    rows = _amounts(plan, found)
    rows["Tasks"] = f"{found['tasks']:,}: " + ", ".join(f"{found[state]:,} {state}" for state in STATES if found[state])
    if found["queued"]:
        rows["Tools"] = ", ".join(f"{count:,} by {tool}" for tool, count in found["tools"].items() if count)
        rows["Annotators"] = _annotators(plan, found)
    if found["follow_ups"]:
        rows["Corrections"] = f"doubtful masks go back on {tasks(found['follow_ups'])}"
    if found["expected_iou"] is not None:
        rows["Quality"] = _quality(plan, found)
    if found["queued"] and found["gap"] is not None and not found["is_per_object"]:
        rows["Optimality"] = _optimality(found["gap"])
    return rows


def _count_states(plan: Plan) -> dict[str, int]:
    demand = plan.demand
    conditions = {  # a task is in the first state that fits
        "queued": plan.allocation.added > 0,
        "finished": demand.answered > 0,
        "settled": plan.settled,
        "withheld": demand.fewest > 0,
        "excluded": plan.batch.forecasts.is_readable,
    }
    state = np.select(list(conditions.values()), list(map(STATES.index, conditions)), STATES.index("unreadable"))
    return dict(zip(STATES, np.bincount(state, minlength=len(STATES)).tolist(), strict=True))


def _amounts(plan: Plan, found: dict[str, Any]) -> dict[str, str]:
    amount, left, rows = plan.budget.describe, plan.budget.seconds - plan.total - plan.margin, {}
    if found["is_per_object"] and found["seconds_an_object"]:
        rows["An object"] = (
            f"{found['seconds_an_object']:.1f} s, and {plan.estimates.prices.overhead:g} s for each image"
        )
    if plan.goal:
        rows["Budget"] = amount(plan.budget.seconds)
    if isinstance(plan.goal, Target):
        rows["Budget"] += f", for an expected IoU of {plan.goal.iou:g}"
    parts = {"Already spent": plan.spent, "Already open": plan.elsewhere, "Planned": plan.planned}
    parts |= {"Set aside": plan.foreseen, "Margin": plan.margin}
    parts = {name: seconds for name, seconds in parts.items() if seconds >= 0.5 or name == "Planned"}
    if isinstance(plan.goal, Budget):
        parts["Left over" if left > -0.5 else "Overspent"] = plan.budget.seconds - sum(parts.values())
    rows |= {name: text + PURPOSES.get(name, "") for name, text in adding_up(plan.budget, parts).items()}
    if found["seconds_range"]:
        rows["Range"] = f"{' to '.join(map(amount, found['seconds_range']))} in all ({LEVEL:.0%})"
    return rows


def _annotators(plan: Plan, found: dict[str, Any]) -> str:
    if several := found["several_annotators"]:
        most = plan.annotators[plan.allocation.added > 0].max()
        return f"up to {most} on {tasks(several)} where people may disagree, otherwise 1"
    if not found["ambiguous"]:
        return "1 a task"
    if plan.settings.annotators == 1:
        reason = "the team size is 1; see --annotators"
    elif isinstance(plan.goal, Budget) and plan.strategy.buys_opinions:
        reason = "the budget buys no more"
    else:
        reason = "this plan goes for quality alone"
    return f"1 a task, even on {tasks(found['ambiguous'])} where people may disagree ({reason})"


def _quality(plan: Plan, found: dict[str, Any]) -> str:
    text = f"mean IoU {found['expected_iou']:.3f}"
    if found["iou_range"]:
        text += " ({:.3f} to {:.3f})".format(*found["iou_range"])
    if found["expected_sufficient"] is not None:
        text += f"; {found['expected_sufficient']:.0%} of the new masks good enough"
        if plan.allocation.later_seconds:
            text += " at the first try"
    return f"{text} (forecasts{'; a withheld task counts 0' * bool(found['withheld'])})"


def _optimality(gap: float) -> str:
    if not gap:
        return "proven best for these forecasts"
    return f"proven within {math.ceil(gap * 1e6) / 1e6:.4%} of the best"
