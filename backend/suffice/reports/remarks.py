"""What an admin should know about a plan besides its figures."""

from typing import Any

import numpy as np

from suffice.domain.budget import Budget
from suffice.planning.plan import Plan, Target
from suffice.settings import Settings

OF_ONE_COMMAND = {"workers", "dask"}  # settings that play no part in what is decided


def remarks(plan: Plan, found: dict[str, Any]) -> list[str]:
    """Return sentences on what the plan leaves out, keeps and sets aside. `found` are its figures."""
    amount, demand, left = plan.budget.describe, plan.demand, plan.budget.seconds - plan.total - plan.margin
    lines = []
    if found["withheld"]:
        pinned = np.count_nonzero(demand.pinned & (demand.fewest > plan.allocation.added))
        lines.append(
            f"The budget leaves out {tasks(found['withheld'])}{f', {pinned} of them pinned' if pinned else ''}. "
            f"Covering every task with the quickest tool takes {amount(plan.minimum + 0.499)}."
        )
    elif isinstance(plan.goal, Budget) and left >= 1 and not plan.allocation.could_use_more:
        lines.append(f"More work would add nothing by this strategy, so {amount(left)} stays unspent.")
    if plan.saving >= 1:
        lines.append(
            f"Tasks whose proposals are not made yet are priced as drawn. Proposals are expected to save "
            f"{amount(plan.saving)} on the funded ones, which `suffice run` spends on the rest and on better masks."
        )
    if plan.counts_on_proposals:
        lines.append(
            "This price counts on proposals, which `suffice run` makes. Until they have saved their time, a project "
            "with this budget keeps some tasks withheld."
        )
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


def reason(plan: Plan, found: dict[str, Any]) -> str:
    """Say in a sentence why the plan chose as it did."""
    if not found["queued"] and not found["withheld"]:
        return "No task needs a further answer that is worth its time."
    if found["withheld"]:
        return "The budget cannot cover every task, so it buys the quickest tool where that gives the most."
    if isinstance(plan.goal, Target):
        return f"This is the cheapest mix of tools that is forecast to reach a mean IoU of {plan.goal.iou:g}."
    tools = {
        "joint": "Every task gets a first answer, and the rest of the time goes where it improves the masks most",
        "tools": "The tools are chosen so that the most masks are good enough",
        "redundancy": "Each task gets the quickest tool that is likely to suffice",
    }[plan.strategy.name]
    if not found["several_annotators"]:
        return f"{tools}."
    opinions = plan.budget.describe(float(plan.demand.cost(plan.allocation.tool, plan.opinions).sum()))
    return (
        f"{tools}, except that {opinions} buys further opinions on {tasks(found['several_annotators'])} where people "
        "may disagree, which find other valid objects and add no IoU."
    )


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


def timing(spent: float, untimed: float, budget: Budget) -> str:
    """Say what the spent seconds rest on."""
    if not untimed:
        return "the server's working time"
    if spent - untimed < 0.5:
        return "the tools' prices, since the server has no working time"
    return f"the server's working time, and for {budget.describe(untimed)} the tools' prices"


def tasks(count: int | np.integer) -> str:
    return "1 task" if count == 1 else f"{count:,} tasks"
