"""What other budgets would buy, for the slider, the chart and the table of a plan's page."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from suffice.planning.curve import curve, short_curve
from suffice.planning.plan import Plan
from suffice.reports.remarks import tasks

LISTED = 0.25, 0.5, 0.75, 1.5, 2  # times the plan's own budget


class Point(NamedTuple):
    """One budget, and its forecast outcome."""

    budget: float
    withheld: int
    iou: float
    coverage: float


@dataclass(frozen=True)
class WhatIf:
    """The points in the order of their budgets."""

    plan: Plan
    points: list[Point]
    own: int  # the place of the plan itself

    @classmethod
    def of(cls, plan: Plan, withheld: int) -> "WhatIf":
        own = Point(plan.budget.seconds, withheld, plan.outcome.iou or 0, plan.outcome.coverage or 0)
        fixed, points = plan.minimum - plan.demand.minimum, dict[float, Point]()
        for part, reserve in (short_curve, 0), (curve, plan.audit.reserve):
            found = part(plan.demand, plan.strategy)
            budgets = np.ceil(fixed + reserve + found.seconds - 1e-6)
            columns = budgets.tolist(), found.withheld.astype(int).tolist(), found.iou.tolist(), found.coverage.tolist()
            points |= {point.budget: point for point in map(Point, *columns)}
        ordered = sorted((points | {own.budget: own}).values())
        return cls(plan, ordered, ordered.index(own))

    @property
    def listed(self) -> list[Point]:
        """Return the plan's point, the last one, and those nearest to some multiples of its budget."""
        budgets = np.array([point.budget for point in self.points])
        nearest = (int(np.abs(budgets - times * budgets[self.own]).argmin()) for times in LISTED)
        return [self.points[place] for place in sorted({*nearest, self.own, len(budgets) - 1})]

    @property
    def chart(self) -> dict[str, object]:
        """Return what `charts.js` draws."""
        budget, longest = self.plan.budget, self.points[-1].budget
        per_second, unit = (1 / 3600, "hours") if longest > 7200 else (1 / 60, "minutes")
        if budget.hourly_rate:
            per_second, unit = budget.hourly_rate / 3600, budget.currency.upper() or "money"
        return {
            "x": [round(point.budget * per_second, 4) for point in self.points],
            "y": [round(point.iou, 4) for point in self.points],
            "xLabel": f"Budget, in {unit}",
            "yLabel": "Mean IoU",
            "yRange": [0, 1.05],
            "texts": list(map(self._sentence, self.points)),
        }

    def _sentence(self, point: Point) -> str:
        served = f"withholds {tasks(point.withheld)}" if point.withheld else "covers every task"
        return f"{self.plan.budget.describe(point.budget)} {served}, for a mean IoU of {point.iou:.3f}."
