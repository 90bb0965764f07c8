"""All that a round knows and expects, before it decides anything."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from suffice.consensus.findings import Findings
from suffice.domain.forecasts import ChanceScale
from suffice.domain.prices import Prices
from suffice.domain.tasks import Answer, Task
from suffice.planning import disagreement, pace, quality
from suffice.planning.demand import Demand
from suffice.planning.expectations import demand_of, expectations, without_needless_tools
from suffice.settings import Settings
from suffice.sources.batch import Batch
from suffice.store.applied_plan import Work
from suffice.tools import TOOLS


@dataclass(frozen=True)
class Estimates:
    """Each sequence and array has a row for each task."""

    settings: Settings
    tasks: Sequence[Task]
    findings: Sequence[Findings | None]
    is_readable: np.ndarray
    charges: Mapping[str, float]  # seconds, by the id of an answer
    costs: Prices
    demand: Demand  # under those costs and the recalibrated forecasts
    dispute: np.ndarray  # the chance that people differ

    @classmethod
    def of(cls, batch: Batch, found: Mapping[str, Findings], settings: Settings, scale: ChanceScale) -> "Estimates":
        tasks, is_readable = batch.tasks, ~np.isnan(batch.forecasts.ambiguity)
        findings, work = [found.get(task.id) for task in tasks], [each for task in tasks for each in task.work]
        assumed = Prices.assumed(settings, [answer for task in tasks for answer in task.answers])
        costs = pace.of_team(tasks, assumed, per_object=settings.kind == "instances")

        chance, forecast = expectations(batch, scale)
        iou = quality.recalibrated(tasks, forecast, is_readable)
        chance = (chance + scale.chance(iou) - scale.chance(forecast)).clip(0, 1)
        demand = without_needless_tools(demand_of(batch, chance, iou, costs, settings))
        if settings.strategy == "redundancy":
            demand = replace(demand, usable=demand.likely[:, None] == np.arange(3))
        charges = dict(zip((each.id for each in work), pace.charges(work, assumed).tolist(), strict=True))
        dispute = disagreement.chances(demand.ambiguity, findings, settings.kind)
        return cls(settings, tasks, findings, is_readable, charges, costs, demand, dispute)

    @cached_property
    def rows(self) -> dict[str, int]:
        return {task.id: row for row, task in enumerate(self.tasks)}

    @cached_property
    def team(self) -> int:
        """As many as the setting says, or as have been seen."""
        return max(self.settings.annotators, len({each.annotator for task in self.tasks for each in task.work}))

    def free(self, answers: Sequence[Answer]) -> int:
        """How many of the team could still be served a task that has those answers and skips."""
        return self.team - len({each.annotator for each in answers if not each.is_postponed})

    @cached_property
    def seconds(self) -> np.ndarray:
        """N x 3: one more answer. An earlier one has shown how many objects there are."""
        seconds = self.demand.seconds.copy()
        for row, found in enumerate(self.findings):
            if found and self.settings.kind == "instances":
                seconds[row] = self.costs.per_answer(np.array([len(found.objects)]))[0]
        return seconds

    def price(self, work: Work) -> float:
        """Of what it still waits for. Nothing, if its task is gone or nobody is left to do it."""
        if (row := self.rows.get(work.task)) is None:
            return 0
        task = self.tasks[row]
        if work.follow_up:
            visits = [answer for each in task.follow_ups if each == work.follow_up for answer in each.answers]
            return min(work.outstanding(task), self.free(visits)) * self.costs.redrawing(work.follow_up.doubts)
        answers = min(work.outstanding(task), self.free(task.answers))
        return answers * float(self.seconds[row, TOOLS.index(work.tool)])
