"""A project's status as a few lines and tables, and as a page."""

import time
from collections.abc import Sequence
from dataclasses import asdict

from suffice.domain.budget import duration
from suffice.domain.tasks import Doubt
from suffice.reports import ResultTable
from suffice.reports.remarks import timing
from suffice.reports.rendering import render
from suffice.scheduler.status import Status

STALE = 900  # seconds without a round, after which the page says so
LISTED = 10  # escalations, in the terminal
COLOURS = "#ffd43b", "#4dabf7", "#ff8787", "#69db7c", "#da77f2", "#ffa94d", "#66d9e8", "#f8f9fa"
TASKS = {"in_review": "out for an opinion or a correction", "skipped": "skipped by everyone"}


def headlines(status: Status) -> dict[str, str]:
    """Return the main figures in words, by their captions."""
    amount, quality = status.budget.describe, {"so far": status.iou, "once the funded work is done": status.final_iou}
    notes = {"{} of it on work that was deleted": status.deleted, "{} of idle time is not counted": status.idle}
    spent = [amount(status.spent), *(text.format(amount(seconds)) for text, seconds in notes.items() if seconds >= 1)]
    foreseen = f"; {amount(status.foreseen)} of it set aside for second looks" if status.foreseen >= 1 else ""
    lines = {
        "Read at": time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(status.at)),
        "Budget": amount(status.budget.seconds),
        "Spent": "; ".join(spent),
        "Timed by": timing(status.spent, status.untimed, status.budget) if status.spent else "",
        "Committed": amount(status.committed),
        "Left": amount(max(0, status.left)) + foreseen,
        "Tasks": ", ".join(f"{count:,} {TASKS.get(name, name)}" for name, count in status.tasks.items() if count),
        "Expected IoU": ", ".join(f"{iou:.3f} {when}" for when, iou in quality.items() if iou is not None) or "unknown",
    }
    if status.overhead:
        lines["An image"] = f"{status.objects:g} objects, and {status.overhead:g} s to look it over"
    return {name: text for name, text in lines.items() if text}


def summary(status: Status) -> str:
    lines = [f"{name:14}{text}" for name, text in headlines(status).items()]
    return "\n".join([f"{status.title}: {status.verdict}", "", *lines, ""])


def tables(status: Status) -> list[ResultTable]:
    """Return those of the status's tables that have rows."""
    latest, split = status.escalations[:LISTED], status.disagreements
    found = [
        ResultTable("tools", [_terse(asdict(row)) for row in status.tools]),
        ResultTable("annotators", [_terse(asdict(row)) for row in status.annotators]),
        ResultTable("classes", [_terse(asdict(row)) for row in status.classes]),
        ResultTable(
            "latest escalations", [{"task": e.task, "why": reasons(e.doubts), "state": e.state} for e in latest]
        ),
        ResultTable("disagreements", [{"task": d.task, "about": "; ".join(d.disputes), "link": d.link} for d in split]),
    ]
    return [table for table in found if table.rows]


def reasons(doubts: Sequence[Doubt]) -> str:
    return "; ".join(
        f"{doubt.label or 'A mask'} from a {doubt.drawn_with} had confidence {doubt.confidence:.2f}: a {doubt.tool}"
        for doubt in doubts
    )


def status_page(statuses: Sequence[Status], refreshes: bool) -> str:
    helpers = {"headlines": headlines, "reasons": reasons, "duration": duration, "colours": COLOURS}
    return render("status.html", statuses=statuses, refreshes=refreshes, now=time.time(), stale=STALE, **helpers)


def _terse(row: dict[str, object]) -> dict[str, object]:
    return row | {"seconds": None if row["seconds"] is None else f"{row['seconds']:.1f}"}
