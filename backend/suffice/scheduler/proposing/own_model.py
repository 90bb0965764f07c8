"""The chores for a team's own model: having it predict, and scoring it against the answers."""

import logging
from collections.abc import Iterable
from dataclasses import replace

from suffice.consensus.truth import objects_of
from suffice.domain.proposals import Source
from suffice.domain.submissions import AnnotatedTask
from suffice.errors import ImageError
from suffice.propose.scoring import FEWEST_SCORED, SCORECARD, Outcome, Scorecard
from suffice.runtime.progress import Track
from suffice.scheduler.proposing.situation import Chore, ObjectReader, Situation
from suffice.settings import Kind
from suffice.store import Store
from suffice.store.learning import Learning

log = logging.getLogger(__name__)

ASKED_TO_SCORE = 20  # answered tasks that the team's own backend predicts, so that it can be scored at once
MOST_SCORED = 200  # of the last answered tasks


def asking(now: Situation, asked: set[str]) -> Chore | None:
    """Have the team's own backend predict the upcoming tasks, and some answered ones. `asked` keeps their ids."""
    if not now.project.has_own_model:
        return None
    answered = [] if now.sources.scorecards.get("server") else now.finished[-ASKED_TO_SCORE:]
    due = [task for task in [*now.upcoming, *answered] if task.predicted is None and task.id not in asked]

    def ask(_: Track) -> bool:
        writes = now.project.ask_own_model(due)
        asked.update(task.id for task in due)
        return writes > 0

    return ask if due else None


def scoring(now: Situation, store: Store) -> Chore | None:
    """Score the first of the team's models whose answers have changed enough."""
    chores = (_scoring(now, source, store) for source in now.sources.scorecards if source != "learned")
    return next(filter(None, chores), None)


def _scoring(now: Situation, source: Source, store: Store) -> Chore | None:
    sources, kind = now.sources, now.sources.settings.kind
    covered = [(task, read) for task in now.finished if (read := now.predictions(source, task))]
    version = sources.detections.version if source == "file" and sources.detections else ""
    stamps = {task.id: f"{kind}/{task.revision}/{version or len(task.predicted or ())}" for task, _ in covered}
    if len(stamps) < FEWEST_SCORED or not sources.learning.is_outdated(source, stamps):
        return None
    pairs = [(annotated, read) for task, read in covered[-MOST_SCORED:] if (annotated := now.project.annotated(task))]

    def score(track: Track) -> bool:
        outcomes = _outcomes(track(pairs, "Scoring the team's model", len(pairs)), kind)
        learning = Learning.load(store, now.project.key)
        scorecards = {**learning.scorecards, **({source: SCORECARD.dump(Scorecard.of(outcomes))} if outcomes else {})}
        replace(learning, went_by={**learning.went_by, source: stamps}, scorecards=scorecards).save(
            store, now.project.key
        )
        return True

    return score


def _outcomes(pairs: Iterable[tuple[AnnotatedTask, ObjectReader]], kind: Kind) -> list[Outcome]:
    outcomes = []
    for annotated, read_predicted in pairs:
        try:
            size = annotated.size or annotated.image().shape[:2]
            if (true := objects_of(annotated, kind, *size)) is not None:
                outcomes.append(Outcome.of(read_predicted(*size), true))
        except ImageError as error:
            log.warning("%s does not count in scoring the team's model: %s", annotated.files[0], error)
    return outcomes
