"""One project's rounds. Each starts from the server's record, so any of them may be cut short and repeated."""

import hashlib
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from suffice.domain.budget import Budget, parse_budget
from suffice.domain.tasks import Assignment, Task
from suffice.errors import SufficeError
from suffice.planning.estimates import Estimates
from suffice.planning.plan import check
from suffice.planning.planner import Decision, History, decide
from suffice.runtime.progress import Track
from suffice.scheduler.observer import Observer, without_late_prompts
from suffice.scheduler.reasons import log_decision
from suffice.scheduler.status import Status
from suffice.servers.protocol import Project
from suffice.settings import Settings
from suffice.sources.batch import Batch
from suffice.store.applied_plan import AppliedPlan, Work
from suffice.store.follow_up_log import FollowUpLog, Origin
from suffice.store.spending import Spending
from suffice.workspace import Workspace

log = logging.getLogger(__name__)

RECHECK = 300  # seconds, after which the server's queue is compared with ours although nothing is new
QUIET = 1800  # seconds without an answer, after which nobody is taken to be working
OF_THE_BACKEND = "host", "port", "backend_url", "image_hosts", "request_megabytes"


@dataclass(frozen=True)
class Outcome:
    status: Status
    writes: int


def budget_of(settings: Settings) -> Budget:
    """Refuses settings that no round could follow."""
    if settings.budget is None:
        raise SufficeError("The project has no budget yet. Give one with --budget, such as 10h.")
    check(budget := parse_budget(settings.budget, settings.hourly_rate), settings)
    return budget


class Scheduler:
    """Whoever calls `round` holds the project's lock."""

    def __init__(self, workspace: Workspace, project: Project, track: Track) -> None:
        self._workspace, self._store, self.project, self._track = workspace, workspace.store, project, track
        self._observer = Observer(workspace, project, track)
        self._last: tuple[str, float, Status] | None = None  # the basis, time and status of the last whole round

    def round(self) -> Outcome:
        project, settings = self.project, self._workspace.settings_for(self.project.key)
        budget, last, self._last = budget_of(settings), self._last, None
        writes = project.follow_classes()
        project.require_ours()
        tasks = self._tasks()
        if appended := self._observer.append_masks(tasks, settings):
            log.info("Answers that got the masks which they lacked: %d.", appended)
            tasks, writes = without_late_prompts(self._tasks(), tasks), writes + appended
        batch = self._observer.batch(tasks, settings)
        findings = self._observer.findings(tasks, settings, keep=True)
        unreadable = self._observer.unreadable(batch, settings)
        memory, ledger = Spending.load(self._store, project.key), AppliedPlan.load(self._store, project.key)
        follow_ups = FollowUpLog.load(self._store, project.key)
        declined = follow_ups.declined(tasks)
        basis = _basis(batch, unreadable, declined, settings, self._workspace.models(settings).version)
        if last and last[0] == basis and time.monotonic() - last[1] < RECHECK:
            self._last = last
            return Outcome(last[2].confirmed(self._store, project.key), writes)

        estimates = Estimates.of(batch, findings, settings, self._workspace.models(settings).forecaster.scale(settings))
        decision = _decide(estimates, ledger, memory, declined, budget)
        if ledger.basis != basis:  # otherwise the stored queue stands, and is only compared with the server's
            log_decision(project.title, decision, ledger.queue, estimates, budget, sum(memory.paid.values()))
            ledger, memory.audits = replace(ledger, queue=decision.queue, budget=budget, basis=basis), decision.audits
            memory.save(self._store, project.key)
            ledger.save(self._store, project.key)
        writes += project.apply(_assignments(ledger.queue, batch, estimates), settings, self._track, again=True)
        if time.time() - memory.worked_at > QUIET:
            writes += project.tidy()

        written = project.tasks()  # in which new follow-ups have their ids
        follow_ups.updated(written).save(self._store, project.key)
        memory.save(self._store, project.key)
        status = Status.of(project, written, estimates, decision, ledger, memory, self._observer.examined, unreadable)
        self._last = basis, time.monotonic(), status
        return Outcome(status.confirmed(self._store, project.key), writes)

    def look(self) -> Status:
        """The project as it is now, under the queue last applied. It writes nothing."""
        project, settings = self.project, self._workspace.settings_for(self.project.key)
        memory, ledger = Spending.load(self._store, project.key), AppliedPlan.load(self._store, project.key)
        if ledger.budget is None:
            raise SufficeError(f"{project.title!r} follows no plan yet. Start with `suffice run`.")
        tasks = self._tasks()
        batch, findings = self._observer.batch(tasks, settings), self._observer.findings(tasks, settings, keep=False)
        estimates = Estimates.of(batch, findings, settings, self._workspace.models(settings).forecaster.scale(settings))
        declined = FollowUpLog.load(self._store, project.key).declined(tasks)
        decision = _decide(estimates, ledger, memory, declined, ledger.budget)
        examined, unreadable = self._observer.examined, self._observer.unreadable(batch, settings)
        return Status.of(project, tasks, estimates, decision, ledger, memory, examined, unreadable)

    def _tasks(self) -> list[Task]:
        if not (tasks := self.project.tasks()):
            raise SufficeError(f"The project {self.project.title!r} has no tasks. Import some first.")
        return tasks


def _decide(
    estimates: Estimates, ledger: AppliedPlan, memory: Spending, declined: set[Origin], budget: Budget
) -> Decision:
    memory.pay(estimates.charges)
    history = History(ledger, memory.audits, declined)
    return decide(estimates, history, budget, sum(memory.paid.values()))


def _basis(batch: Batch, unreadable: set[str], declined: set[Origin], settings: Settings, models: str) -> str:
    """Our own writes do not change it, so that a round is no reason for another."""
    tasks = [(t.id, t.revision, t.proposed, t.begun, t.begun_follow_ups, batch.by_task.get(t)) for t in batch.tasks]
    terms = settings.model_dump(exclude={*OF_THE_BACKEND, "poll_seconds", "workers", "dask", "home"})
    return hashlib.sha256(repr((tasks, sorted(unreadable), sorted(declined), terms, models)).encode()).hexdigest()


def _assignments(queue: Sequence[Work], batch: Batch, estimates: Estimates) -> list[Assignment]:
    """The queue, and then every other task, closed."""
    there = {each.task for each in queue}
    closed = (Work(task.id, "box", task.answered) for task in batch.tasks if task.id not in there)
    found = []
    for rank, work in enumerate([*queue, *closed], start=1):
        task = batch.tasks[estimates.rows[work.task]]
        forecast, seconds = batch.by_task.get(task), sum(estimates.charges[each.id] for each in task.work)
        planned = Assignment(task, forecast, rank, work.tool, work.annotators, seconds + estimates.price(work))
        found.append(replace(planned, follow_up=work.follow_up, may_grow=work.may_grow))
    return found
