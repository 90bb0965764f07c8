"""The queue last applied to each project, and what it says about work in progress."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from suffice.domain.budget import Budget
from suffice.domain.tasks import FollowUp, InHand, Task
from suffice.schemas import Schema, stored
from suffice.store import Store
from suffice.tools import Tool


@stored("task", "tool", "annotators", "follow_up", "may_grow")
@dataclass(frozen=True)
class Work:
    """A task's place in the queue: for answers up to `annotators`, or else for its `follow_up`."""

    task: str
    tool: Tool
    annotators: int
    follow_up: FollowUp | None = None
    may_grow: bool = False

    def outstanding(self, task: Task) -> int:
        """The answers that it still waits for."""
        if self.follow_up:
            return int(not any(each.is_done for each in task.follow_ups if each == self.follow_up))
        return max(0, self.annotators - task.answered)


@stored("queue", "pilot", "budget", "basis")
@dataclass(frozen=True)
class AppliedPlan:
    queue: Sequence[Work] = ()  # first served first
    pilot: Sequence[str] = ()  # task ids, in its order
    budget: Budget | None = None
    basis: str = ""  # a digest of all that a scheduler's round went by

    @classmethod
    def load(cls, store: Store, project: str) -> "AppliedPlan":
        return store.record(project, "plan", SCHEMA)

    def save(self, store: Store, project: str) -> None:
        store.save_document(project, "plan", SCHEMA.dump(self, exclude_defaults=True))

    def pilot_rows(self, tasks: Sequence[Task]) -> list[int]:
        rows = {task.id: row for row, task in enumerate(tasks)}
        return [rows[task] for task in self.pilot if task in rows]

    def reported(self, tasks: Sequence[Task]) -> list[Work] | None:
        """The work in hand, in the queue's order, if the server can tell."""
        if not (told := [(task, task.in_hand) for task in tasks if task.in_hand]):
            return None
        places = {work.task: place for place, work in enumerate(self.queue)}
        busy = ((task, held) for task, held in told if held.answers or held.follow_up)
        found = (Work(task.id, held.tool, task.answered + held.answers, held.follow_up) for task, held in busy)
        return sorted(found, key=lambda work: places.get(work.task, len(places)))

    def begun(self, tasks: Sequence[Task]) -> list[Work]:
        """Return the part of the queue on which people have saved or postponed work. It is never withheld."""
        by_id, found = {task.id: task for task in tasks if task.begun or task.begun_follow_ups}, []
        for work in self.queue:
            if not ((task := by_id.get(work.task)) and work.outstanding(task)):
                continue
            if work.follow_up in task.begun_follow_ups:
                found.append(replace(work, annotators=task.answered))
            elif task.begun and not work.follow_up:
                found.append(replace(work, annotators=min(work.annotators, task.answered + task.begun)))
        return found

    def in_hand(self, tasks: Sequence[Task], team: int) -> dict[int, InHand]:
        """By index into `tasks`. Unless the server can tell, each annotator holds one answer from the head."""
        rows, held = {task.id: row for row, task in enumerate(tasks)}, {}
        if (queue := self.reported(tasks)) is not None:
            team = sum(each.annotators for each in queue)
        for work in self.queue if queue is None else queue:
            row = rows.get(work.task)
            if row is not None and not work.follow_up and (answers := min(team, work.outstanding(tasks[row]))):
                held[row] = InHand(work.tool, answers)
                team -= answers
        return held


SCHEMA = Schema(AppliedPlan, "A project's queue")
