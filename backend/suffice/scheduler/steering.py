"""What an admin can change while a project runs. The page and the commands share it.

A change is only stored. The scheduler carries it out in its next round, since nothing else may write the queue.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from suffice.connection.people import identify
from suffice.domain.budget import parse_budget
from suffice.errors import SufficeError
from suffice.planning.plan import Plan
from suffice.planning.reviews import Reviews
from suffice.runtime.progress import Track
from suffice.scheduler import loop, pulse
from suffice.scheduler.round import Scheduler
from suffice.servers.protocol import Project
from suffice.store.roster import Roster
from suffice.workspace import Workspace


@dataclass(frozen=True)
class ReviewOrder:
    """Reviews that the admin is about to ask for, and what they would come to."""

    tasks: tuple[str, ...]  # by id
    people: tuple[str, ...]  # likewise
    answers: int  # that can be reviewed now
    seconds: float  # their price
    plan: Plan  # with them
    funded: int  # of those answers, the ones that this plan has room for


@dataclass(frozen=True)
class Steering:
    """The actions on one project. Each that changes something returns a sentence which confirms it."""

    workspace: Workspace
    project: Project
    track: Track

    def __post_init__(self) -> None:
        if self.project.key not in self.workspace.store.projects():
            raise SufficeError(f"{self.project.title!r} is not connected. Run `suffice connect` first.")

    def plans_for(self, budget: str) -> tuple[Plan | None, Plan]:
        """Return the plan under the present budget, if there is one, and the plan under that other one."""
        wanted = parse_budget(budget, self.workspace.settings_for(self.project.key).hourly_rate)
        scheduler = self._scheduler()
        present = scheduler.budget()
        return scheduler.what_if(present) if present else None, scheduler.what_if(wanted)

    def set_budget(self, budget: str) -> str:
        wanted = parse_budget(budget, self.workspace.settings_for(self.project.key).hourly_rate)
        return _changed(self.workspace, self.project.key, f"The budget is now {wanted}.", budget=budget)

    def review_order(self, tasks: Sequence[str], people: Sequence[str]) -> ReviewOrder:
        """Price reviews of those tasks and of those people's answers. Refuse an order that could buy nothing."""
        scheduler, roster = self._scheduler(), Roster.load(self.workspace.store, self.project.key)
        if not (budget := scheduler.budget()):
            raise SufficeError("Reviews are paid from the budget, and there is none yet. Set it with `suffice budget`.")
        named = identify(people, self.project.accounts()) if people else ()
        plan = scheduler.what_if(budget, roster.with_reviews(tasks, named))
        if not plan.strategy.looks_again:
            raise SufficeError(f"The strategy {plan.strategy.name} buys no reviews. Run with --strategy joint.")
        if unknown := [task for task in tasks if task not in plan.estimates.rows]:
            raise SufficeError(f"The project has no task {unknown[0]}.")
        only_these = replace(plan.batch, roster=replace(roster, rechecked=named, tasks=tuple(tasks)))
        reviews = Reviews.of(replace(plan.estimates, batch=only_these), scheduler.declined())
        if not reviews.ordered:
            raise SufficeError(
                "There is nothing to review. That takes an answer which is no ground truth and has had no review, "
                "and someone who can review it."
            )
        seconds = sum(plan.estimates.prices.of_follow_up(reviews.follow_ups[row]) for row in reviews.ordered)
        funded = sum(row in plan.follow_ups and bool(plan.follow_ups[row].review) for row in reviews.ordered)
        return ReviewOrder(tuple(tasks), named, len(reviews.ordered), seconds, plan, funded)

    def order_reviews(self, order: ReviewOrder) -> str:
        store, key = self.workspace.store, self.project.key
        Roster.load(store, key).with_reviews(order.tasks, order.people).save(store, key)
        return _changed(self.workspace, key, f"Reviews asked for: {order.answers:,}.")

    def withdraw_reviews(self, tasks: Sequence[str], people: Sequence[str]) -> str:
        store, key = self.workspace.store, self.project.key
        named = identify(people, self.project.accounts()) if people else ()
        Roster.load(store, key).without_reviews(tasks, named).save(store, key)
        return _changed(self.workspace, key, "No more of those reviews are ordered. Any that is in the queue stays.")

    def _scheduler(self) -> Scheduler:
        """Return the scheduler that this process runs, which has read the project already, or else a new one."""
        return loop.RUNNING.get(self.project.key) or self._own_scheduler

    @cached_property
    def _own_scheduler(self) -> Scheduler:
        return Scheduler(self.workspace, self.project, self.track)


def set_paused(workspace: Workspace, key: str, paused: bool) -> str:
    """Pause or resume the project with that key. It needs no server."""
    if key not in workspace.store.projects():
        raise SufficeError("The project is not connected. Run `suffice connect` first.")
    done = "Paused: every task is withheld, except those that someone has begun." if paused else "Resumed."
    return _changed(workspace, key, done, paused=paused)


def _changed(workspace: Workspace, key: str, what: str, **settings: object) -> str:
    """Store the settings, wake the scheduler, and say what has changed and when it will hold."""
    with workspace.store.editing(key, "settings") as stored:
        stored |= settings
    workspace.wake(key)
    if pulse.is_running(workspace.store, key):
        return f"{what} The scheduler carries that out in its next round."
    return f"{what} No scheduler is running, so the queue stays as it is until the next `suffice run`."
