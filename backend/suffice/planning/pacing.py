"""Rewriting the queue only just ahead of the annotators. Far down it, a new plan is not worth the writes."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from suffice.planning.estimates import Estimates
from suffice.planning.upgrades import SLACK
from suffice.store.applied_plan import Work
from suffice.tools import TOOLS

AHEAD = 10  # first answers for each annotator, which at least are as the latest plan has them
MUCH = 0.1  # of the queue. So many newly funded tasks are opened in any case
MANY = 50  # changes far down the queue. Such a rewrite holds annotators up, so it makes room for prices to rise again
MARGIN = 0.2  # of what is left


def just_ahead(
    wanted: list[Work], written: Sequence[Work], estimates: Estimates, left: float, opens: bool
) -> list[Work]:
    """The head of `wanted`, and then the first answers as they were `written`, as far as all of it fits in `left`.

    Unless it `opens` them, a few newly funded tasks stay withheld: the next estimate might withhold them again.
    """

    def is_first(work: Work) -> bool:
        return bool(estimates.price(work)) and not estimates.tasks[estimates.rows[work.task]].answered

    planned = {each.task: each for each in wanted}
    firsts = [at for at, each in enumerate(wanted) if is_first(each)]
    done = sum(not estimates.price(each) for each in written)  # as much may be done by the next round
    if len(firsts) <= (reach := max(AHEAD * estimates.team, 2 * done)):
        return wanted
    head, rest = wanted[: firsts[reach]], wanted[firsts[reach] :]
    placed = {each.task for each in head}
    tail = [each for each in written if each.task not in placed and each.annotators == 1 and is_first(each)]
    placed |= {each.task for each in tail}
    if opens or len(rest) - len(tail) > MUCH * len(rest):
        tail += [each for each in rest if each.task not in placed]

    def quickest(work: Work) -> Work:
        return replace(work, tool=TOOLS.names[estimates.demand.quickest[estimates.rows[work.task]]])

    excess = sum(map(estimates.price, [*head, *tail])) - left
    if _trim(tail, excess, lambda work: planned.get(work.task), estimates) > MANY:
        _trim(tail, MARGIN * left, quickest, estimates)  # they get their tools back as the head reaches them
    return [*head, *tail]


def _trim(tail: list[Work], excess: float, cheaper: Callable[[Work], Work | None], estimates: Estimates) -> int:
    """Saves so many seconds, from the far end. Counts the changes."""
    changes = 0
    for at in reversed(range(len(tail))):
        if excess <= SLACK:
            break
        new = cheaper(tail[at])
        if (saving := estimates.price(tail[at]) - (estimates.price(new) if new else 0)) > 0:
            tail[at : at + 1], excess, changes = [new] if new else [], excess - saving, changes + 1
    return changes
