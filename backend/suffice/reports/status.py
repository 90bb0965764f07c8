"""A project's status in words, as a few lines and tables."""

import time
from dataclasses import asdict

from suffice.reports import ResultTable, attention, quality
from suffice.reports.remarks import timing
from suffice.scheduler.overview import Overview
from suffice.scheduler.proposing.summary import ProposalsSummary, SourceRow
from suffice.scheduler.status import Status
from suffice.scheduler.tables import Escalation
from suffice.tools import CLICKS

LISTED = 10  # escalations, in the terminal
SOURCES = {"learned": "Suffice's model", "server": "Your model on the server", "file": "Your detections file"}
TASKS = {"in_review": "out for an opinion or a correction", "skipped": "skipped by everyone"}


def headlines(status: Status) -> dict[str, str]:
    """Return the main figures in words, by their captions."""
    amount, ious = status.budget.describe, {"so far": status.iou, "once the funded work is done": status.final_iou}
    foreseen = f"; {amount(status.foreseen)} of it set aside for second looks" if status.foreseen >= 1 else ""
    expected = ", ".join(f"{iou:.3f} {when}" for when, iou in ious.items() if iou is not None) or "unknown"
    lines = {
        "Read at": moment(status.at),
        "Budget": str(status.budget),
        "Spent": amount(status.spent),
        "Timed by": on_spent(status) if status.spent else "",
        "Committed": amount(status.committed),
        "Left": amount(max(0, status.left)) + foreseen,
        "Finished by": f"about {moment(status.finishes_at)}" if status.finishes_at and status.state != "paused" else "",
        "Tasks": task_counts(status),
        "Expected IoU": expected + " (a withheld task counts 0 in that)" * (status.state == "withholding"),
        **(quality.headlines(status.quality) if status.quality else {}),
    }
    if status.overhead:
        objects = f"{status.objects:g} object{'s' * (status.objects != 1)}"
        lines["An image"] = f"{objects}, and {status.overhead:g} s to look it over"
    if status.proposals:
        lines["Proposals"] = on_proposals(status.proposals)
    return {name: text for name, text in lines.items() if text}


def moment(seconds_since_1970: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(seconds_since_1970))


def on_spent(status: Status) -> str:
    """Say what the spent time rests on, and what it does and does not include."""
    notes = {"{} of it on work that was deleted": status.deleted, "{} of idle time is not counted": status.idle}
    more = (text.format(status.budget.describe(seconds)) for text, seconds in notes.items() if seconds >= 1)
    return "; ".join([timing(status.spent, status.untimed, status.budget), *more])


def task_counts(status: Status) -> str:
    return ", ".join(f"{count:,} {TASKS.get(name, name)}" for name, count in status.tasks.items() if count)


def on_proposals(proposals: ProposalsSummary) -> str:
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


def summary(overview: Overview) -> str:
    """Return the state, the main figures, and what needs attention."""
    status, rows = overview.status, {"Scheduler": attention.on_scheduler(overview)} | headlines(overview.status)
    notes = [*map(" ".join, attention.items(overview)), *quality.decisions(status.team)]
    return _paragraphs(f"{status.title}: {attention.verdict(overview)}", rows, notes)


def after_round(status: Status) -> str:
    """Return the same for the round that this process has just made."""
    return _paragraphs(f"{status.title}: {status.verdict}", headlines(status), quality.on_team(status.team))


def _paragraphs(heading: str, rows: dict[str, str], notes: list[str]) -> str:
    lines = [f"{name:<13} {text}" for name, text in rows.items()]
    return "\n".join([heading, "", *lines, "", *notes, *[""] * bool(notes)])


def tables(status: Status) -> list[ResultTable]:
    """Return those of the status's tables that have rows."""
    latest, split = status.escalations[:LISTED], status.disagreements
    found = [
        ResultTable("proposals", [_source(row) for row in status.proposals.sources] if status.proposals else []),
        ResultTable("tools", [_terse(asdict(row)) for row in status.tools]),
        *quality.people_tables(status.team.people),
        ResultTable("annotators", [_terse(asdict(row)) for row in status.annotators]),
        ResultTable("classes", [_terse(asdict(row)) for row in status.classes]),
        ResultTable("latest escalations", [{"task": e.task, "why": reasons(e), "state": outcome(e)} for e in latest]),
        ResultTable("disagreements", [{"task": d.task, "about": "; ".join(d.disputes), "link": d.link} for d in split]),
    ]
    return [table for table in found if table.rows]


def reasons(escalation: Escalation) -> str:
    return escalation.review or "; ".join(
        f"{doubt.label or 'A mask'} from a {doubt.drawn_with} had confidence {doubt.confidence:.2f}: "
        + (doubt.tool if doubt.tool == CLICKS.name else f"a {doubt.tool}")
        for doubt in escalation.doubts
    )


def outcome(escalation: Escalation) -> str:
    return "done, with nothing drawn" if escalation.is_untouched else escalation.state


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
