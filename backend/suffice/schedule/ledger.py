"""The plan last applied to each project, and what it says about work in progress."""

from collections.abc import Sequence

from suffice.projects import Assignment, Task
from suffice.schedule.planning import InHand
from suffice.store import Store


def record(store: Store, project: str, assignments: Sequence[Assignment]) -> None:
    queue = [{"task": a.task.id, "tool": a.tool, "annotators": a.annotators} for a in assignments if a.is_open]
    store.save_document(project, "plan", {"queue": queue})


def queue(store: Store, project: str) -> list[str]:
    """The ids of the tasks that were open, in the planned order."""
    return [entry["task"] for entry in store.document(project, "plan").get("queue", [])]


def in_hand(store: Store, project: str, tasks: Sequence[Task], team: int) -> dict[str, InHand]:
    """Locks cannot be read, so take each annotator to hold one answer from the head of the queue."""
    answered = {task.id: task.answered for task in tasks}
    held = {}
    for entry in store.document(project, "plan").get("queue", []):
        wanted = entry["annotators"] - answered.get(entry["task"], entry["annotators"])
        if (answers := min(team, wanted)) > 0:
            held[entry["task"]] = InHand(entry["tool"], answers)
            team -= answers
    return held
