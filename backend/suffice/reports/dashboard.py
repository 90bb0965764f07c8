"""The project's page, and the pages on which an admin confirms an action."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from suffice.reports import attention, quality, status
from suffice.reports.amounts import adding_up
from suffice.reports.rendering import render
from suffice.scheduler.overview import Overview
from suffice.scheduler.status import Status

COLOURS = "#ffd43b", "#4dabf7", "#ff8787", "#69db7c", "#da77f2", "#ffa94d", "#66d9e8", "#f8f9fa"


@dataclass(frozen=True)
class Controls:
    """What a page needs in order to act. A page that is written to a file has none."""

    token: str  # which shows that a form came from this backend
    base: str  # the relative address under which the projects' own pages lie
    messages: Sequence[str] = ()  # on what the last action changed


def status_page(overviews: Sequence[Overview], controls: Controls | None = None) -> str:
    helpers = {"attention": attention, "quality": quality, "words": status, "spending": spending, "finish": finish}
    return render("status.html", overviews=overviews, controls=controls, colours=COLOURS, **helpers)


def confirmation_page(
    title: str,
    sentences: Sequence[str],
    rows: Sequence[Mapping[str, object]],
    button: str | None,
    fields: Mapping[str, str],
    page: str,
) -> str:
    """Return a page that says what an action would do. Its `button` sends the `fields` again, as confirmed."""
    return render("confirm.html", title=title, sentences=sentences, rows=rows, button=button, fields=fields, page=page)


def spending(found: Status) -> dict[str, str]:
    """Return the parts of the budget in words, which add up to it."""
    parts = {"Spent": found.spent, "Queued": found.committed, "Set aside": found.foreseen}
    return adding_up(found.budget, parts | {"Free" if found.left >= 0 else "Short by": found.left - found.foreseen})


def finish(overview: Overview) -> tuple[str, str]:
    """Return when the funded work will be finished, and what that rests on."""
    found = overview.status
    if overview.settings.paused:
        return "Paused", "There is no estimate while the project is paused."
    if not found.committed and found.state != "working":
        return "Nothing is queued", "All the work that the budget pays for is done."
    if (moment := found.finishes_at) is None:
        return "Not known yet", "It takes ten minutes of answers to see the team's pace."
    return status.moment(moment), "At the pace of the last week, with its breaks."
