"""A data set's measured quality and its people's records, as lines, tables and a page."""

import time
from collections.abc import Sequence

from suffice.domain.budget import duration
from suffice.measure.draws import Range
from suffice.measure.figures import Quality
from suffice.measure.people import Profile
from suffice.reports import ResultTable
from suffice.reports.rendering import render
from suffice.scheduler.team import Team

NOT_MEASURED = "not measured yet"
CONFUSIONS_LISTED = 3


def parts(quality: Quality) -> dict[str, str]:
    """Return in words the figures that make up the overall one, by their captions."""
    found = {
        "Objects found": _as_share(quality.found),
        "Classes right": _as_share(quality.classes_right),
        "Spurious": _as_share(quality.spurious),
        "Outlines": _as_iou(quality.outlines),
    }
    # Whatever else is missing does not apply, as missed objects in a foreground project.
    unmeasured = {
        name for name in found if (quality.outlines_lacking if name == "Outlines" else quality.checks_lacking)
    }
    return {name: text or NOT_MEASURED for name, text in found.items() if text or name in unmeasured}


def headlines(quality: Quality) -> dict[str, str]:
    """Return the figures for a summary. While nothing is measured, that takes one line."""
    if not quality.tasks:
        return {}
    if quality.overall:
        return {
            "Quality": f"{_as_iou(quality.overall)}, measured with a 90% range",
            **parts(quality),
            "Rests on": basis(quality),
        }
    known = parts(quality)
    first = {"Quality": f"{NOT_MEASURED}. {to_measure(quality)}".strip()}
    return first if set(known.values()) <= {NOT_MEASURED} else first | known | {"Rests on": basis(quality)}


def basis(quality: Quality) -> str:
    checks = {"gold": quality.gold, "with a blind second opinion": quality.blind, "reviewed": quality.reviewed}
    tasks = ", ".join(f"{count:,} {name}" for name, count in checks.items() if count) or "none checked"
    return f"of {quality.tasks:,} tasks, {tasks}; masks held against exact outlines: {quality.compared:,}"


def to_measure(quality: Quality) -> str:
    """Say what a first figure still takes, if anything."""
    needs = {"second opinion": quality.checks_lacking, "exact outline": quality.outlines_lacking}
    if not (work := " and ".join(f"{count} more {name}{'s' * (count > 1)}" for name, count in needs.items() if count)):
        return ""
    return f"A first figure takes {work} (about {duration(quality.seconds_to_measure)}), or answers to gold tasks."


def people_tables(people: Sequence[Profile]) -> list[ResultTable]:
    return [ResultTable("people", list(map(person_row, people)))] if people else []


def warnings(people: Sequence[Profile]) -> list[str]:
    return [f"{person.name}: {concern.text}" for person in people for concern in person.warnings]


def on_team(team: Team) -> list[str]:
    return [*warnings(team.people), *decisions(team)]


def decisions(team: Team) -> list[str]:
    """Return a sentence on each of the lead's decisions."""
    decided = {"Only reviews by these count": team.reviewers, "Rechecked": team.rechecked, "Left out": team.left_out}
    sentences = [f"{what}: {', '.join(who)}." for what, who in decided.items() if who]
    if not team.routes_work and (team.reviewers or team.rechecked or team.uncounted_reviews):
        sentences.append(
            "This server cannot hand a task to one person, so a review asks the others to skip it. Reviews that they "
            f"did all the same, and that were asked for again: {team.uncounted_reviews:,}."
        )
    return sentences


def quality_page(title: str, quality: Quality, people: Sequence[Profile], left_out: Sequence[str]) -> str:
    """Return the one-page report."""
    return render(
        "quality.html",
        title=title,
        at=time.strftime("%Y-%m-%d %H:%M %Z"),
        quality=quality,
        overall=_as_iou(quality.overall),
        parts=parts(quality),
        basis=basis(quality),
        to_measure=to_measure(quality),
        people=list(map(person_row, people)),
        warnings=warnings(people),
        left_out=left_out,
    )


def person_row(person: Profile) -> dict[str, object]:
    confusions = (f"{each.true} as {each.given} ({each.times})" for each in person.confusions[:CONFUSIONS_LISTED])
    pace = person.seconds
    return {
        "name": person.name,
        "answers": person.answers,
        "checked": person.checked,
        "objects found": _as_share(person.found),
        "classes right": _as_share(person.classes_right),
        "outlines": _as_iou(person.outlines),
        "seconds an object": pace and f"{pace.value:g} ({pace.low:g} to {pace.high:g})",
        "confused": ", ".join(confusions) or None,
    }


def _as_share(share: Range | None) -> str | None:
    return f"{share.value:.0%} ({share.low * 100:.0f} to {share.high * 100:.0f})" if share else None


def _as_iou(iou: Range | None) -> str | None:
    return f"{iou.value:.2f} ({iou.low:.2f} to {iou.high:.2f})" if iou else None
