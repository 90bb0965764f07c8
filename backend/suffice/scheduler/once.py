"""One round: read a source, plan what is left, and apply the plan."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from suffice.connection.completing import complete
from suffice.connection.lock import exclusively
from suffice.domain.tasks import InHand
from suffice.planning import pilot
from suffice.planning.plan import Goal, Plan, check, make_plan
from suffice.runtime.progress import Track
from suffice.servers.protocol import Project
from suffice.sources.source import Source
from suffice.store.applied_plan import AppliedPlan, Work
from suffice.store.spending import Spending
from suffice.tools import TOOLS, Tool


@dataclass(frozen=True)
class Request:
    goal: Goal
    pilot: int | None = None  # its size; None keeps the one that the project has
    overrides: Path | None = None
    tool: Tool | None = None  # for every task that is not pinned to another


def plan(source: Source, request: Request, track: Track) -> Plan:
    workspace, settings = source.workspace, source.settings
    check(request.goal, settings)
    batch = source.read(track)
    if request.overrides:
        batch = replace(batch, overrides=batch.overrides.updated(request.overrides, batch.forecasts.names))
    if request.tool:
        np.nan_to_num(batch.overrides.tool, copy=False, nan=TOOLS.index(request.tool))

    ledger = AppliedPlan.load(workspace.store, source.project.key) if source.project else AppliedPlan()
    in_hand, sample = ledger.in_hand(batch.tasks, settings.annotators), ledger.pilot_rows(batch.tasks)
    if request.pilot not in (None, len(sample)):
        usable = np.flatnonzero(~np.isnan(batch.forecasts.ambiguity) & (batch.overrides.annotators != 0))
        sample = usable[pilot.sample([batch.forecasts.names[row] for row in usable], request.pilot or 0)].tolist()
    paid = Spending.load(workspace.store, source.project.key).paid if source.project else {}
    present = {answer.id for task in batch.tasks for answer in task.work}
    deleted = sum(seconds for answer, seconds in paid.items() if answer not in present)
    rows = {task.id: row for row, task in enumerate(batch.tasks)}
    begun = {
        rows[work.task]: InHand(work.tool, work.outstanding(batch.tasks[rows[work.task]]), work.follow_up)
        for work in ledger.begun(batch.tasks)
    }
    scale = workspace.models(settings).forecaster.scale(settings)
    return make_plan(batch, request.goal, settings, scale, in_hand, sample, begun, deleted)


def apply(plan: Plan, source: Source, project: Project, track: Track) -> int:
    """Put the plan into the project, give its answers the masks that they lack, and count the writes."""
    store, served = source.workspace.store, [each for each in plan.assignments if each.is_open or each.follow_up]
    queue = [Work(each.task.id, each.tool, each.annotators, each.follow_up) for each in served]
    with exclusively(store, project):
        writes = project.follow_classes() + project.apply(plan.assignments, source.settings, track)
        AppliedPlan(queue, [plan.batch.tasks[row].id for row in plan.pilot], plan.budget).save(store, project.key)
        answered = [task for task in plan.batch.tasks if task.answered]
        return writes + complete(project, answered, source.settings).writes
