"""What each budget buys, from the least that covers every task to the most that is of any use."""

from dataclasses import dataclass

import numpy as np

from suffice.planning.allocate import options, redundancy_ladder
from suffice.planning.demand import Demand, coverage
from suffice.planning.strategies import Objective
from suffice.planning.upgrades import UpgradeSteps

POINTS = 70


@dataclass(frozen=True)
class Curve:
    """Each point is a whole plan, the best for the seconds that it spends."""

    seconds: np.ndarray
    iou: np.ndarray
    coverage: np.ndarray


def curve(demand: Demand, objective: Objective) -> Curve:
    """One ladder is climbed once, and read at every budget."""
    is_rule = objective.strategy == "redundancy"
    ladder = redundancy_ladder(demand) if is_rule else UpgradeSteps.of(*options(demand, objective))
    start = demand.outcome(ladder.start % 3, demand.fewest + ladder.start // 3)
    steps = ladder.reach(np.linspace(0, ladder.cost.sum() * (1 + 1e-9), POINTS))

    def so_far(changes: np.ndarray) -> np.ndarray:
        return np.take(np.append(0, changes.cumsum()), steps)

    row, drawn, people = ladder.row, demand.new_objects * (demand.fewest > 0), demand.answered + demand.fewest
    better = drawn[row] * (demand.iou[row, ladder.after % 3] - demand.iou[row, ladder.before % 3])
    after, before = (coverage(demand.ambiguity[row], people[row] + k // 3) for k in (ladder.after, ladder.before))
    return Curve(
        start.seconds + so_far(ladder.cost),
        (start.iou or 0) + so_far(better) / (drawn.sum() + len(demand.kept) or 1),
        (start.coverage or 0) + so_far(after - before) / (np.count_nonzero(people) or 1),
    )
