"""The plan last applied to each project, and what it says about work in progress."""

from collections.abc import Sequence

from suffice.projects import Task
from suffice.schedule.demand import InHand
from suffice.schedule.planning import Plan
from suffice.store import Store


def record(store: Store, project: str, plan: Plan) -> None:
    queue = [{"task": a.task.id, "tool": a.tool, "annotators": a.annotators} for a in plan.assignments if a.is_open]
    store.save_document(project, "plan", {"queue": queue, "pilot": [plan.batch.tasks[row].id for row in plan.pilot]})


def queue(store: Store, project: str) -> list[str]:
    """The ids of the tasks that were open, in the planned order."""
    return [entry["task"] for entry in store.document(project, "plan").get("queue", [])]


def pilot(store: Store, project: str, tasks: Sequence[Task]) -> list[int]:
    """Indices into `tasks`, in the pilot's order."""
    rows = {task.id: row for row, task in enumerate(tasks)}
    return [rows[task] for task in store.document(project, "plan").get("pilot", []) if task in rows]


def in_hand(store: Store, project: str, tasks: Sequence[Task], team: int) -> dict[int, InHand]:
    """By index into `tasks`. Locks cannot be read, so each annotator is taken to hold one answer from the head."""
    rows = {task.id: row for row, task in enumerate(tasks)}
    held = {}
    for entry in store.document(project, "plan").get("queue", []):
        row = rows.get(entry["task"])
        if row is not None and (answers := min(team, entry["annotators"] - tasks[row].answered)) > 0:
            held[row] = InHand(entry["tool"], answers)
            team -= answers
    return held
