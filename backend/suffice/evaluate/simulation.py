"""A project in memory, whose team follows the scheduler's queue. The scheduler sees only the answers that it bought."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

from suffice.consensus.findings import Findings
from suffice.domain.forecasts import ChanceScale, Forecast
from suffice.domain.tasks import Answer, Task
from suffice.planning import pacing
from suffice.planning.estimates import Estimates
from suffice.planning.history import History
from suffice.planning.plan import Goal, Plan
from suffice.planning.planner import make_plan
from suffice.settings import Settings
from suffice.sources.batch import Batch
from suffice.store.applied_plan import AppliedPlan, Work
from suffice.tools import Tool

ROUNDS = 25  # in the time that one answer to each task takes

# Does the work on a task, given by its row and as the plan serves it. Returns the answer, and what the task then shows.
Perform = Callable[[int, Work, Task], tuple[Answer, Findings]]


@dataclass
class Simulation:
    """Runs the scheduler's rounds on tasks with those forecasts. `perform` does the annotators' part."""

    forecasts: Sequence[Forecast]
    perform: Perform
    settings: Settings
    scale: ChanceScale
    tool: Tool | None = None  # to which every task is pinned
    prepare: Callable[[Batch], Batch] | None = None  # adds proposals, an order or a pilot before each round
    first_answers: int | None = None  # in a round. Without it, a round has a share of any kind of work
    watch: Callable[[Plan], None] | None = None  # sees each round's plan
    tasks: list[Task] = field(init=False)
    _findings: dict[str, Findings] = field(init=False, default_factory=dict)
    _history: History = field(init=False, default_factory=History)

    def __post_init__(self) -> None:
        self.tasks = [Task(str(row), str(row), "") for row in range(len(self.forecasts))]
        batch = Batch.of(self.tasks, dict(zip(self.tasks, self.forecasts, strict=True)))
        self._batch = replace(batch, overrides=replace(batch.overrides, pinned_tool=self.tool))

    def begin_with(self, row: int, answer: Answer, findings: Findings) -> None:
        """Give a task an answer from before the project began."""
        self.tasks[row] = replace(self.tasks[row], answers=(answer,))
        self._findings[self.tasks[row].id] = findings

    def plan(self, goal: Goal) -> Plan:
        batch = replace(self._batch, tasks=tuple(self.tasks))
        batch = self.prepare(batch) if self.prepare else batch
        return make_plan(Estimates.of(batch, self._findings, self.settings, self.scale), goal, self._history)

    def run(self, goal: Goal, until: float = math.inf) -> list[Task]:
        """Return the tasks once nothing more is asked for, or once so many have an answer."""
        while sum(bool(task.answered) for task in self.tasks) < until:
            plan = self.plan(goal)
            if self.watch:
                self.watch(plan)
            if not (queue := pacing.due_now(plan, AppliedPlan(self._history.queue, budget=plan.budget))):
                break
            self._history, due = History(queue, audits=plan.audit.chosen), self._of_one_round(queue)
            for work, assignment in zip(due, plan.assignments(due, closed=False), strict=True):
                row = int(work.task)
                answer, self._findings[work.task] = self.perform(
                    row, replace(work, tool=assignment.tool), assignment.task
                )
                self.tasks[row] = _answered(self.tasks[row], work, answer)
        return self.tasks

    def _of_one_round(self, queue: Sequence[Work]) -> Sequence[Work]:
        if self.first_answers is None:
            return queue[: math.ceil(len(self.tasks) / ROUNDS)]
        so_far = accumulate(not work.follow_up for work in queue)
        return [work for work, count in zip(queue, so_far, strict=True) if count <= self.first_answers]


def next_id(task: Task) -> str:
    """Return the id that the task's next answer gets."""
    return f"{task.id}/{len(task.work)}"


def _answered(task: Task, work: Work, answer: Answer) -> Task:
    answer = replace(answer, id=next_id(task))
    if not work.follow_up:
        return replace(task, answers=(*task.answers, answer))
    return replace(task, follow_ups=(*task.follow_ups, replace(work.follow_up, id=answer.id, answers=(answer,))))
