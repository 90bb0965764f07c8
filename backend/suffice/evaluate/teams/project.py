"""A set as one project, in which three simulated people do whatever the real planner asks for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from suffice.consensus.findings import Findings, examine
from suffice.domain.forecasts import ChanceScale
from suffice.domain.prices import Prices
from suffice.domain.tasks import Answer, Task
from suffice.evaluate.instances.annotator import Annotator
from suffice.evaluate.instances.course import A_ROUND, Course
from suffice.evaluate.simulation import Simulation, next_id
from suffice.evaluate.teams.work import TRUTH, ImageWork
from suffice.planning.plan import Plan
from suffice.settings import Settings
from suffice.sources.batch import Batch
from suffice.store.applied_plan import Work
from suffice.tools import POLYGON

GOLD = 0.05  # the share of the images that come with their ground truth


@dataclass
class TeamProject:
    """Each piece of work goes to whoever has worked least so far, of those who may do it."""

    course: Course
    team: Sequence[Annotator]
    settings: Settings
    scale: ChanceScale
    seed: int
    is_drawn: bool = False  # if so, every task opens empty
    seconds: Counter[str] = field(init=False, default_factory=Counter)  # by what they went into
    warned: dict[tuple[str, str], int] = field(init=False, default_factory=dict)  # a person's answers by then, by kind
    _worked: dict[str, float] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        self.images = [ImageWork(scene) for scene in self.course.scenes]
        self.simulation = Simulation(
            self.course.forecasts,
            self._perform,
            self.settings,
            self.scale,
            None,
            self._prepare,
            A_ROUND,
            self._note,
        )
        rows = self.course.scenes[0].random("gold", self.seed).permutation(len(self.images))
        for row in rows[: round(GOLD * len(rows))]:
            self.images[row].add_truth()
            objects = (POLYGON.name,) * len(self.images[row].scene.objects)
            truth = Answer(TRUTH, objects, None, confidences=(None,) * len(objects), id=TRUTH, is_truth=True)
            self.simulation.begin_with(row, truth, self._findings(row))

    def _prepare(self, batch: Batch) -> Batch:
        prices = Prices.assumed(self.settings).of_checks
        answered = [row for row, task in enumerate(batch.tasks) if task.answered]
        seen = ((str(row), self.course.screening(row, len(answered))) for row in answered)
        offered = self.course.offered(batch, prices)
        batch = replace(batch, favoured=offered.favoured) if self.is_drawn else offered
        return replace(batch, screened={task: found for task, found in seen if found})

    def _perform(self, row: int, work: Work, task: Task) -> tuple[Answer, Findings]:
        image, follow_up = self.images[row], work.follow_up
        taken = () if follow_up else [answer.annotator for answer in task.answers]
        able = (each for each in self.team if each.name not in taken and (not follow_up or follow_up.admits(each.name)))
        person = min(able, key=lambda each: self._worked.get(each.name, 0))
        if follow_up:
            states = image.answers[follow_up.corrects]
            if follow_up.review:
                visit = person.review(image.scene, states[-1][1], follow_up.review, len(task.work))
            else:
                visit = person.follow_up(
                    image.scene, states[-1][1], {each.region: each.tool for each in follow_up.doubts}
                )
            states.append((person.name, visit.marks, follow_up.review))
            purpose = "reviews" if follow_up.review else "corrections"
        else:
            visit = person.answer(image.scene, work.tool, self.course.shown(row, task.offer), len(task.work))
            image.answers[next_id(task)] = [(person.name, visit.marks, None)]
            purpose = "gold" if task.truths else "opinions" if task.answered else "first answers"
        self._worked[person.name] = self._worked.get(person.name, 0) + (visit.answer.seconds or 0)
        self.seconds[purpose] += round(visit.answer.seconds or 0)
        return visit.answer, self._findings(row)

    def _findings(self, row: int) -> Findings:
        return examine(self.images[row].submissions(), "instances")

    def _note(self, plan: Plan) -> None:
        measurement = plan.estimates.measurement
        for person, concerns in measurement.concerns.items():
            for concern in concerns:
                self.warned.setdefault((person, concern.kind), measurement.evidence.answers[person])
