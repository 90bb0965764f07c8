"""What a round decided and why, for the log."""

import logging
from collections import Counter
from collections.abc import Sequence

from suffice.domain.budget import Budget
from suffice.planning.estimates import Estimates
from suffice.planning.planner import Decision
from suffice.store.applied_plan import Work
from suffice.tools import TOOLS

log = logging.getLogger(__name__)


def log_decision(
    title: str, decision: Decision, earlier: Sequence[Work], estimates: Estimates, budget: Budget, spent: float
) -> None:
    """A line for the queue as a whole, and one for each new follow-up and opinion."""
    tools = Counter(each.tool for each in decision.queue)
    prices = zip(TOOLS.names, estimates.costs.by_column, strict=True)
    log.info(
        "%s: %s of %s is spent, so the queue holds %s, and %s is kept for second looks.%s",
        title,
        budget.describe(spent),
        budget.describe(budget.seconds),
        ", ".join(f"{tools[tool]:,} by {tool} at {seconds:.1f} s" for tool, seconds in prices),
        budget.describe(decision.foreseen),
        " The budget does not cover a first answer for every task." * decision.withholds,
    )
    known = {(each.task, each.annotators, each.follow_up) for each in earlier}
    for work in (each for each in decision.queue if (each.task, each.annotators, each.follow_up) not in known):
        name, dispute = estimates.tasks[row := estimates.rows[work.task]].name, estimates.dispute[row]
        if work.follow_up:
            reasons = (f"a {each.tool} for confidence {each.confidence:.2f}" for each in work.follow_up.doubts)
            log.info("%s goes back: %s.", name, ", ".join(reasons))
        elif work.annotators == 2 and work.task in decision.audits:
            log.info("%s gets a second opinion, at random.", name)
        elif work.annotators > 1:
            log.info("%s gets opinion %d. The chance that people differ is %.2f.", name, work.annotators, dispute)
