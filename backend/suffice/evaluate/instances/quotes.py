"""Whether a quote comes true: after a pilot, the price of a target beside what reaching it then takes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from suffice.domain.forecasts import ChanceScale
from suffice.domain.prices import Prices
from suffice.errors import OutOfReach
from suffice.evaluate.instances.annotator import Annotator
from suffice.evaluate.instances.course import Course
from suffice.evaluate.instances.project import ReplayedProject
from suffice.planning.plan import Target
from suffice.planning.quote import ranges
from suffice.runtime.progress import T
from suffice.settings import Settings

SPREAD = 0.25  # of the logarithm of a team's overall pace, and again of each of its prices


@dataclass(frozen=True)
class Bill:
    """One team's quote, and the seconds that its project took. Both include the pilot."""

    quoted: float
    low: float
    high: float
    paid: float

    @property
    def error(self) -> float:
        return abs(self.paid - self.quoted) / self.quoted

    @property
    def is_in_range(self) -> bool:
        return self.low <= self.paid <= self.high


def bill(course: Course, pilot: int, team: int, keeps_quality: bool, settings: Settings, scale: ChanceScale) -> Bill:
    """Let a team with random prices draw the pilot with boxes, and then finish the project.

    It gives each task its quickest first answer, or if it `keeps_quality` buys whatever holds the pilot's mean IoU.
    """
    annotator = Annotator(_prices(settings, course.scenes[0].random("team", team)))
    project = ReplayedProject(course, annotator, settings, scale, pilot=pilot)
    project.simulation.run(Target(0), until=pilot)
    ious = project.simulation.plan(None).estimates.mask_ious(with_bare_prompts=True)
    target = Target(fmean(ious) if keeps_quality and ious else 0)
    plan = _within_reach(project.simulation.plan, target)
    quoted = ranges(plan)
    assert quoted, "The pilot is finished, and tasks are left."
    _within_reach(project.simulation.run, target)
    course.save()
    return Bill(plan.total, *quoted.seconds, float(project.results.seconds.sum()))


def _within_reach(work: Callable[[Target], T], target: Target) -> T:
    """Work towards the target. Where the masks so far rule it out, the team settles for the most that it can have."""
    try:
        return work(target)
    except OutOfReach as error:
        return _within_reach(work, Target(error.most))


def _prices(settings: Settings, random: np.random.Generator) -> Prices:
    assumed, pace = Prices.assumed(settings), random.lognormal(0, SPREAD)
    seconds = {tool: price * pace * random.lognormal(0, SPREAD) for tool, price in assumed.tool_seconds.items()}
    return replace(assumed, tool_seconds=seconds, overhead=assumed.overhead * pace * random.lognormal(0, SPREAD))
