"""A plan as a table, as figures, and as a few sentences."""

from typing import Any

from suffice.projects import TOOLS
from suffice.schedule.planning import Plan, is_ambiguous
from suffice.settings import Settings
from suffice.sources.table import format_table


def table(plan: Plan) -> str:
    rows = [(a.task.name, a.rank, a.tool, a.annotators, f"{a.seconds:.10g}") for a in plan.assignments]
    return format_table(("image", "rank", "tool", "annotators", "seconds"), rows)


def figures(plan: Plan, settings: Settings) -> dict[str, Any]:
    queued = [each for each in plan.assignments if each.is_open]
    untouched = [each for each in plan.assignments if not each.annotators]
    chances = [each.forecast.chances[TOOLS.index(each.tool)] for each in queued if each.forecast]
    return {
        "tasks": len(plan.assignments),
        "queued": len(queued),
        "finished": len(plan.assignments) - len(queued) - len(untouched),
        "withheld": sum(each.forecast is not None for each in untouched),
        "unreadable": sum(each.forecast is None for each in untouched),
        "tools": {tool: sum(each.tool == tool for each in queued) for tool in TOOLS},
        "ambiguous": sum(is_ambiguous(each.forecast, settings) for each in queued if each.forecast),
        "several_annotators": sum(each.annotators > 1 for each in queued),
        "expected_sufficient": round(sum(chances) / len(chances), 4) if chances else None,
        "budget_seconds": plan.budget.seconds,
        "spent_seconds": round(plan.spent, 3),
        "planned_seconds": round(plan.planned, 3),
        "minimum_seconds": round(plan.minimum, 3),
    }


def summary(plan: Plan, settings: Settings) -> str:
    found, amount = figures(plan, settings), plan.budget.describe
    left = plan.budget.seconds - plan.spent - plan.planned
    states = [f"{found[state]} {state}" for state in ("queued", "finished", "withheld", "unreadable") if found[state]]
    rows = {
        "Budget": amount(plan.budget.seconds),
        "Already spent": plan.spent and amount(plan.spent),
        "Planned": amount(plan.planned),
        "Left over" if left > -0.5 else "Overspent": amount(abs(left)),
        "Tasks": f"{found['tasks']}: {', '.join(states)}",
        "Tools": ", ".join(f"{count} by {tool}" for tool, count in found["tools"].items() if count),
        "Annotators": found["queued"] and _annotators(plan, found, settings),
        "Quality": found["queued"]
        and f"{found['expected_sufficient']:.0%} of the queued tasks should get a good enough mask (a forecast)",
    }
    lines = [f"{name:<15}{text}" for name, text in rows.items() if text]
    remarks = _remarks(plan, found, settings)
    return "\n".join(lines + [""] * bool(remarks) + remarks)


def _annotators(plan: Plan, found: dict[str, Any], settings: Settings) -> str:
    several = found["several_annotators"]
    if several:
        most = max(each.annotators for each in plan.assignments if each.is_open)
        return f"up to {most} on {_tasks(several)} where people may disagree, otherwise 1"
    if found["ambiguous"]:
        reason = "the team size is 1; see --annotators" if settings.annotators == 1 else "the budget buys no more"
        return f"1 a task, even on {_tasks(found['ambiguous'])} where people may disagree ({reason})"
    return "1 a task"


def _remarks(plan: Plan, found: dict[str, Any], settings: Settings) -> list[str]:
    amount, costs = plan.budget.describe, plan.costs
    remarks = []
    if found["withheld"]:
        remarks.append(
            f"The budget leaves out {_tasks(found['withheld'])}. "
            f"Covering every task with the quickest tool takes {amount(plan.minimum + 0.499)}."
        )
    if settings.kind == "instances" and any(a.forecast and a.forecast.objects is None for a in plan.assignments):
        basis = f"going by {costs.counted} answers so far" if costs.counted else "assumed; set it with --objects"
        remarks.append(f"Objects an image: {costs.objects:.3g} ({basis}).")
    if plan.in_hand:
        remarks.append(f"Annotators may be holding {_tasks(plan.in_hand)}, whose tool and place are kept.")
    if plan.at_risk:
        remarks.append(f"Tasks that annotators already hold may add up to {amount(plan.at_risk)} to this.")
    return remarks


def _tasks(count: int) -> str:
    return "1 task" if count == 1 else f"{count} tasks"
