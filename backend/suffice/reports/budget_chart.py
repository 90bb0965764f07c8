"""Expected quality and coverage against the budget."""

import io
from collections.abc import Mapping

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from suffice.planning.curve import BudgetCurve
from suffice.planning.demand import Outcome
from suffice.planning.plan import Plan

MARKS = ("o", "#d9480f"), ("s", "#495057"), ("^", "#495057"), ("D", "#495057")  # the plan's first


def draw(curve: BudgetCurve, ways: Mapping[str, Outcome], plan: Plan) -> bytes:
    """Return the chart as an SVG. The first of the `ways` is the plan itself."""
    spent, budget = plan.spent, plan.budget
    longest = spent + max(curve.seconds[-1], *(way.seconds for way in ways.values()))
    per_second, unit = (1 / 3600, "annotator hours") if longest > 7200 else (1 / 60, "annotator minutes")
    if budget.hourly_rate:
        per_second, unit = budget.hourly_rate / 3600, budget.currency.upper() or "money"
    measures = {"iou": "Expected mean IoU"}
    if plan.settings.kind == "foreground":
        measures["coverage"] = "Expected share of interpretations drawn"

    figure = Figure(figsize=(9.5, 3.8), layout="constrained")
    for axes, (measure, title) in zip(
        figure.subplots(1, len(measures), squeeze=False)[0], measures.items(), strict=True
    ):
        axes.plot(
            (spent + plan.audit.reserve + curve.seconds) * per_second,
            getattr(curve, measure),
            "#1971c2",
            label="Other budgets",
        )
        for (name, way), (marker, colour) in zip(ways.items(), MARKS, strict=True):
            if (value := getattr(way, measure)) is not None:
                top = 4 if name == next(iter(ways)) else 3
                axes.plot((spent + way.seconds) * per_second, value, marker, color=colour, label=name, zorder=top)
        axes.set_title(title, loc="left", fontsize=11)
        axes.set(xlabel=f"Budget, in {unit}", xlim=(0, None))
        axes.locator_params("x", nbins=5)
        axes.xaxis.set_major_formatter("{x:,.10g}")
        if measure == "coverage":
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=1))
        axes.grid(color="#e9ecef")
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
    return svg.getvalue()
