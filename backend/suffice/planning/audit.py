"""Second opinions on random tasks. No confidence can see a missed object, or a fault that the forecast shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from suffice.planning import in_hand, pilot
from suffice.planning.demand import Demand
from suffice.planning.estimates import Estimates
from suffice.store.applied_plan import Work
from suffice.tools import TOOLS


@dataclass(frozen=True)
class Audit:
    """The tasks that have been chosen for a random second opinion, and what is kept for more."""

    chosen: Mapping[str, float]  # every task so far, with the seconds that it was expected to take
    queue: Sequence[Work] = ()  # those that still wait
    reserve: float = 0  # seconds, for the tasks that are yet to be chosen


def audit(
    estimates: Estimates,
    demand: Demand,
    earlier: Mapping[str, float],
    queue: Sequence[Work],
    share: float,
    spare: float,
) -> Audit:
    """Choose tasks for `share` seconds in all, in step with the work, and take no more than is `spare` now."""
    prices, chosen = demand.seconds[demand.rows, demand.likely], dict(earlier)
    has_room = (demand.most > demand.fewest) & ((demand.answered == 0) | (demand.fewest == 0))
    is_new = has_room.copy()
    is_new[[estimates.rows[task] for task in chosen if task in estimates.rows]] = False

    progress = _progress(estimates, demand, queue)
    waiting = _at_random(estimates, np.flatnonzero(is_new & (demand.answered == 1)))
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
    asked = in_hand.affordable(asked, estimates, spare)
    if progress == 1:
        return Audit(chosen, asked)
    to_come = np.append(prices[waiting], prices[is_new & (demand.answered == 0)])
    left = min(share - sum(chosen.values()), spare - sum(map(estimates.price, asked)))
    return Audit(chosen, asked, reserve=float(to_come[to_come.cumsum() <= left].sum()))


def _progress(estimates: Estimates, demand: Demand, queue: Sequence[Work]) -> float:
    """Return the share of the first answers that are in, of those that the last queue asked for."""
    is_waiting = (demand.answered == 0) & (demand.fewest > 0)
    if queue:
        is_waiting = is_waiting[[estimates.rows[work.task] for work in queue if work.task in estimates.rows]]
    done = np.count_nonzero(demand.answered)
    return float(done / (done + is_waiting.sum())) if done else 0


def _at_random(estimates: Estimates, rows: np.ndarray) -> list[int]:
    """Shuffle the rows in an order that their names decide, so that a repeated round chooses the same."""
    names = [f"audit {estimates.tasks[row].name}" for row in rows]
    return [int(rows[place]) for place in pilot.sample(names, len(names))]
