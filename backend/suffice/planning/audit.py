"""Checks at random: blind second opinions, and masks that are drawn again exactly.

No confidence can see a missed object, or a fault that the forecast shares.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from suffice.domain.tasks import Doubt, FollowUp
from suffice.planning import in_hand, pilot
from suffice.planning.demand import Demand
from suffice.planning.estimates import Estimates
from suffice.store.applied_plan import Work
from suffice.store.follow_up_log import Origin
from suffice.tools import POLYGON, TOOLS

ENOUGH_OUTLINES = 30  # masks that were held against exact outlines, after which the audit redraws no more
FOR_OUTLINES = 0.5  # of the audit's time, at most
OUTLINE = "outline "  # begins the key of a redrawn mask's task, among those that are `chosen`


@dataclass(frozen=True)
class Audit:
    """The tasks that have been chosen for a check at random, and what is kept for more."""

    chosen: Mapping[str, float]  # every task so far, with the seconds that it was expected to take
    queue: Sequence[Work] = ()  # those that still wait
    reserve: float = 0  # seconds, for the tasks that are yet to be chosen


def audit(
    estimates: Estimates,
    demand: Demand,
    earlier: Mapping[str, float],
    queue: Sequence[Work],
    declined: Collection[Origin],
    share: float,
    spare: float,
) -> Audit:
    """Choose tasks for `share` seconds in all, in step with the work, and take no more than is `spare` now."""
    prices, chosen = demand.seconds[demand.rows, demand.likely], dict(earlier)
    has_room = (demand.most > demand.fewest) & ((demand.answered == 0) | (demand.fewest == 0))
    progress = progress_of(estimates, demand, queue)
    redrawn = _outlines(estimates, demand, chosen, declined, FOR_OUTLINES * progress * share, progress * share)
    is_new = has_room.copy()
    is_new[[estimates.rows[task] for key in chosen if (task := key.removeprefix(OUTLINE)) in estimates.rows]] = False

    waiting = at_random(estimates, np.flatnonzero(is_new & (demand.answered == 1)))
    due = progress * share - sum(chosen.values())
    while waiting and prices[waiting[0]] <= due:
        row = waiting.pop(0)
        chosen[estimates.tasks[row].id] = float(prices[row])
        due -= prices[row]

    rows = [estimates.rows[task] for task in chosen if task in estimates.rows]
    asked = [
        Work(estimates.tasks[row].id, TOOLS.names[demand.likely[row]], annotators=2)
        for row in rows
        if has_room[row] and demand.answered[row] == 1
    ]
    asked = in_hand.affordable([*asked, *redrawn], estimates, spare)
    if progress == 1:
        return Audit(chosen, asked)
    to_come = np.append(prices[waiting], prices[is_new & (demand.answered == 0)])
    left = min(share - sum(chosen.values()), spare - sum(map(estimates.price, asked)))
    return Audit(chosen, asked, reserve=float(to_come[to_come.cumsum() <= left].sum()))


def progress_of(estimates: Estimates, demand: Demand, queue: Sequence[Work]) -> float:
    """Return the share of the first answers that are in, of those that the last queue asked for."""
    is_waiting = (demand.answered == 0) & (demand.fewest > 0)
    if queue:
        is_waiting = is_waiting[[estimates.rows[work.task] for work in queue if work.task in estimates.rows]]
    done = sum(any(not (each.is_truth or each.skipped) for each in task.answers) for task in estimates.tasks)
    return float(done / (done + is_waiting.sum())) if done else 0


def at_random(estimates: Estimates, rows: Iterable[int]) -> list[int]:
    """Shuffle the rows in an order that their names decide, so that a repeated round chooses the same."""
    rows = list(rows)
    names = [f"audit {estimates.tasks[row].name}" for row in rows]
    return [int(rows[place]) for place in pilot.sample(names, len(names))]


def _outlines(
    estimates: Estimates,
    demand: Demand,
    chosen: dict[str, float],
    declined: Collection[Origin],
    share: float,
    whole_share: float,
) -> list[Work]:
    """Add tasks to `chosen` on which one mask is drawn again exactly, and return the follow-ups that still wait."""
    if estimates.team < 2 or POLYGON.name not in estimates.tools:
        return []
    free = (estimates.rows[task] for task in estimates.findings if task not in chosen)
    rows = [row for row in free if demand.answered[row] == 1 and not demand.fewest[row] and demand.may_go_back[row]]
    keys = {row: OUTLINE + estimates.tasks[row].id for row in reversed(at_random(estimates, rows))}
    spent = sum(seconds for key, seconds in chosen.items() if key.startswith(OUTLINE))
    due = min(share - spent, whole_share - sum(chosen.values()))
    lacking, asked = ENOUGH_OUTLINES - len(estimates.measurement.evidence.compared), list[Work]()
    price = estimates.prices.overhead + estimates.prices.per_object(POLYGON.name)
    for row in sorted(keys, key=lambda row: keys[row] not in chosen):
        is_new = keys[row] not in chosen
        if is_new and (len(asked) >= lacking or price > due):
            break
        if follow_up := _redrawing(estimates, row, declined, is_new):
            work = Work(estimates.tasks[row].id, POLYGON.name, 1, follow_up)
            due -= is_new * chosen.setdefault(keys[row], estimates.price(work))
            asked += [work] * bool(estimates.price(work))
    return asked


def _redrawing(estimates: Estimates, row: int, declined: Collection[Origin], is_new: bool) -> FollowUp | None:
    """Return the follow-up for a random one of the task's engine masks. Only a task without any gets a new one."""
    task = estimates.tasks[row]
    found = estimates.findings[task.id]
    masks = [mask for mask in found.objects if mask.confidence and mask.region]
    if found.has_truth or not masks or (task.follow_ups and is_new):
        return None
    if task.follow_ups:
        first = task.follow_ups[0]
        is_waiting = first.tool == POLYGON.name and any(mask.region == first.doubts[0].region for mask in masks)
        return FollowUp(first.corrects, first.doubts) if is_waiting else None
    mask = masks[pilot.sample([f"{task.name} {mask.region}" for mask in masks], 1)[0]]
    doubt = Doubt(mask.region, mask.label, mask.confidence or 0, mask.tool, POLYGON.name)
    return None if any(answer == mask.answer for answer, _ in declined) else FollowUp(mask.answer, (doubt,))
