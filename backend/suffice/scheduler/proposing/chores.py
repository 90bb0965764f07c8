"""The slow work behind proposals, which is done between rounds or beside them.

A chore is chosen on the scheduler's thread, and takes along all that it needs to know. So another thread may do it.
"""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from suffice.consensus.findings import Findings
from suffice.consensus.truth import true_objects
from suffice.domain.proposals import Source
from suffice.domain.submissions import AnnotatedTask, FinishedImage, MarkedObject
from suffice.domain.tasks import Assignment, Task
from suffice.errors import ImageError, SufficeError
from suffice.imaging.images import Image, decode_image
from suffice.planning import pilot
from suffice.planning.plan import Plan
from suffice.propose import variety
from suffice.propose.learning import FEWEST_IMAGES, learn
from suffice.propose.scoring import FEWEST_SCORED, SCORECARD, Outcome, Scorecard
from suffice.runtime.progress import Track
from suffice.scheduler.backoff import Backoff
from suffice.scheduler.proposing.offers import Offers
from suffice.scheduler.proposing.sources import Sources
from suffice.servers.protocol import Project
from suffice.settings import Kind
from suffice.store.images import ImageLookup
from suffice.store.learning import Learning, Stamps
from suffice.workspace import Workspace

log = logging.getLogger(__name__)

Chore = Callable[[Track], bool]  # it tells whether it has changed anything that a round goes by
ObjectReader = Callable[[int, int], list[MarkedObject]]

ASKED_TO_SCORE = 20  # answered tasks that the team's own backend predicts, so that it can be scored at once
MOST_SCORED = 200  # of the newest answers
STILL_LEARNING = 80  # finished images, until which the queue favours the informative ones
CANDIDATES = 150  # the random tasks among which those are sought
INFORMATIVE = 30  # chosen at once


@dataclass(frozen=True)
class Situation:
    """Where a round has left the project."""

    sources: Sources
    tasks: Sequence[Task]
    findings: Mapping[str, Findings]  # by task id
    queued: Sequence[Task]  # the funded tasks that have no answer
    upcoming: Sequence[Task]  # those of them that are to have their proposals by now

    @classmethod
    def after(cls, project: Project, plan: Plan, assignments: Sequence[Assignment], sources: Sources) -> "Situation":
        """Return the situation once those assignments are written. A pilot is drawn, since it measures drawing."""
        estimates, sampled = plan.estimates, set(plan.batch.pilot)

        def may_be_checked(assignment: Assignment) -> bool:
            task, row = assignment.task, estimates.rows[assignment.task.id]
            is_drawn = estimates.wants_opinions[row] or row in sampled or task.begun or task.proposed is not None
            return assignment.is_for_one_person and not is_drawn

        queue = [assignment for assignment in assignments if assignment.is_open and not assignment.task.answered]
        upcoming = project.upcoming(list(filter(may_be_checked, queue)), plan.settings)
        queued = [assignment.task for assignment in queue]
        return cls(sources, estimates.tasks, estimates.findings, queued, [assignment.task for assignment in upcoming])

    @property
    def finished(self) -> list[Task]:
        """Return the tasks that a person has answered, the oldest first as far as their order tells."""
        return [task for task in self.tasks if task.id in self.findings and self.findings[task.id].annotators]


