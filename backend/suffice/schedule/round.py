"""One round: read a source, plan what is left of the budget, and apply the plan."""

from suffice.plan.budget import Budget
from suffice.progress import Track
from suffice.projects import Project
from suffice.schedule import ledger
from suffice.schedule.planning import Plan, make_plan
from suffice.schedule.source import Source


def plan(source: Source, budget: Budget, track: Track) -> Plan:
    tasks, forecasts = source.read(track)
    in_hand = {}
    if source.project:
        in_hand = ledger.in_hand(source.workspace.store, source.project.key, tasks, source.settings.annotators)
    return make_plan(tasks, forecasts, budget, source.settings, in_hand)


def apply(plan: Plan, source: Source, project: Project, track: Track) -> int:
    """Returns the number of writes that it took."""
    writes = project.apply(plan.assignments, source.settings, track)
    ledger.record(source.workspace.store, project.key, plan.assignments)
    return writes
