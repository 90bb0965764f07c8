"""The course of a project's learning: what the proposer offers for each image, having learned from those before it.

It is recorded once, while the simulated annotator checks whatever saves time at the table's prices. So the proposer
learns from answers with mistakes in them. Every budget and method then replays these same proposals.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from suffice.domain.forecasts import Forecast
from suffice.domain.prices import Prices
from suffice.domain.proposals import CheckPrices, Offer, Outlook, Proposals
from suffice.domain.submissions import FinishedImage
from suffice.evaluate.instances.annotator import Annotator
from suffice.evaluate.instances.scene import Mark, Scene
from suffice.propose.learning import learn
from suffice.propose.proposer import Proposer
from suffice.propose.scoring import SCORECARD, Scorecard
from suffice.runtime.cache import SharedCache
from suffice.runtime.progress import Track, silent
from suffice.runtime.threads import in_threads, one_core_a_thread
from suffice.schemas import Schema
from suffice.settings import Settings
from suffice.sources.batch import Batch
from suffice.tools import BOX, CHECK
from suffice.workspace import Workspace

LESSONS = 10, 20, 40, 80, 120  # the finished images at which it learns. A live project learns more often
A_ROUND = 5  # first answers, for which proposals are made just before
FORECAST = 10  # images. The planner goes only by the mean of an instances project's forecasts
TABLE = Prices.assumed(Settings(kind="instances"))
PROPOSALS = Schema(Proposals, "A replay's proposals")


@dataclass(frozen=True)
class Course:
    """A set's images in the order of their annotation, with the proposals that they could open with."""

    name: str
    scenes: Sequence[Scene]
    forecasts: Sequence[Forecast]
    scorecards: dict[int, Scorecard]  # by the images learned from
    proposals: dict[int, tuple[Proposals, list[Mark]]]  # by row
    held_out: dict[int, tuple[int, Proposals]]  # for the other rows: the images learned from, and what is seen there

    @classmethod
    def record(
        cls,
        name: str,
        images: Sequence[FinishedImage],
        seed: int,
        workspace: Workspace,
        settings: Settings,
        track: Track,
        team: Sequence[Annotator] = (),
    ) -> "Course":
        """Work through the images, which seed 0 leaves in their order and any other shuffles.

        A `team` takes turns in place of the usual annotator, and its first answers are screened for reviews too.
        """
        models = workspace.models(settings)
        order = np.random.default_rng(seed).permutation(len(images)) if seed else range(len(images))
        scenes = [Scene(images[row], seed, models, workspace.store) for row in order]
        forecasts = [models.forecaster.of_image(scene.source.read_image(), settings) for scene in scenes[:FORECAST]]
        course = cls(name, scenes, [forecasts[row % len(forecasts)] for row in range(len(scenes))], {}, {}, {})
        finished: list[FinishedImage] = []
        for start, end in pairwise([0, *(size for size in LESSONS if size < len(scenes)), len(scenes)]):
            teacher = _Teacher(scenes[:start], list(finished), team, workspace, settings)
            if scorecard := teacher.scorecard():
                course.scorecards[start] = scorecard
            with one_core_a_thread():
                if team and scorecard and scorecard.rating(TABLE.of_checks).saving > 0:
                    rows = [row for row in range(start) if row not in course.proposals | course.held_out]
                    found = in_threads(teacher.proposals, [scenes[row] for row in rows])
                    course.held_out.update((row, (start, seen)) for row, seen in zip(rows, found, strict=True))
                work = in_threads(partial(course._answer, teacher, scorecard, team), range(start, end))
                finished += track(work, f"Annotating {name} from image {start + 1}", end - start)
        course.save()
        return course

    def offer(self, row: int, finished: int, prices: CheckPrices) -> tuple[Offer, list[Mark]] | None:
        """Return a task's proposals, if the proposer that made them exists by now and saves time at those prices."""
        size = self._learned_from(row)
        if row not in self.proposals or size > finished or self.scorecards[size].rating(prices).saving <= 0:
            return None
        proposals, marks = self.proposals[row]
        offer = Offer.of(proposals).from_chance(prices.least_chance)
        return offer, marks[: len(offer.chances)]

    def offered(self, batch: Batch, prices: CheckPrices, pilot: int = 0) -> Batch:
        """Return the batch in the course's order, with proposals for the next round. A pilot's images get none."""
        tasks = list(batch.tasks)
        waiting = [row for row, task in enumerate(tasks) if not task.answered]
        finished = len(tasks) - len(waiting)
        for row in waiting[:A_ROUND]:
            if row >= pilot and (offered := self.offer(row, finished, prices)):
                tasks[row] = replace(tasks[row], offer=offered[0])
        outlook = self.outlook(finished, prices)
        return replace(batch, tasks=tasks, pilot=range(pilot), favoured=waiting, outlook=outlook)

    def shown(self, row: int, offer: Offer | None) -> list[Mark]:
        """Return the masks that a task opens with under that offer, which has its likeliest proposals."""
        return self.proposals[row][1][: len(offer.chances)] if offer else []

    def screening(self, row: int, finished: int) -> Proposals | None:
        """Return what a proposer that exists by now, and has not learned from the image, sees on it."""
        if row in self.proposals:
            return self.proposals[row][0] if self._learned_from(row) <= finished else None
        size, found = self.held_out.get(row, (0, None))
        return found if size <= finished else None

    def outlook(self, finished: int, prices: CheckPrices) -> Outlook | None:
        size = self._learned_from(finished)
        return self.scorecards[size].own_outlook(prices, size) if size else None

    def save(self) -> None:
        for scene in self.scenes:
            scene.save()

    def _learned_from(self, finished: int) -> int:
        return max((size for size in self.scorecards if size <= finished), default=0)

    def _answer(
        self, teacher: "_Teacher", scorecard: Scorecard | None, team: Sequence[Annotator], row: int
    ) -> FinishedImage:
        """Record an image's proposals and boxes while the engine has it encoded, and return the annotator's answer."""
        scene, annotator = self.scenes[row], team[row % len(team)] if team else Annotator(TABLE)
        visit = annotator.answer(scene, BOX.name)
        if scorecard and scorecard.rating(TABLE.of_checks).saving > 0:
            proposals = teacher.proposals(scene)
            self.proposals[row] = proposals, scene.matched(proposals.objects)
            visit = annotator.answer(scene, CHECK.name, self.proposals[row][1])
        scene.save()
        return scene.answered(visit.marks)


