"""Second opinions on random tasks. No confidence can see a missed object, or a fault that the forecast shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from suffice.planning import pilot
from suffice.planning.estimates import Estimates
from suffice.store.applied_plan import Work
from suffice.tools import TOOLS


@dataclass(frozen=True)
class Audit:
    chosen: dict[str, float]  # every task so far, with the seconds that it was expected to take
    queue: list[Work]  # those that still wait
    reserve: float  # for the tasks that are yet to be chosen

    @classmethod
    def of(
        cls, estimates: Estimates, room: np.ndarray, earlier: Mapping[str, float], share: float, progress: float
    ) -> "Audit":
        """Spends `share` seconds in all, in step with `progress`. `room` says which tasks may have a further answer."""
        demand, tool = estimates.demand, estimates.demand.likely
        prices, chosen = estimates.seconds[demand.rows, tool], dict(earlier)
        is_new = np.array([task.id not in chosen for task in estimates.tasks]) & room
        ready, later = (np.flatnonzero(is_new & (demand.answered == count)) for count in (1, 0))
        left, due = (part * share - sum(chosen.values()) for part in (1, progress))
        waiting = _at_random(estimates, ready)
        while waiting and prices[waiting[0]] <= due:
            row = waiting.pop(0)
            chosen[estimates.tasks[row].id] = float(prices[row])
            left, due = left - prices[row], due - prices[row]

        rest = prices[[*waiting, *later]] if progress < 1 else np.zeros(0)
        rows = [estimates.rows[task] for task in chosen if task in estimates.rows]
        queue = [
            Work(estimates.tasks[r].id, TOOLS.names[tool[r]], 2) for r in rows if room[r] and demand.answered[r] == 1
        ]
        return cls(chosen, queue, float(rest[rest.cumsum() <= left].sum()))


def _at_random(estimates: Estimates, rows: np.ndarray) -> list[int]:
    """In an order that their names decide, so that a repeated round chooses the same."""
    names: Sequence[str] = [f"audit {estimates.tasks[row].name}" for row in rows]
    return [int(rows[at]) for at in pilot.sample(names, len(names))]
