"""The work that people may be doing right now. It keeps its tool and its place, and is paid for first."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from suffice.planning.demand import Demand
from suffice.planning.estimates import Estimates
from suffice.planning.upgrades import SLACK
from suffice.store.applied_plan import Work
from suffice.tools import CHECK, TOOLS

Holds = Callable[[Work], bool]  # tells whether a follow-up that is waiting is still called for


@dataclass(frozen=True)
class HeldWork:
    """The work in hand that a plan keeps, in the queue's order."""

    kept: list[Work]
    at_risk: float  # the seconds of the rest, which the budget does not cover and someone may finish all the same


def held_work(estimates: Estimates, demand: Demand, holds: Holds, queue: Sequence[Work], left: float) -> HeldWork:
    """Find what people hold of the queue last written. What they have begun stays, even if `left` is too little."""
    begun = [work for work in _begun(estimates, queue) if estimates.price(work)]
    begun_tasks = {work.task for work in begun}
    reported = _reported(estimates, queue)
    due = _still_due(queue if reported is None else reported, estimates, demand, holds)
    likely = _from_the_head(due, estimates) if reported is None else due
    rest = [work for work in likely if work.task not in begun_tasks]
    fitting = affordable(rest, estimates, left - sum(map(estimates.price, begun)))
    return HeldWork(begun + fitting, at_risk=sum(map(estimates.price, rest[len(fitting) :])))


def standing_follow_ups(
    estimates: Estimates, holds: Holds, queue: Sequence[Work], held: HeldWork, spare: float
) -> list[Work]:
    """Return the other follow-ups that are waiting. They are not withdrawn for better ones, as far as `spare` goes."""
    taken = {work.task for work in held.kept}
    waiting = (work for work in queue if work.follow_up and work.task not in taken)
    return affordable(list(filter(holds, filter(estimates.price, waiting))), estimates, spare)


def affordable(queue: Sequence[Work], estimates: Estimates, left: float) -> list[Work]:
    """Return as much of the queue's head as fits in so many seconds."""
    totals = np.cumsum([estimates.price(work) for work in queue])
    return [work for work, total in zip(queue, totals, strict=True) if total <= left + SLACK]


def with_fixed_work(demand: Demand, estimates: Estimates, fixed: Sequence[Work]) -> Demand:
    """Return the demand in which that work's answers are certain, with its tools."""
    if not fixed:
        return demand
    usable, held, is_sent_back = demand.usable.copy(), demand.held.copy(), np.zeros(len(demand), bool)
    for work in fixed:
        row = estimates.rows[work.task]
        if work.follow_up:
            is_sent_back[row] = True
        else:
            tool, check = estimates.tool_for(work), TOOLS.index(CHECK.name)
            # Proposals that have just arrived may still take the place of drawing.
            is_new = usable[row, check] and row in estimates.offers and not work.had_offer
            usable[row], held[row] = np.array(TOOLS.names) == tool, estimates.answers_due(work)
            usable[row, check] |= is_new and not estimates.tasks[row].begun
    fewest, most = (np.where(is_sent_back, 0, np.maximum(count, held)) for count in (demand.fewest, demand.most))
    return replace(demand, usable=usable, held=held, fewest=fewest, most=most)


def _begun(estimates: Estimates, queue: Sequence[Work]) -> Iterator[Work]:
    """Yield the part of the queue on which people have saved or postponed work."""
    tasks = {task.id: task for task in estimates.tasks if task.begun or task.begun_follow_ups}
    for work in queue:
        if not (task := tasks.get(work.task)):
            continue
        if work.follow_up in task.begun_follow_ups:
            yield replace(work, annotators=task.answered)
        elif task.begun and not work.follow_up:
            yield replace(work, annotators=min(work.annotators, task.answered + task.begun))


def _reported(estimates: Estimates, queue: Sequence[Work]) -> list[Work] | None:
    """Return the work in hand in the queue's order, if the server can tell what it is."""
    if not (told := [(task, task.in_hand) for task in estimates.tasks if task.in_hand]):
        return None
    places = {work.task: place for place, work in enumerate(queue)}
    busy = ((task, held) for task, held in told if held.answers or held.follow_up)
    found = (Work(task.id, held.tool, task.answered + held.answers, held.follow_up) for task, held in busy)
    return sorted(found, key=lambda work: places.get(work.task, len(places)))


def _still_due(queue: Iterable[Work], estimates: Estimates, demand: Demand, holds: Holds) -> Iterator[Work]:
    """Yield the work that still waits, as far as its masks are still doubtful and the pins and settings allow it."""
    for work in filter(estimates.price, queue):
        row = estimates.rows[work.task]
        if work.follow_up:
            if holds(work):
                yield work
        elif demand.most[row]:
            tool = TOOLS.names[demand.likely[row]] if demand.has_pinned_tool[row] else work.tool
            yield replace(
                work, tool=tool, annotators=min(work.annotators, int(demand.answered[row] + demand.most[row]))
            )


def _from_the_head(queue: Iterable[Work], estimates: Estimates) -> Iterator[Work]:
    """Yield one answer for each annotator from the head of the queue.

    Someone who has been to a task passes over it, so such a task may be waiting while they hold a later one.
    """
    people, passed = estimates.team, 0
    for work in queue:
        if people <= 0:
            return
        task = estimates.tasks[estimates.rows[work.task]]
        answers = min(people, work.outstanding(task))
        yield work if work.follow_up else replace(work, annotators=task.answered + answers)
        if task.answers and not work.follow_up and passed < estimates.team:
            passed += 1
        else:
            people -= answers
