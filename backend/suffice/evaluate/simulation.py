"""A project in memory, whose team follows the scheduler's queue. The scheduler sees only the answers that it bought."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from suffice.consensus.findings import Findings
from suffice.domain.budget import Budget
from suffice.domain.forecasts import ChanceScale, Forecast
from suffice.domain.prices import Prices
from suffice.domain.tasks import Answer, Task
from suffice.planning import pacing
from suffice.planning.estimates import Estimates
from suffice.planning.planner import History, make_plan
from suffice.settings import Settings
from suffice.sources.batch import Batch
from suffice.store.applied_plan import AppliedPlan, Work
from suffice.tools import Tool

ROUNDS = 25  # in the time that one answer to each task takes

# Does a piece of work on a task, given by its row. Returns the new mask's confidence, and what the task then shows.
Perform = Callable[[int, Work], tuple[float | None, Findings]]


@dataclass(frozen=True)
class Simulation:
    """Runs the scheduler's rounds on tasks with those forecasts. `perform` does the annotators' part."""

    forecasts: Sequence[Forecast]
    perform: Perform
    settings: Settings
    scale: ChanceScale
    tool: Tool | None = None  # the only one that may be used

    def run(self, budget: float) -> list[Task]:
        """Return the tasks once nothing more is asked for. Every answer takes its tool's price."""
        tasks = [Task(str(row), str(row), "") for row in range(len(self.forecasts))]
        batch = Batch.of(tasks, dict(zip(tasks, self.forecasts, strict=True)))
        batch = replace(batch, overrides=replace(batch.overrides, pinned_tool=self.tool))
        history, findings = History(), dict[str, Findings]()
        while True:
            estimates = Estimates.of(replace(batch, tasks=tuple(tasks)), findings, self.settings, self.scale)
            plan = make_plan(estimates, Budget(budget), history)
            if not (queue := pacing.due_now(plan, AppliedPlan(history.queue, budget=plan.budget))):
                return tasks
            history = History(queue, audits=plan.audit.chosen)
            for work in queue[: math.ceil(len(tasks) / ROUNDS)]:
                confidence, findings[work.task] = self.perform(row := int(work.task), work)
                tasks[row] = self._answered(tasks[row], work, confidence)

    def _answered(self, task: Task, work: Work, confidence: float | None) -> Task:
        seconds = Prices.assumed(self.settings).tool_seconds[work.tool]
        answer = Answer(str(task.answered), (work.tool,), seconds, False, (confidence,), f"{task.id}/{len(task.work)}")
        if not work.follow_up:
            return replace(task, answers=(*task.answers, answer))
        done = replace(work.follow_up, id=answer.id, answers=(replace(answer, annotator="0"),))
        return replace(task, follow_ups=(*task.follow_ups, done))
