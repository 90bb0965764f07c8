"""What a round decided and why, for the log."""

import logging
from collections import Counter
from collections.abc import Sequence

from suffice.planning.plan import Plan
from suffice.store.applied_plan import Work
from suffice.tools import TOOLS

log = logging.getLogger(__name__)


def log_decision(title: str, plan: Plan, queue: Sequence[Work], earlier: Sequence[Work]) -> None:
    """Log a line for the queue as a whole, and one for each follow-up and opinion that the `earlier` queue lacked."""
    estimates, amount, tools = plan.estimates, plan.budget.describe, Counter(work.tool for work in queue)
    log.info(
        "%s: %s of %s is spent, so the queue holds %s, and %s is kept for second looks.%s",
        title,
        amount(plan.spent),
        amount(plan.budget.seconds),
        ", ".join(
            f"{tools[tool]:,} by {tool} at {price:.1f} s"
            for tool, price in estimates.prices.tool_seconds.items()
            if TOOLS[tool].draws or tools[tool]
        ),
        amount(plan.set_aside(queue)),
        " The budget does not cover a first answer for every task." if plan.is_short else "",
    )
    known = {(work.task, work.annotators, work.follow_up) for work in earlier}
    for work in queue:
        if (work.task, work.annotators, work.follow_up) in known:
            continue
        row = estimates.rows[work.task]
        name, dispute = estimates.tasks[row].name, plan.demand.dispute[row]
        if work.follow_up and work.follow_up.review:
            log.info("%s goes back. %s.", name, work.follow_up.review.summary)
        elif work.follow_up:
            reasons = (
                f"{TOOLS[doubt.tool].wording} for confidence {doubt.confidence:.2f}" for doubt in work.follow_up.doubts
            )
            log.info("%s goes back: %s.", name, ", ".join(reasons))
        elif estimates.tasks[row].truths:
            log.info("%s is served as a gold task.", name)
        elif work.annotators == 2 and work.task in plan.audit.chosen:
            log.info("%s gets a second opinion, at random.", name)
        elif work.annotators > 1 and not plan.demand.has_pinned_count[row]:
            log.info("%s gets opinion %d. The chance that people differ is %.2f.", name, work.annotators, dispute)
