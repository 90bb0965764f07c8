"""Gold tasks: everyone answers a few of the tasks that have ground truth, without seeing it."""

from collections.abc import Sequence

from suffice.planning import in_hand
from suffice.planning.audit import at_random, progress_of
from suffice.planning.demand import Demand
from suffice.planning.estimates import Estimates
from suffice.store.applied_plan import Work
from suffice.tools import TOOLS

WORTH_MEASURING = 20  # answered tasks, from which a project gets gold tasks even though no work is to come
FIRST = 3  # times the share, which a first gold task may take


def gold_work(estimates: Estimates, demand: Demand, queue: Sequence[Work], share: float, spare: float) -> list[Work]:
    """Open gold tasks for `share` seconds in all, and take no more than is `spare` now.

    They come more often at first, when little is known of anyone.
    Nobody is served a task twice. So a task with a place for each person who has not answered it reaches them all.
    """
    rows = [estimates.rows[task] for task, found in estimates.findings.items() if found.has_truth]
    rows = [row for row in rows if estimates.batch.forecasts.is_readable[row] and not demand.has_pinned_count[row]]
    if not (rows and share) or (not demand.fewest.any() and len(estimates.findings) - len(rows) < WORTH_MEASURING):
        return []
    progress, taken, asked = progress_of(estimates, demand, queue), 0.0, []
    for row in at_random(estimates, rows):
        task, tool = estimates.tasks[row], demand.quickest[row]
        price = estimates.team * demand.seconds[row, tool]
        if taken > progress**0.5 * share:
            break
        if taken + price <= share or (not taken and price <= FIRST * share):
            taken += price
            asked.append(Work(task.id, TOOLS.names[tool], task.answered + max(0, estimates.free(task.answers))))
    return in_hand.affordable(list(filter(estimates.price, asked)), estimates, spare)
