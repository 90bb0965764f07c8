"""What pre-labeling made, as figures and as a few lines."""

from typing import Any

from suffice.planning.plan import Plan
from suffice.reports import plan as planning
from suffice.reports.remarks import remarks, tasks


def figures(plan: Plan, listed: int) -> dict[str, Any]:
    """Return what `--json` prints. `listed` counts the source's images, those that could not be read too."""
    confidences = [confidence for task in plan.batch.tasks for confidence in task.prelabels or ()]
    doubtful = sum(len(plan.estimates.doubtful_prelabels(task)) for task in plan.batch.tasks)
    made = {"tasks": listed, "unreadable": listed - len(plan.batch), "masks": len(confidences), "doubtful": doubtful}
    shown = (assignment.task.offer for assignment in plan.assignments(plan.queue))
    proposals = sum(len(offer.chances) for offer in shown if offer)
    return planning.figures(plan) | made | {"proposals": proposals}


def summary(plan: Plan, found: dict[str, Any]) -> str:
    """Return the plan's headlines and remarks, with a line on the masks that were made."""
    rows = planning.headlines(plan, found)
    if found["masks"]:
        rows["Masks"] = (
            f"{found['masks']:,} by {plan.settings.engine}, of which {found['doubtful']:,} are doubtful "
            f"(confidence below {plan.settings.low_confidence:g})"
        )
    if found["proposals"]:
        rows["Proposals"] = f"{found['proposals']:,} objects to check"
    lines = remarks(plan, found)
    if found["unreadable"]:
        lines.append(f"Left out: {tasks(found['unreadable'])} whose image cannot be read. Mend that and run again.")
    return planning.in_lines(rows, lines, found["assumptions"])
