"""What an admin should do about a project, and how its scheduler is doing."""

import time
from typing import NamedTuple

from suffice.domain.budget import duration
from suffice.reports import quality
from suffice.scheduler.overview import Overview


class Item(NamedTuple):
    """Something that needs the admin, and what to do about it."""

    problem: str
    remedy: str


def on_scheduler(overview: Overview) -> str:
    """Say whether the scheduler is running, and when it last succeeded."""
    state = "Running" if overview.is_running else "Not running"
    if overview.is_running and overview.failure:
        state = "Running, but failing"
    if overview.succeeded_at is None:
        return f"{state}. It has made no round yet."
    return f"{state}. Its last good round was {ago(overview.succeeded_at)}."


def ago(moment: float) -> str:
    seconds = max(0, time.time() - moment)
    return f"{duration(seconds if seconds < 120 else round(seconds / 60) * 60)} ago"


def verdict(overview: Overview) -> str:
    """Return the project's state in a sentence or two. Work is said to go on only while a scheduler sees to it."""
    if overview.status.state == "working" and (overview.failure or not overview.is_running):
        return "The queue holds work within the budget, but no scheduler is checking the answers."
    return overview.status.verdict


def items(overview: Overview) -> list[Item]:
    """Return what needs attention, the most urgent first."""
    status, project = overview.status, overview.status.address or "PROJECT"
    found = []
    if failure := overview.failure:
        found.append(Item(f"A round failed {ago(failure.at)}. {failure.reason}", "Run `suffice doctor`."))
    elif not overview.is_running and status.state != "done":
        problem = "No scheduler is running, so no answer is checked and no change reaches the queue."
        found.append(Item(problem, f"Start `suffice run {project}`, unless cron does that with --once."))
    if budget := overview.next_budget:
        found.append(Item(f"The budget was changed to {budget}.", "These figures follow with the next round."))
    if overview.settings.paused:
        found.append(Item("The project is paused.", f"To go on, run `suffice resume {project}`."))
    elif status.state in ("withholding", "unfunded", "spent"):
        more = duration(2 * status.budget.seconds or 3600).replace(" ", "")
        remedy = f"To see what more would buy and to raise it, run `suffice budget {project} {more}`."
        found.append(Item("The budget does not cover all the work that is worth doing.", remedy))
    if count := status.tasks["unreadable"]:
        found.append(Item(f"Tasks that cannot be read: {count:,}.", "The log names them. Run `suffice doctor`."))
    if count := status.tasks["skipped"]:
        found.append(Item(f"Tasks that everyone has skipped: {count:,}.", "Look at them, and answer or delete them."))
    for person in status.team.people:
        remedy = f"Talk to them, and have their work reviewed with `suffice review {project} --person {person.id}`."
        found += [Item(warning, remedy) for warning in quality.warnings([person])]
    return found