class Chores:
    """Finds the next thing to do for one project's proposals."""

    def __init__(self, workspace: Workspace, project: Project, offers: Offers) -> None:
        self._workspace, self._project, self._offers = workspace, project, offers
        self._asked: set[str] = set()  # the tasks that the team's own backend has been asked about
        self._backoff = Backoff()
        self.problem = ""  # why the last chore failed, if it did

    def next(self, now: Situation) -> Chore | None:
        """Return the most pressing chore that has not just failed, or None if there is nothing to do."""
        for find in self._asking, self._scoring, self._proposing, self._training, self._choosing:
            if self._backoff.is_due(find.__name__) and (chore := find(now)):
                return partial(self._attempt, find.__name__, chore)
        return None

    def _attempt(self, name: str, chore: Chore, track: Track) -> bool:
        try:
            has_changed = chore(track)
        except (SufficeError, OSError) as error:
            if self.problem != str(error):
                log.warning("%s: %s Work goes on by drawing.", self._project.title, error)
            self.problem = str(error)
            self._backoff.note_failure(name)
            return True
        self.problem = ""
        return has_changed

    def _asking(self, now: Situation) -> Chore | None:
        """Have the team's own backend predict the upcoming tasks, and some answered ones to score it by."""
        answered = [] if now.sources.scorecards.get("server") else now.finished[-ASKED_TO_SCORE:]
        due = [task for task in [*now.upcoming, *answered] if task.predicted is None and task.id not in self._asked]

        def ask(_: Track) -> bool:
            writes = self._project.ask_own_model(due)
            self._asked |= {task.id for task in due}
            return writes > 0

        return ask if due else None

    def _scoring(self, now: Situation) -> Chore | None:
        """Score a model of the team's against the answers."""
        sources, kind = now.sources, now.sources.settings.kind
        for source in sources.scorecards.keys() - {"learned"}:
            covered = [task for task in now.finished if self._predictions(sources, source, task)]
            version = sources.detections and sources.detections.version if source == "file" else ""
            stamps = {task.id: f"{kind}/{task.revision}/{version}/{len(task.predicted or ())}" for task in covered}
            if len(stamps) >= FEWEST_SCORED and sources.learning.is_outdated(source, stamps):
                pairs = [
                    (self._project.annotated(task), self._predictions(sources, source, task))
                    for task in covered[-MOST_SCORED:]
                ]
                return partial(self._score, source, stamps, pairs, kind)
        return None

    def _score(
        self,
        source: Source,
        stamps: Stamps,
        pairs: Sequence[tuple[AnnotatedTask | None, ObjectReader | None]],
        kind: Kind,
        track: Track,
    ) -> bool:
        outcomes = []
        for annotated, read_predicted in track(pairs, "Scoring the team's model", len(pairs)):
            if annotated is None or read_predicted is None:
                continue
            try:
                size = annotated.size or _image(annotated.read_image).shape[:2]
                if (true := _objects(annotated, kind, *size)) is not None:
                    outcomes.append(Outcome.of(read_predicted(*size), true))
            except ImageError as error:
                log.warning("%s does not count in scoring the team's model: %s", annotated.files[0], error)
        learning = self._learning()
        scored = {source: SCORECARD.dump(Scorecard.of(outcomes))} if outcomes else {}
        went_by = {**learning.went_by, source: stamps}
        self._save(replace(learning, went_by=went_by, scorecards={**learning.scorecards, **scored}))
        return True

    def _proposing(self, now: Situation) -> Chore | None:
        """Make the proposals of the upcoming tasks."""
        sources = now.sources
        due = [task for task in self._offers.lacking(now.upcoming, sources) if self._backoff.is_due(task.id)]
        jobs = [(task, source := sources.covering(task)[0], self._predictions(sources, source, task)) for task in due]
        models = self._workspace.models(sources.settings)

        def propose(track: Track) -> bool:
            for task, source, read_predicted in track(jobs, "Proposing", len(jobs)):
                try:
                    image = _image(partial(self._project.read_image, task))
                    if read_predicted:
                        found = read_predicted(*image.shape[:2])
                    else:
                        found = sources.proposer.detect(image) if sources.proposer else []
                    self._offers.deliver(
                        task, sources.outliner(source, task).proposals(found, image, models.load_engine)
                    )
                except ImageError as error:
                    log.warning("%s gets no proposals: %s", task.name, error)
                    self._backoff.note_failure(task.id)
                self._workspace.wake(self._project.key)
            return True

        return propose if jobs else None

    def _training(self, now: Situation) -> Chore | None:
        """Learn from the answers, and keep the new proposer if it is the better one."""
        sources, settings, finished = now.sources, now.sources.settings, now.finished
        if not settings.propose or len(finished) < FEWEST_IMAGES or not now.queued:
            return None
        stamps = {task.id: f"{settings.kind}/{task.revision}" for task in finished}
        is_lost = sources.proposer is None and sources.learning.has_proposer
        if not (is_lost or sources.learning.is_outdated("learned", stamps)):
            return None
        images = [
            FinishedImage(
                task.name,
                partial(_image, annotated.read_image),
                partial(_objects, annotated, settings.kind),
                tuple(mask.label for mask in now.findings[task.id].objects),
            )
            for task in finished
            if (annotated := self._project.annotated(task))
        ]

        def train(track: Track) -> bool:
            encoder = self._workspace.encoder(settings)
            lesson = learn(images, settings.kind, encoder, sources.prices, sources.proposer, track)
            if lesson.is_better and lesson.model:
                lesson.model.save(self._workspace.proposer_file(self._project.key))
            log.info("%s: %s", self._project.title, lesson.summary)
            learning = self._learning()
            went_by: dict[Source, Stamps] = {**learning.went_by, "learned": stamps}
            has_proposer = lesson.is_better or sources.proposer is not None
            self._save(replace(learning, went_by=went_by, outcome=lesson.summary, has_proposer=has_proposer))
            return True

        return train

    def _choosing(self, now: Situation) -> Chore | None:
        """Choose the tasks that would teach most, when few of the last choice are left."""
        settings, finished = now.sources.settings, now.finished
        if not settings.propose or len(finished) >= STILL_LEARNING:
            return None
        queued = {task.id: task for task in now.queued}
        chosen = [queued[task] for task in now.sources.learning.informative if task in queued]
        taken = {*chosen, *(task for task in now.queued if task.offer and task.offer.proposals)}
        free = [task for task in now.queued if task not in taken and self._backoff.is_due(task.id)]
        if len(chosen) > INFORMATIVE / 2 or len(free) < 2:
            return None
        candidates = [free[place] for place in pilot.sample([task.name for task in free], CANDIDATES)]

        def choose(track: Track) -> bool:
            tasks = [*candidates, *finished, *taken]
            encoder = self._workspace.encoder(settings)
            embeddings = {}
            for task in track(tasks, "Comparing images", len(tasks)):
                try:
                    embeddings[task] = self._embedding(task, encoder.embed, encoder.version)
                except ImageError:  # a round reports it
                    self._backoff.note_failure(task.id)
            readable = [task for task in candidates if task in embeddings]
            if not readable:
                return False
            theirs = np.array([embeddings.pop(task) for task in readable])
            places = variety.most_informative(theirs, np.array(list(embeddings.values())), INFORMATIVE)
            informative = [task.id for task in [*chosen, *(readable[place] for place in places)]]
            self._save(replace(self._learning(), informative=informative))
            return True

        return choose

    def _embedding(self, task: Task, embed: Callable[[Image], list[float]], version: str) -> list[float]:
        store, recipe = self._workspace.store, f"embedding/{version}"
        image = ImageLookup(store, partial(self._project.read_image, task), self._project.key, task.image)
        found = image.find(lambda digest: store.masks(digest, recipe).get("embedding"))
        if found is None:
            found = embed(decode_image(image.content))
            store.save_masks(image.digest, recipe, {"embedding": found})
        return list(found)

    def _predictions(self, sources: Sources, source: Source, task: Task) -> ObjectReader | None:
        """Return what reads the objects that a model of the team's has predicted for the task, if it has."""
        if source == "file" and sources.detections:
            return sources.detections.reader(task.files)
        return self._project.predictions(task) if source == "server" and task.predicted is not None else None

    def _learning(self) -> Learning:
        return Learning.load(self._workspace.store, self._project.key)

    def _save(self, learning: Learning) -> None:
        learning.save(self._workspace.store, self._project.key)


def _image(read: Callable[[], bytes]) -> Image:
    return decode_image(read())


def _objects(task: AnnotatedTask, kind: Kind, height: int, width: int) -> list[MarkedObject] | None:
    return true_objects(task.read_submissions(height, width), kind, (height, width))
