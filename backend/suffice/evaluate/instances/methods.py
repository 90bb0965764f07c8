"""Quality against seconds for each true object: Suffice beside a box for each object, and two other ways."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from suffice.domain.budget import Budget
from suffice.domain.clicks import USUAL_CLICKS, after_clicks
from suffice.domain.forecasts import ChanceScale
from suffice.domain.prices import Prices
from suffice.evaluate.curves import SpendingCurve
from suffice.evaluate.instances.annotator import Annotator, Visit
from suffice.evaluate.instances.course import Course
from suffice.evaluate.instances.project import ReplayedProject, Results
from suffice.evaluate.instances.scene import Scene
from suffice.settings import Settings
from suffice.tools import BOX, CHECK, CLICKS, Tool

SUFFICE, BOX_EACH, ALWAYS_CHECKING, PERFECT = "suffice", "box_each", "always_checking", "perfect_knowledge"
SHARES = np.arange(0.3, 1.26, 0.05)  # budgets, as shares of the time of a box for each object
LAST_RESORTS = 1.4, 1.6, 2, 3  # for Suffice alone, since so many clicks take long to replay
RATES = 0.1, 0.05, 0.03, 0.02, 0.014, 0.01, 0.007, 0.005, 0.003  # the IoU that perfect knowledge asks of a second


@dataclass(frozen=True)
class Comparison:
    """Replays one course by each method, at rising budgets until it is as good as a box for each object."""

    course: Course
    settings: Settings
    scale: ChanceScale

    @property
    def parts(self) -> dict[str, slice]:
        return {"whole": slice(None), "last third": slice(2 * len(self.course.scenes) // 3, None)}

    @cached_property
    def box_each(self) -> Results:
        return self._results([self._annotator.answer(scene, BOX.name) for scene in self.course.scenes])

    @cached_property
    def only_checking(self) -> Results:
        """Return the results of checking whatever saves time, drawing the rest, and sending nothing back."""
        visits, prices = [], self._annotator.prices.of_checks
        for row, scene in enumerate(self.course.scenes):
            _, proposed = self.course.offer(row, row, prices) or (None, [])
            visits.append(self._annotator.answer(scene, CHECK.name if proposed else BOX.name, proposed))
        return self._results(visits)

    def curves(self) -> dict[str, dict[str, SpendingCurve]]:
        """Return a curve by part of the project and by method."""
        runs = {
            SUFFICE: self._until_good(self._planned(None)),
            BOX_EACH: [self.box_each],
            ALWAYS_CHECKING: self._until_good(self._planned(CHECK.name)),
            PERFECT: self._until_good(map(self._knowing, RATES)),
        }
        return {
            part: {method: _curve(found, rows) for method, found in runs.items()} for part, rows in self.parts.items()
        }

    @cached_property
    def _annotator(self) -> Annotator:
        return Annotator(Prices.assumed(self.settings))

    def _until_good(self, runs: Iterable[Results]) -> list[Results]:
        found, lacking = [], list(self.parts.values())
        for run in runs:
            found.append(run)
            self.course.save()
            if not (lacking := [rows for rows in lacking if run.over(rows)[1] < self.box_each.over(rows)[1]]):
                break
        return found

    def _planned(self, tool: Tool | None) -> Iterator[Results]:
        for share in SHARES if tool else [*SHARES, *LAST_RESORTS]:
            project = ReplayedProject(self.course, self._annotator, self.settings, self.scale, tool)
            project.simulation.run(Budget(share * self.box_each.seconds.sum()))
            yield project.results

    def _knowing(self, rate: float) -> Results:
        """Check or draw each image, whichever truly turns out better when a second is worth that much IoU."""
        (_, quality), prices, chosen = self.box_each.over(slice(None)), self._annotator.prices.of_checks, []
        for row, scene in enumerate(self.course.scenes):
            visits = [self._annotator.answer(scene, BOX.name)]
            if offered := self.course.offer(row, row, prices):
                likely = [mark for mark in offered[1] if (mark.chance or 0) >= prices.likely_chance]
                visits += [self._annotator.answer(scene, CHECK.name, shown) for shown in (offered[1], likely)]

            def merit(visit: Visit, scene: Scene = scene) -> float:
                iou, masks = scene.score(list(visit.marks.values()))
                return iou - quality * masks - rate * (visit.answer.seconds or 0)

            chosen.append(self._corrected(scene, max(visits, key=merit), quality, rate))
        return self._results(chosen)

    def _corrected(self, scene: Scene, visit: Visit, quality: float, rate: float) -> Visit:
        """Send back the masks that are truly wrong, and for clicks those whose true IoU makes that pay."""
        prices, doubts, surplus = self._annotator.prices, {}, 0.0
        for region, mark in visit.marks.items():
            if scene.is_right(mark):
                tool, gain = CLICKS.name, after_clicks(mark.iou, USUAL_CLICKS) - mark.iou
            else:
                tool, gain = CHECK.name, quality
            if (profit := gain - rate * prices.per_object(tool)) > 0:
                doubts[region], surplus = tool, surplus + profit
        if surplus <= rate * prices.overhead:
            return visit
        later = self._annotator.follow_up(scene, visit.marks, doubts)
        return Visit(
            later.marks, replace(later.answer, seconds=(visit.answer.seconds or 0) + (later.answer.seconds or 0))
        )

    def _results(self, visits: list[Visit]) -> Results:
        seconds = [visit.answer.seconds or 0 for visit in visits]
        return Results.of(self.course.scenes, seconds, [visit.marks for visit in visits])


def _curve(runs: list[Results], rows: slice) -> SpendingCurve:
    seconds, quality = np.array([run.over(rows) for run in runs]).T
    return SpendingCurve(seconds, quality, is_line=len(runs) > 1)
