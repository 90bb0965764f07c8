"""One project's rounds: read it, plan what is left, and write the plan.

Each round starts from the server's record, so any of them may be cut short and repeated.
"""

import hashlib
import logging
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from suffice.domain.budget import Budget, parse_budget
from suffice.domain.tasks import Task
from suffice.errors import SufficeError
from suffice.planning import pace, pacing
from suffice.planning.estimates import Estimates
from suffice.planning.history import History
from suffice.planning.plan import Plan
from suffice.planning.planner import check_goal, make_plan
from suffice.runtime.progress import Track
from suffice.scheduler.observer import Observation, Observer, without_late_prompts
from suffice.scheduler.proposing.chores import Chores
from suffice.scheduler.proposing.offers import Offers, favoured
from suffice.scheduler.proposing.situation import Chore, Situation
from suffice.scheduler.proposing.sources import Sources
from suffice.scheduler.proposing.summary import ProposalsSummary
from suffice.scheduler.reasons import log_decision
from suffice.scheduler.request import PlanRequest, remembering
from suffice.scheduler.status import Status
from suffice.scheduler.team import Team
from suffice.servers.protocol import Project
from suffice.settings import Settings
from suffice.store.applied_plan import AppliedPlan
from suffice.store.follow_up_log import FollowUpLog, Origin
from suffice.store.roster import Roster
from suffice.store.spending import Spending
from suffice.workspace import Workspace

log = logging.getLogger(__name__)

RECHECK = 300  # seconds, after which the server's queue is compared with ours although nothing is new
QUIET = 1800  # seconds without an answer, after which nobody is taken to be working
MOST_CHORES = 8  # of a single round, which has to end even while answers keep coming
NOT_FOR_PLANS = {
    "host",
    "port",
    "backend_url",
    "image_hosts",
    "request_megabytes",
    "poll_seconds",
    "workers",
    "dask",
    "home",
}


@dataclass(frozen=True)
class RoundResult:
    status: Status
    writes: int


@dataclass(frozen=True)
class Round:
    """A round that is decided and not yet written."""

    plan: Plan
    seen: Observation
    applied: AppliedPlan  # by the round before
    sources: Sources  # of proposals
    writes: int  # that completing the project's answers and classes took


@dataclass(frozen=True)
class _LastRound:
    basis: str
    ended_at: float
    status: Status


def project_budget(settings: Settings, applied: AppliedPlan) -> Budget | None:
    """Return the budget in the settings, or else that of the last plan."""
    return applied.budget if settings.budget is None else parse_budget(settings.budget, settings.hourly_rate)


def required_budget(settings: Settings, applied: AppliedPlan) -> Budget:
    """Return the project's budget, and refuse settings that no round could follow."""
    if not (budget := project_budget(settings, applied)):
        raise SufficeError("The project has no budget yet. Give one with --budget, such as 10h.")
    check_goal(budget, settings)
    return budget


