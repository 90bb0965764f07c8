"""A plan as a table, as figures, and as a few lines."""

import math
from typing import Any

import numpy as np

from suffice.domain.budget import Budget
from suffice.planning.plan import Plan, Target
from suffice.planning.quote import LEVEL, ranges
from suffice.reports.remarks import assumptions, remarks, tasks
from suffice.sources.table import format_table
from suffice.tools import TOOLS

STATES = "queued", "finished", "settled", "withheld", "excluded", "unreadable"


def table(plan: Plan) -> str:
    order, names = plan.allocation.order, plan.batch.forecasts.names
    amounts, amount_of = np.unique(plan.seconds[order], return_inverse=True)
    return format_table(
        {
            "image": map(names.__getitem__, order.tolist()),
            "rank": np.arange(1, len(order) + 1),
            "tool": np.array(TOOLS.names, object)[plan.allocation.tool[order]],
            "annotators": plan.annotators[order],
            "seconds": np.array([f"{each:.10g}" for each in amounts.tolist()], object)[amount_of],
        }
    )


def figures(plan: Plan) -> dict[str, Any]:
    demand, outcome, settings, quoted = plan.demand, plan.outcome, plan.settings, ranges(plan)
    queued, unreadable = plan.allocation.added > 0, np.isnan(plan.batch.forecasts.ambiguity)
    state = np.select([queued, demand.answered > 0, plan.settled, demand.fewest > 0, ~unreadable], range(5), 5)
    ambiguous = (demand.ambiguity >= settings.ambiguity_threshold) & (settings.kind == "foreground")
    expected = {"sufficient": outcome.sufficient, "iou": outcome.iou, "coverage": outcome.coverage}
    return {
        "tasks": len(plan.batch),
        **dict(zip(STATES, np.bincount(state, minlength=len(STATES)).tolist(), strict=True)),
        "tools": dict(zip(TOOLS.names, np.bincount(plan.allocation.tool[queued], minlength=3).tolist(), strict=True)),
        "ambiguous": int((queued & ambiguous).sum()),
        "several_annotators": int((queued & (plan.annotators > 1)).sum()),
        **{f"expected_{name}": None if value is None else round(value, 4) for name, value in expected.items()},
        "budget_seconds": plan.budget.seconds,
        "spent_seconds": round(plan.spent, 3),
        "planned_seconds": round(outcome.seconds, 3),
        "minimum_seconds": round(plan.minimum, 3),
        "gap": plan.allocation.gap,
        "pilot": len(plan.pilot),
        "seconds_range": quoted and [round(each) for each in quoted.seconds],
        "iou_range": quoted and [round(each, 4) for each in quoted.iou],
        "assumptions": assumptions(plan),
    }


def summary(plan: Plan) -> str:
    found = figures(plan)
    return in_lines(headlines(plan, found), remarks(plan, found) + found["assumptions"])


def in_lines(rows: dict[str, str], sentences: list[str]) -> str:
    return "\n".join([*(f"{name:<15}{text}" for name, text in rows.items()), "", *sentences])


def headlines(plan: Plan, found: dict[str, Any]) -> dict[str, str]:
    amount, spent = plan.budget.describe, found["spent_seconds"]
    left = plan.budget.seconds - spent - plan.outcome.seconds
    rows: dict[str, Any] = {"Budget": amount(plan.budget.seconds)} if plan.goal else {}
    if isinstance(plan.goal, Target):
        rows["Budget"] += f", the least for an expected IoU of {plan.goal.iou:g}"
    rows |= {
        "Already spent": spent and amount(spent),
        "Planned": amount(plan.outcome.seconds),
        "Left over" if left > -0.5 else "Overspent": isinstance(plan.goal, Budget) and amount(abs(left)),
        "Range": found["seconds_range"] and f"{' to '.join(map(amount, found['seconds_range']))} in all ({LEVEL:.0%})",
        "Tasks": f"{found['tasks']:,}: " + ", ".join(f"{found[state]:,} {state}" for state in STATES if found[state]),
        "Tools": ", ".join(f"{count:,} by {tool}" for tool, count in found["tools"].items() if count),
        "Annotators": found["queued"] and _annotators(plan, found),
        "Quality": found["expected_iou"] is not None and _quality(found),
        "Optimality": found["queued"] and found["gap"] is not None and _optimality(found["gap"]),
    }
    return {name: text for name, text in rows.items() if text}


def _annotators(plan: Plan, found: dict[str, Any]) -> str:
    if several := found["several_annotators"]:
        most = plan.annotators[plan.allocation.added > 0].max()
        return f"up to {most} on {tasks(several)} where people may disagree, otherwise 1"
    if not found["ambiguous"]:
        return "1 a task"
    if plan.settings.annotators == 1:
        reason = "the team size is 1; see --annotators"
    elif plan.objective.strategy == "tools" or not plan.objective.balance * plan.settings.extra_annotators:
        reason = "this plan goes for quality alone"
    else:
        reason = "the budget buys no more"
    return f"1 a task, even on {tasks(found['ambiguous'])} where people may disagree ({reason})"


def _quality(found: dict[str, Any]) -> str:
    text = f"mean IoU {found['expected_iou']:.3f}"
    if found["iou_range"]:
        text += " ({:.3f} to {:.3f})".format(*found["iou_range"])
    if found["expected_sufficient"] is not None:
        text += f"; {found['expected_sufficient']:.0%} of the new masks good enough"
    return f"{text} (forecasts)"


def _optimality(gap: float) -> str:
    if not gap:
        return "proven best for these forecasts"
    return f"proven within {math.ceil(gap * 1e6) / 1e6:.4%} of the best"
