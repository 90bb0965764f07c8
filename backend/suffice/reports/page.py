"""A plan as one HTML page that needs no other file."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from suffice.errors import SufficeError
from suffice.imaging.images import data_url, decode_image, thumbnail
from suffice.planning.curve import curve
from suffice.planning.demand import Outcome
from suffice.planning.plan import Plan
from suffice.reports import budget_chart
from suffice.reports.plan import figures, headlines
from suffice.reports.remarks import remarks
from suffice.reports.rendering import render
from suffice.tools import BOX, POLYGON, TOOLS, ToolSpec

THUMBNAILS = 6  # in each gallery
THUMBNAIL_SIDE = 320
USUAL_WAYS = {"All boxes": (BOX, 1), "All polygons": (POLYGON, 1), "Three annotators, all polygons": (POLYGON, 3)}


@dataclass(frozen=True)
class Card:
    """One image in a gallery."""

    name: str
    score: float
    tool: str
    annotators: int
    picture: str | None  # a data: URL


def page(plan: Plan, title: str, read_image: Callable[[int], bytes]) -> str:
    """Return the page as HTML. `read_image` takes a row of the plan's batch."""
    found, forecasts = figures(plan), plan.batch.forecasts
    ways = {"This plan": replace(plan.outcome, seconds=plan.planned + plan.foreseen)} | {
        name: _uniform(plan, *way) for name, way in USUAL_WAYS.items()
    }
    chart = budget_chart.draw(curve(plan.demand, plan.strategy), ways, plan) if plan.demand.fewest.any() else None
    return render(
        "plan.html",
        title=title,
        today=date.today().isoformat(),
        plan=plan,
        found=found,
        headlines=headlines(plan, found),
        remarks=remarks(plan, found),
        ways=ways,
        chart=data_url(chart, "image/svg+xml") if chart else None,
        shades={name: round(84 - 60 * place / (len(TOOLS) - 1)) for place, name in enumerate(TOOLS.names)},
        tool_seconds=dict(zip(TOOLS.names, _seconds_by_tool(plan), strict=True)),
        ambiguous=_gallery(plan, forecasts.ambiguity, read_image),
        hard=_gallery(plan, 1 - forecasts.chance[:, TOOLS.index(BOX.name)], read_image),
    )


def _uniform(plan: Plan, tool: ToolSpec, people: int) -> Outcome:
    """Return the outcome of one tool and so many people on every task that the plan could serve, whatever its pins."""
    demand = plan.demand
    is_served = ((demand.most > 0) | (demand.answered > 0)) & plan.batch.forecasts.is_readable
    added = np.where(is_served, people - demand.answered, 0).clip(0)
    return demand.outcome(demand.answers_only(np.full(len(demand), TOOLS.index(tool.name)), added))


def _seconds_by_tool(plan: Plan) -> list[float]:
    tool, added = plan.allocation.tool, plan.allocation.added
    return list(map(float, np.bincount(tool, plan.demand.cost(tool, added), minlength=len(TOOLS))))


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
