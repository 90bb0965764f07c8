"""The checks that are funded ahead of better tools: gold tasks, the audit, and the reviews that the lead wants."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from suffice.domain.budget import Budget
from suffice.domain.tasks import Answer, FollowUp, Task
from suffice.planning import in_hand
from suffice.planning.audit import OUTLINE, Audit, audit, progress_of
from suffice.planning.demand import Demand
from suffice.planning.estimates import Estimates
from suffice.planning.gold import gold_work
from suffice.planning.history import History
from suffice.planning.reviews import Reviews
from suffice.store.applied_plan import Work


class Time(NamedTuple):
    """The seconds that the checks may draw on."""

    left: float  # of the whole budget
    spare: float  # of that, after every task's fewest answers and the margin
    promised: float  # to the checks, whatever is spare


def promised(estimates: Estimates, history: History, budget: Budget) -> float:
    """Return the seconds that are left of the budget's `quality_share`."""
    if not (share := estimates.settings.quality_share):
        return 0
    answers = (answer for task in estimates.tasks for answer in _checking(task, history))
    return max(0, share * budget.seconds - sum(estimates.charges.get(answer.id, 0) for answer in answers))


def checks_due(
    estimates: Estimates,
    demand: Demand,
    reviews: Reviews,
    history: History,
    budget: Budget,
    sent: Mapping[int, FollowUp],
    time: Time,
) -> Audit:
    """Return the audit, with the gold tasks and the reviews in its queue. `sent` has the follow-ups that are out."""
    settings, spare = estimates.settings, max(time.spare, time.promised)
    gold = gold_work(estimates, demand, history.queue, settings.gold_share * budget.seconds, spare)
    reviews = reviews.without(sent)
    ahead = in_hand.affordable([*gold, *map(reviews.work, reviews.ordered)], estimates, spare)
    share = settings.audit_share * budget.seconds
    found = audit(
        estimates, demand, history.audits, history.queue, history.declined, share, spare - _price(ahead, estimates)
    )
    taken = {work.task for work in ahead}
    queue = [*ahead, *(work for work in found.queue if work.task not in taken)]
    queue = [work for work in queue if estimates.rows[work.task] not in sent]

    reviews = reviews.without([estimates.rows[work.task] for work in queue])
    for_reviews = time.promised - _price(queue, estimates) - found.reserve
    if for_reviews > 0 and reviews.follow_ups:
        due = reviews.due_by(progress_of(estimates, demand, history.queue), sent.values(), for_reviews)
        queue += map(reviews.work, estimates.fitting(reviews.best_first(), min(due, for_reviews)))
    kept = time.promised - _price(queue, estimates)
    if not reviews.follow_ups:  # time that the work so far has no use for goes back to the other tasks
        kept = min(kept, settings.quality_share * time.left)
    return replace(found, queue=queue, reserve=max(found.reserve, kept))


def _price(queue: Sequence[Work], estimates: Estimates) -> float:
    return sum(map(estimates.price, queue))


def _checking(task: Task, history: History) -> Iterator[Answer]:
    """Yield the task's answers that were a check on another: opinions, gold, reviews and the audit's outline."""
    yield from [answer for answer in task.answers if not answer.skipped][1:]
    for place, sent in enumerate(task.follow_ups):
        if sent.review or (place == 0 and OUTLINE + task.id in history.audits):
            yield from sent.answers