class Scheduler:
    """The only writer of a project's queue. Whoever calls a method that writes holds the project's lock."""

    def __init__(self, workspace: Workspace, project: Project, track: Track) -> None:
        self.project, self._workspace, self._store, self._track = project, workspace, workspace.store, track
        self._observer = Observer(workspace, project, track)
        self._offers = Offers(workspace.store, project.key)
        self._chores = Chores(workspace, self._offers)
        self._situation: Situation | None = None  # after the last write
        self._last: _LastRound | None = None
        self._read: tuple[Observation, AppliedPlan] | None = None  # what the last plan went by

    def round(self) -> RoundResult:
        """Make one of many rounds, under the project's own settings. With nothing new, it plans nothing."""
        settings, applied = self._workspace.settings_for(self.project.key), self._applied()
        request = PlanRequest(required_budget(settings, applied), settings)
        last, self._last = self._last, None
        writes = self.project.follow_classes()
        self.project.require_ours()
        tasks, appended = self._completed_tasks(settings)
        self._offers.collect(tasks, self._situation.upcoming if self._situation else (), settings.kind)
        seen, sources = self._observe(tasks, settings, applied)
        basis = self._basis(seen, sources)
        if last and self._situation and last.basis == basis and time.monotonic() - last.ended_at < RECHECK:
            self._last, self._situation = last, replace(self._situation, sources=sources)
            return RoundResult(last.status.confirmed(self._store, self.project.key), writes + appended)

        self._read = seen, applied
        decided = Round(self._plan(request, seen, applied), seen, applied, sources, writes + appended)
        if applied.basis != basis:  # otherwise the stored queue stands, and is only compared with the server's
            queue = pacing.due_now(decided.plan, applied)
            log_decision(self.project.title, decided.plan, queue, applied.queue)
            applied = replace(applied, queue=queue, budget=decided.plan.budget, basis=basis)
        result = self._write(decided, applied, again=True)
        self._last = _LastRound(basis, time.monotonic(), result.status)
        return result

    def next_chore(self) -> Chore | None:
        """Return the slow work on proposals that the last round has left to do, if there is any."""
        return self._chores.next(self._situation) if self._situation else None

    def round_with_chores(self) -> RoundResult:
        """Make a round, and then do its chores and show their results, for a process that is about to end."""
        result = self.round()
        for _ in range(MOST_CHORES):
            if not (chore := self.next_chore()):
                break
            if chore(self._track):
                later = self.round()
                result = RoundResult(later.status, result.writes + later.writes)
        return result

    def decide(self, request: PlanRequest, will_apply: bool = False) -> Round:
        """Decide one round. Only if it `will_apply` are the project's classes and masks completed first."""
        if will_apply:
            self.project.require_connected()
            if request.settings.paused:
                raise SufficeError(f"{self.project.title!r} is paused. Run `suffice resume` first.")
            writes = self.project.follow_classes()
            tasks, appended = self._completed_tasks(request.settings)
            if self.project.has_own_model and (asked := self._ask_own_model(tasks)):
                writes, tasks = writes + asked, self._tasks()
        else:
            writes, tasks, appended = 0, self._tasks(), 0
        applied = self._applied()
        seen, sources = self._observe(tasks, request.settings, applied)
        return Round(self._plan(request, seen, applied), seen, applied, sources, writes + appended)

    def quote(self, request: PlanRequest, will_apply: bool) -> Round:
        """Decide one round for an admin to read. After a pilot, a project without a proposer first learns one."""
        decided = self.decide(request, will_apply)
        plan, sources = decided.plan, decided.sources
        if plan.replicas and not sources.proposer:
            now = Situation.after(self.project, plan, plan.assignments(plan.queue), sources)
            if (train := self._chores.training(now)) and train(self._track):
                return replace(self.decide(request), writes=decided.writes)
        return decided

    def apply(self, decided: Round) -> RoundResult:
        """Write a round whole, with every opinion that it foresees, since no other round may follow."""
        plan = decided.plan
        if plan.counts_on_proposals:  # the queue holds only what the budget covers, even if none of those is ever made
            plan = make_plan(plan.estimates, plan.budget, self._history(plan.settings, decided.seen, decided.applied))
            decided = replace(decided, plan=plan)
        applied = replace(remembering(decided.applied, plan.batch), queue=plan.queue, budget=plan.budget, basis="")
        return self._write(decided, applied, again=False)

    def status(self) -> Status:
        """Return where the project stands now, under the plan last written. It changes nothing in the project."""
        applied = self._applied()
        if applied.budget is None:
            raise SufficeError(f"{self.project.title!r} follows no plan yet. Start with `suffice run`.")
        decided = self.decide(PlanRequest(applied.budget, self._workspace.settings_for(self.project.key)))
        return self._status(decided, applied, decided.plan.batch.tasks, Spending.load(self._store, self.project.key))

    def budget(self) -> Budget | None:
        return project_budget(self._workspace.settings_for(self.project.key), self._applied())

    def what_if(self, budget: Budget, roster: Roster | None = None) -> Plan:
        """Plan with another budget or roster, on the project as it was last read. Any thread may call this."""
        settings = self._workspace.settings_for(self.project.key)
        seen, applied = self._last_read(settings)
        batch = replace(seen.batch, roster=roster or Roster.load(self._store, self.project.key))
        return self._plan(PlanRequest(budget, settings), replace(seen, batch=batch), applied)

    def declined(self) -> Collection[Origin]:
        """Return the masks whose follow-ups someone had deleted when the project was last read."""
        return self._last_read(self._workspace.settings_for(self.project.key))[0].declined

    def team(self) -> Team:
        """Return the people's records as they are now. It needs no plan, and changes nothing in the project."""
        plan = self.decide(PlanRequest(None, self._workspace.settings_for(self.project.key))).plan
        return Team.of(self.project, plan.estimates, self.project.people())

    def _last_read(self, settings: Settings) -> tuple[Observation, AppliedPlan]:
        if self._read is None:
            applied = self._applied()
            self._read = self._observe(self._tasks(), settings, applied)[0], applied
        return self._read

    def _observe(self, tasks: list[Task], settings: Settings, applied: AppliedPlan) -> tuple[Observation, Sources]:
        """Give the tasks their offers, forecast and examine them, and note which are to be served next."""
        sources = Sources.load(self._workspace, self.project, tasks, settings)
        seen = self._observer.observe([self._offers.attach(task, sources) for task in tasks], settings)
        informative = sources.learning.informative if settings.propose else ()
        batch = replace(seen.batch, favoured=favoured(seen.batch, applied.queue, informative), outlook=sources.outlook)
        batch = replace(batch, screened=self._offers.of_answered(tasks))
        return replace(seen, batch=batch), sources

    def _ask_own_model(self, tasks: list[Task]) -> int:
        """Have the team's own model predict every open task, since no later round may do it just ahead."""
        try:
            return self.project.ask_own_model([task for task in tasks if task.predicted is None and not task.answered])
        except SufficeError as error:
            log.warning("The team's own model is not asked. %s", error)
            return 0

    def _status(self, decided: Round, applied: AppliedPlan, written: Sequence[Task], spending: Spending) -> Status:
        plan = decided.plan
        proposals = ProposalsSummary.of(decided.sources, written, plan.estimates.prices.of_checks)
        found = Status.of(self.project, plan, applied.queue, decided.seen, written, proposals, spending)
        return replace(found, address=self._workspace.addresses.get(self.project.key, ""))

    def _plan(self, request: PlanRequest, seen: Observation, applied: AppliedPlan) -> Plan:
        settings = request.settings
        scale = self._workspace.models(settings).forecaster.scale(settings)
        estimates = Estimates.of(request.shape(seen.batch, applied), seen.findings, settings, scale)
        return make_plan(estimates, request.goal, self._history(settings, seen, applied))

    def _history(self, settings: Settings, seen: Observation, applied: AppliedPlan) -> History:
        spending = self._spending(settings)
        return History(applied.queue, spending.paid, spending.audits, seen.declined)

    def _write(self, decided: Round, applied: AppliedPlan, again: bool) -> RoundResult:
        """Store what is about to be asked, and then ask it, so that an interrupted write is finished later."""
        project, store, plan = self.project, self._store, decided.plan
        spending = self._spending(plan.settings)
        spending.pay(plan.estimates.charges)
        spending.mark(plan.spent)
        if applied != decided.applied:
            spending.audits = dict(plan.audit.chosen)
        spending.save(store, project.key)
        applied.save(store, project.key)

        assignments = plan.assignments(applied.queue)
        writes = decided.writes + project.apply(assignments, plan.settings, self._track, again)
        if again and time.time() - spending.worked_at > QUIET:
            writes += project.tidy()
        written = project.tasks()  # in which new follow-ups have their ids
        FollowUpLog.load(store, project.key).updated(written).save(store, project.key)
        self._situation = Situation.after(project, plan, assignments, decided.sources)
        return RoundResult(self._status(decided, applied, written, spending).confirmed(store, project.key), writes)

    def _completed_tasks(self, settings: Settings) -> tuple[list[Task], int]:
        """Give answers the masks that they lack. Return the tasks as they are then, and the number of writes."""
        tasks = self._tasks()
        if not (appended := self._observer.append_masks(tasks, settings)):
            return tasks, 0
        log.info("Answers that got the masks which they lacked: %d.", appended)
        return without_late_prompts(self._tasks(), tasks), appended

    def _tasks(self) -> list[Task]:
        if not (tasks := self.project.tasks()):
            raise SufficeError(f"The project {self.project.title!r} has no tasks. Import some first.")
        return tasks

    def _spending(self, settings: Settings) -> Spending:
        """Return what earlier rounds have paid, with the skips that belong to no task."""
        spending = Spending.load(self._store, self.project.key)
        spending.pay(pace.charges_of_skips(self.project.stray_skips(), settings))
        return spending

    def _applied(self) -> AppliedPlan:
        return AppliedPlan.load(self._store, self.project.key)

    def _basis(self, seen: Observation, sources: Sources) -> str:
        """Return a digest of all that a round goes by. Its own writes do not change it, so they cause no other."""
        settings, learning = sources.settings, sources.learning
        tasks = [
            (task.id, task.revision, task.prelabels, task.begun, task.begun_follow_ups, seen.batch.by_task.get(task))
            for task in seen.batch.tasks
        ]
        offers = [
            (task.id, task.predicted, task.offer and task.offer.stamp, task.hides_predictions)
            for task in seen.batch.tasks
            if task.offer or task.predicted is not None
        ]
        learned = learning.informative, learning.outcome, sources.scorecards, sources.problems, learning.problems
        terms = settings.model_dump(exclude=NOT_FOR_PLANS), self._workspace.models(settings).version
        found = tasks, sorted(seen.unreadable), sorted(seen.declined), sorted(seen.batch.tools)
        checked = sorted(seen.batch.screened), seen.batch.roster
        return hashlib.sha256(
            repr((found, checked, offers, learned, self.project.stray_skips(), terms)).encode()
        ).hexdigest()
