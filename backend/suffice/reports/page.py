"""A plan as one HTML page that needs no other file."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from suffice.domain.prices import Prices
from suffice.errors import SufficeError
from suffice.imaging.images import decode_image, thumbnail
from suffice.planning.demand import Outcome
from suffice.planning.plan import Plan
from suffice.reports.amounts import adding_up
from suffice.reports.plan import figures, headlines
from suffice.reports.remarks import reason, remarks
from suffice.reports.rendering import render
from suffice.reports.what_if import WhatIf
from suffice.tools import BOX, POLYGON, TOOLS, ToolSpec

THUMBNAILS = 6  # in each gallery
THUMBNAIL_SIDE = 320
USUAL_WAYS = {"All boxes": (BOX, 1), "All polygons": (POLYGON, 1), "Three annotators, all polygons": (POLYGON, 3)}
ESTIMATED = "An object", "Planned", "Set aside", "Margin", "Left over", "Range", "Quality"  # among the headlines
SPENT = "Already spent"


@dataclass(frozen=True)
class Card:
    """One image in a gallery."""

    name: str
    score: float
    tool: str
    annotators: int
    picture: str | None  # a data: URL


@dataclass(frozen=True)
class Cost:
    """One kind of work in a plan."""

    work: str
    answers: int | None
    each: float | None  # the mean seconds of one
    basis: str  # how well those are known
    cost: str


def page(plan: Plan, title: str, read_image: Callable[[int], bytes]) -> str:
    """Return the page as HTML. `read_image` takes a row of the plan's batch."""
    found, forecasts = figures(plan), plan.batch.forecasts
    ways = {"This plan": replace(plan.outcome, seconds=plan.planned + plan.foreseen)} | {
        name: _uniform(plan, *way) for name, way in USUAL_WAYS.items()
    }
    spent_basis = "estimated" if plan.estimates.untimed else "measured"
    return render(
        "plan.html",
        title=title,
        today=date.today().isoformat(),
        plan=plan,
        found=found,
        headlines=headlines(plan, found),
        remarks=remarks(plan, found),
        ways=ways,
        reason=reason(plan, found),
        bases=dict.fromkeys(ESTIMATED, "estimated") | {SPENT: spent_basis},
        what_if=WhatIf.of(plan, found["withheld"]) if plan.demand.fewest.any() else None,
        costs=_costs(plan, spent_basis),
        ambiguous=_gallery(plan, forecasts.ambiguity, read_image),
        hard=_gallery(plan, 1 - forecasts.chance[:, TOOLS.index(BOX.name)], read_image),
    )


def _uniform(plan: Plan, tool: ToolSpec, people: int) -> Outcome:
    """Return the outcome of one tool and so many people on every task that the plan could serve, whatever its pins."""
    demand = plan.demand
    is_served = ((demand.most > 0) | (demand.answered > 0)) & plan.batch.forecasts.is_readable
    added = np.where(is_served, people - demand.answered, 0).clip(0)
    return demand.outcome(demand.answers_only(np.full(len(demand), TOOLS.index(tool.name)), added))


def _costs(plan: Plan, spent_basis: str) -> list[Cost]:
    """Return a row for each kind of work, and last their total. The rows add up to it."""
    demand, tool = plan.demand, plan.allocation.tool
    first = plan.allocation.added - plan.opinions
    answers = {f"First answers by {name}": first * (tool == TOOLS.index(name)) for name in TOOLS.for_reports}
    answers = {work: counts for work, counts in (answers | {"Further opinions": plan.opinions}).items() if counts.any()}
    seconds = {work: float(demand.cost(tool, counts).sum()) for work, counts in answers.items()}
    others = {
        "Corrections and reviews now": plan.planned - plan.outcome.seconds,
        "Set aside for second looks": plan.foreseen,
        "Already open": plan.elsewhere,
        SPENT: plan.spent,
    }
    texts = adding_up(plan.budget, seconds | {work: amount for work, amount in others.items() if amount > 1e-6})
    is_assumed = plan.estimates.prices.tool_seconds == Prices.assumed(plan.settings).tool_seconds
    rows = []
    for work, text in texts.items():
        count = int(answers[work].sum()) if work in answers else None
        basis = spent_basis if work == SPENT else "assumed" if is_assumed else "estimated"
        rows.append(Cost(work, count, seconds[work] / count if count else None, basis, text))
    total = Cost("Total", int(plan.allocation.added.sum()), None, "estimated", plan.budget.describe(plan.total))
    return [*rows, total] if rows else []


def _gallery(plan: Plan, scores: np.ndarray, read_image: Callable[[int], bytes]) -> list[Card]:
    names, tools, annotators = plan.batch.forecasts.names, plan.allocation.tool, plan.annotators
    return [
        Card(names[row], scores[row], TOOLS.names[tools[row]], annotators[row], _thumbnail(read_image, row))
        for row in np.argsort(-scores, kind="stable")[:THUMBNAILS]
        if not np.isnan(scores[row])
    ]


def _thumbnail(read_image: Callable[[int], bytes], row: int) -> str | None:
    try:
        return thumbnail(decode_image(read_image(row)), THUMBNAIL_SIDE)
    except SufficeError:
        return None  # the page says so
