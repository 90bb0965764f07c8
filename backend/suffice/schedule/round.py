"""One round: read a source, plan what is left, and apply the plan."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from suffice.plan import pilot
from suffice.progress import Track
from suffice.projects import TOOLS, Project, Tool
from suffice.schedule.ledger import Ledger, Work
from suffice.schedule.lock import exclusively
from suffice.schedule.planning import Goal, Plan, check, make_plan
from suffice.schedule.source import Source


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

    ledger = Ledger.load(workspace.store, source.project.key) if source.project else Ledger()
    in_hand, sample = ledger.in_hand(batch.tasks, settings.annotators), ledger.pilot_rows(batch.tasks)
    if request.pilot not in (None, len(sample)):
        rows = np.flatnonzero(~np.isnan(batch.forecasts.ambiguity) & (batch.overrides.annotators != 0))
        sample = rows[pilot.sample([batch.forecasts.names[row] for row in rows], request.pilot or 0)].tolist()
    return make_plan(batch, request.goal, settings, workspace.forecaster.scale(settings), in_hand, sample)


def apply(plan: Plan, source: Source, project: Project, track: Track) -> int:
    """Returns the number of writes that it took."""
    store, queue = (
        source.workspace.store,
        [Work(a.task.id, a.tool, a.annotators) for a in plan.assignments if a.is_open],
    )
    with exclusively(store, project):
        writes = project.apply(plan.assignments, source.settings, track)
        Ledger(queue, [plan.batch.tasks[row].id for row in plan.pilot], plan.budget).save(store, project.key)
    return writes
