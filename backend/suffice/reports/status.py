"""A project's status as a few lines and tables, and as a page."""

import time
from collections.abc import Sequence
from dataclasses import asdict

from suffice.domain.budget import duration
from suffice.reports import ResultTable, quality
from suffice.reports.remarks import timing
from suffice.reports.rendering import render
from suffice.scheduler.proposing.summary import ProposalsSummary, SourceRow
from suffice.scheduler.status import Status
from suffice.scheduler.tables import Escalation
from suffice.tools import CLICKS

STALE = 900  # seconds without a round, after which the page says so

LISTED = 10  # escalations, in the terminal
COLOURS = "#ffd43b", "#4dabf7", "#ff8787", "#69db7c", "#da77f2", "#ffa94d", "#66d9e8", "#f8f9fa"
SOURCES = {"learned": "Suffice's model", "server": "Your model on the server", "file": "Your detections file"}
TASKS = {"in_review": "out for an opinion or a correction", "skipped": "skipped by everyone"}


def headlines(status: Status) -> dict[str, str]:
    """Return the main figures in words, by their captions."""
    amount, ious = status.budget.describe, {"so far": status.iou, "once the funded work is done": status.final_iou}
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
        "Expected IoU": ", ".join(f"{iou:.3f} {when}" for when, iou in ious.items() if iou is not None) or "unknown",
        **(quality.headlines(status.quality) if status.quality else {}),
    }
    if status.overhead:
        lines["An image"] = f"{status.objects:g} objects, and {status.overhead:g} s to look it over"
    if status.proposals:
        lines["Proposals"] = _on_proposals(status.proposals)
    return {name: text for name, text in lines.items() if text}


def _on_proposals(proposals: ProposalsSummary) -> str:
    """Say what the best source that is shown achieves, and then the notes."""
    sentences = []
    rated = [row for row in proposals.sources if row.is_shown and row.seconds_saved is not None]
    if best := max(rated, key=lambda row: row.seconds_saved or 0, default=None):
        answers = "held-out answers" if best.source == "learned" else "answers"
        sentences.append(
            f"{SOURCES[best.source]} finds {best.recall:.0%} of the objects, and {best.precision:.0%} of its proposals "
            f"are right, on {best.answers:,} {answers}. That saves {best.seconds_saved:g} s an "
            f"image, if a check takes {proposals.check_seconds:g} s."
        )
    if proposals.kept:
        sentences.append(f"Proposals that people have kept: {proposals.kept:,}.")
    return " ".join([*sentences, *proposals.notes])


def summary(status: Status) -> str:
    lines = [f"{name:14}{text}" for name, text in headlines(status).items()]
    on_team = quality.on_team(status.team)
    return "\n".join([f"{status.title}: {status.verdict}", "", *lines, "", *on_team, *[""] * bool(on_team)])


def tables(status: Status) -> list[ResultTable]:
    """Return those of the status's tables that have rows."""
    latest, split = status.escalations[:LISTED], status.disagreements
    found = [
        ResultTable("proposals", [_source(row) for row in status.proposals.sources] if status.proposals else []),
        ResultTable("tools", [_terse(asdict(row)) for row in status.tools]),
        *quality.people_tables(status.team.people),
        ResultTable("annotators", [_terse(asdict(row)) for row in status.annotators]),
        ResultTable("classes", [_terse(asdict(row)) for row in status.classes]),
        ResultTable("latest escalations", [{"task": e.task, "why": reasons(e), "state": e.state} for e in latest]),
        ResultTable("disagreements", [{"task": d.task, "about": "; ".join(d.disputes), "link": d.link} for d in split]),
    ]
    return [table for table in found if table.rows]


def reasons(escalation: Escalation) -> str:
    return escalation.review or "; ".join(
        f"{doubt.label or 'A mask'} from a {doubt.drawn_with} had confidence {doubt.confidence:.2f}: "
        + (doubt.tool if doubt.tool == CLICKS.name else f"a {doubt.tool}")
        for doubt in escalation.doubts
    )


def status_page(statuses: Sequence[Status], refreshes: bool) -> str:
    helpers = {"headlines": headlines, "reasons": reasons, "duration": duration, "colours": COLOURS, "sources": SOURCES}
    helpers |= {"on_team": quality.on_team, "people_tables": quality.people_tables}
    return render("status.html", statuses=statuses, refreshes=refreshes, now=time.time(), stale=STALE, **helpers)


def _source(row: SourceRow) -> dict[str, object]:
    return {
        "source": SOURCES[row.source],
        "shown": "yes" if row.is_shown else "no",
        "answers": row.answers,
        "precision": row.precision,
        "recall": row.recall,
        "F1": row.f1,
        "seconds saved an image": None if row.seconds_saved is None else f"{row.seconds_saved:.1f}",
    }


def _terse(row: dict[str, object]) -> dict[str, object]:
    return row | {"seconds": None if row["seconds"] is None else f"{row['seconds']:.1f}"}
