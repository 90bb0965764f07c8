"""From tasks, their answers and their forecasts to a plan within the budget."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from suffice.plan.allocate import MOST_ANNOTATORS, Demand, allocate
from suffice.plan.budget import Budget
from suffice.plan.costs import Costs
from suffice.projects import TOOLS, Assignment, Forecast, Task, Tool
from suffice.settings import Settings

UNKNOWN = Forecast(ambiguity=0, p_box=0, p_contour=0)


@dataclass(frozen=True)
class InHand:
    """Answers that people may be drawing right now."""

    tool: Tool
    answers: int


@dataclass(frozen=True)
class Plan:
    assignments: list[Assignment]  # in rank order
    budget: Budget
    costs: Costs
    spent: float
    planned: float
    minimum: float  # the least budget that withholds nothing
    in_hand: int  # tasks that keep their assignment because someone may hold them
    at_risk: float  # seconds of such work that the budget cannot cover


def make_plan(
    tasks: Sequence[Task],
    forecasts: Mapping[Task, Forecast],
    budget: Budget,
    settings: Settings,
    in_hand: Mapping[str, InHand] | None = None,
) -> Plan:
    """Plan what is left of the budget. A task without a forecast is withheld."""
    costs = Costs.of(settings, [answer for task in tasks for answer in task.answers])
    spent = np.array([sum(map(costs.spent, task.answers)) for task in tasks], float)
    left = max(0.0, budget.seconds - spent.sum())

    demand = _demand(tasks, forecasts, costs, settings, in_hand or {})
    promised = float(demand.promised @ np.where(np.isfinite(demand.worth), demand.seconds, 0).max(axis=1))
    at_risk = promised if promised > left else 0
    if at_risk:
        demand = _demand(tasks, forecasts, costs, settings, {})
    allocation = allocate(demand, left)
    planned = allocation.added * demand.seconds[np.arange(len(tasks)), allocation.tool]

    assignments = []
    for rank, index in enumerate(allocation.order, start=1):
        task, added = tasks[index], int(allocation.added[index])
        tool = TOOLS[allocation.tool[index]] if added else forecasts.get(task, UNKNOWN).tool
        seconds = float(spent[index] + planned[index])
        assignments.append(Assignment(task, forecasts.get(task), rank, tool, task.answered + added, seconds))
    return Plan(
        assignments,
        budget,
        costs,
        spent=float(spent.sum()),
        planned=float(planned.sum()),
        minimum=float(spent.sum()) + allocation.minimum,
        in_hand=int(np.count_nonzero(demand.promised)),
        at_risk=at_risk,
    )


def is_ambiguous(forecast: Forecast, settings: Settings) -> bool:
    """Whether second opinions are worth buying. Ambiguity is about the main object, so not for instances."""
    return settings.kind == "foreground" and forecast.ambiguity >= settings.ambiguity_threshold


def _demand(
    tasks: Sequence[Task],
    forecasts: Mapping[Task, Forecast],
    costs: Costs,
    settings: Settings,
    in_hand: Mapping[str, InHand],
) -> Demand:
    expected = [forecasts.get(task, UNKNOWN) for task in tasks]
    objects = np.array([costs.objects if each.objects is None else each.objects for each in expected])
    worth = objects[:, None] * np.array([each.chances for each in expected])
    answered = np.array([task.answered for task in tasks])
    panel = min(settings.annotators, MOST_ANNOTATORS)
    most = np.array([panel if is_ambiguous(each, settings) else 1 for each in expected])
    most *= [task in forecasts for task in tasks]

    promised = np.zeros(len(tasks), int)
    for index, task in enumerate(tasks):
        if (held := in_hand.get(task.id)) and most[index] > answered[index]:
            promised[index] = min(held.answers, most[index] - answered[index])
            worth[index, [tool != held.tool for tool in TOOLS]] = -np.inf
    ambiguity = np.array([each.ambiguity for each in expected])
    return Demand(worth, costs.per_answer(objects), ambiguity, answered, promised, most)
