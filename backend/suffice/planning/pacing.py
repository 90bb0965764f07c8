"""The part of a plan that a scheduler writes now. It will plan again soon, so what later answers may change waits."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from suffice.planning.estimates import Estimates
from suffice.planning.plan import Plan
from suffice.planning.upgrades import SLACK
from suffice.store.applied_plan import AppliedPlan, Work
from suffice.tools import TOOLS

AHEAD = 10  # first answers for each annotator, which at least are as the latest plan has them
MUCH = 0.1  # of the queue. So many newly funded tasks are opened in any case
MANY = 50  # changes far down the queue. Such a rewrite holds annotators up, so it makes room for prices to rise again
MARGIN = 0.2  # of what is left


def due_now(plan: Plan, applied: AppliedPlan) -> list[Work]:
    """Return the plan's queue with one opinion at a time, and with its far end as it was last written."""
    if plan.settings.paused:
        begun = {task.id for task in plan.batch.tasks if task.begun or task.begun_follow_ups}
        return [work for work in plan.held.kept if work.task in begun]
    # While the budget is short, a few newly funded tasks stay withheld: the next estimate might withhold them again.
    opens = not plan.is_short or plan.budget != applied.budget or plan.settings.when_spent == "warn"
    return _keep_far_end(plan, _one_opinion_at_a_time(plan), applied.queue, opens)


def _one_opinion_at_a_time(plan: Plan) -> list[Work]:
    """Ask only for the answers that are certain, or else for the next, since each opinion may settle the matter."""
    was_growing, queue = {work.task for work in plan.held.kept if work.may_grow}, []
    for work in plan.queue:
        row = plan.estimates.rows[work.task]
        now = min(work.annotators, int(plan.demand.answered[row] + max(1, plan.demand.fewest[row])))
        may_grow = now == 1 and (now < work.annotators or work.task in was_growing)
        queue.append(replace(work, annotators=now, may_grow=may_grow))
    return queue


def _keep_far_end(plan: Plan, wanted: list[Work], written: Sequence[Work], opens: bool) -> list[Work]:
    """Return the head of `wanted`, and then the first answers as they were `written`, as far as the budget allows.

    Far down the queue, a new plan is not worth the writes.
    """
    estimates = plan.estimates

    def is_first(work: Work) -> bool:
        return bool(estimates.price(work)) and not estimates.tasks[estimates.rows[work.task]].answered

    def with_quickest_tool(work: Work) -> Work:
        return replace(work, tool=TOOLS.names[plan.demand.quickest[estimates.rows[work.task]]])

    firsts = [place for place, work in enumerate(wanted) if is_first(work)]
    done = sum(not estimates.price(work) for work in written)  # as much may be done by the next round
    reach = max(AHEAD * estimates.team, 2 * done)
    if len(firsts) <= reach:
        return wanted
    head, rest = wanted[: firsts[reach]], wanted[firsts[reach] :]
    placed = {work.task for work in head}
    tail = [work for work in written if work.task not in placed and is_first(work)]
    placed |= {work.task for work in tail}
    if opens or len(rest) - len(tail) > MUCH * len(rest):
        tail += [work for work in rest if work.task not in placed]

    planned, left = {work.task: work for work in wanted}, max(0, plan.budget.seconds - plan.spent)
    excess = sum(map(estimates.price, [*head, *tail])) - left
    if _trim(tail, excess, lambda work: planned.get(work.task), estimates) > MANY:
        _trim(tail, MARGIN * left, with_quickest_tool, estimates)  # they get their tools back as the head reaches them
    return [*head, *tail]


def _trim(tail: list[Work], excess: float, cheaper: Callable[[Work], Work | None], estimates: Estimates) -> int:
    """Save so many seconds by making work cheaper or dropping it, from the far end, and count the changes."""
    changes = 0
    for place in reversed(range(len(tail))):
        if excess <= SLACK:
            break
        new = cheaper(tail[place])
        saving = estimates.price(tail[place]) - (estimates.price(new) if new else 0)
        if saving > 0:
            tail[place : place + 1] = [new] if new else []
            excess -= saving
            changes += 1
    return changes