class _Teacher:
    """The proposer after some answers. It is trained only if the store lacks something that it would give."""

    def __init__(
        self,
        scenes: Sequence[Scene],
        answers: Sequence[FinishedImage],
        team: Sequence[Annotator],
        workspace: Workspace,
        settings: Settings,
    ) -> None:
        self._scenes, self._engine = scenes, workspace.models(settings).load_engine
        encoder = workspace.encoder(settings)
        habits = [(person.luck, person.overlooks_lesser, person.confuses, person.slips) for person in team]
        basis = [encoder.version, *(scene.digest for scene in scenes), *habits]
        self._key = hashlib.sha256(repr(basis).encode()).hexdigest()[:12]

        def train() -> Proposer | None:
            model = learn(answers, "instances", encoder, TABLE.of_checks, None, silent).model
            return Proposer(model, encoder) if model else None

        trained: SharedCache[Proposer | None] = SharedCache(1)
        self._proposer = partial(trained.get, self._key, train)

    def scorecard(self) -> Scorecard | None:
        def dumped() -> dict[str, Any]:
            proposer = self._proposer()
            return SCORECARD.dump(proposer.scorecard) if proposer else {}

        if not self._scenes:
            return None
        found = self._scenes[-1].remembered(f"scorecard {self._key}", dumped)
        self._scenes[-1].save()
        return SCORECARD.load(found) if found else None

    def proposals(self, scene: Scene) -> Proposals:
        def dumped() -> dict[str, Any]:
            proposer = self._proposer()
            assert proposer, "It has a scorecard."
            image = scene.source.read_image()
            return PROPOSALS.dump(proposer.propose(image, self._engine(), TABLE.of_checks, is_held_out=True))

        return PROPOSALS.load(scene.remembered(f"proposals {self._key}", dumped))
