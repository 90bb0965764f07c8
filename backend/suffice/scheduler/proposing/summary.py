"""How good a project's proposals are and what they save, for its status."""

from collections.abc import Sequence
from dataclasses import dataclass

from suffice.domain.proposals import CheckPrices, Source
from suffice.domain.tasks import Task
from suffice.propose.learning import FEWEST_IMAGES
from suffice.scheduler.proposing.sources import Sources
from suffice.schemas import stored


@stored("source", "is_shown", "answers", "precision", "recall", "f1", "seconds_saved")
@dataclass(frozen=True)
class SourceRow:
    """One model's record against the answers. The figures are None until it has been scored."""

    source: Source
    is_shown: bool
    answers: int = 0  # that it was scored on
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    seconds_saved: float | None = None  # an image, against drawing each object with the quickest tool


@stored("sources", "kept", "check_seconds", "notes")
@dataclass(frozen=True)
class ProposalsSummary:
    """A project's sources of proposals, and what an admin should know of them."""

    sources: list[SourceRow]
    kept: int  # the proposed objects that are in people's answers
    check_seconds: float  # the price of one check at the team's pace, on which the savings rest
    notes: list[str]  # sentences

    @classmethod
    def of(cls, sources: Sources, tasks: Sequence[Task], prices: CheckPrices) -> "ProposalsSummary":
        """Sum up the sources at the team's measured prices."""
        rows = [_row(sources, source, prices) for source in sources.scorecards]
        kept = sum(answer.kept for task in tasks for answer in task.answers)
        notes = [
            *sources.problems,
            *sources.learning.problems.values(),
            _on_learning(sources, sum(bool(task.answered) for task in tasks)),
        ]
        return cls(rows, kept, round(prices.check, 1), list(dict.fromkeys(filter(None, notes))))


def _row(sources: Sources, source: Source, prices: CheckPrices) -> SourceRow:
    scorecard, rating = sources.scorecards[source], sources.rating(source, prices)
    if scorecard is None or rating is None:
        return SourceRow(source, source in sources.shown)
    precision, recall, f1 = (round(figure, 3) for figure in (rating.precision, rating.recall, rating.f1))
    return SourceRow(source, source in sources.shown, scorecard.images, precision, recall, f1, round(rating.saving, 1))


def _on_learning(sources: Sources, finished: int) -> str:
    """Say where the learning stands."""
    if sources.settings.propose is None:
        return "This project does not learn its objects. To have them proposed, give `suffice run` --propose."
    if not sources.settings.propose:
        return ""
    if sources.proposer and "learned" not in sources.shown:
        return f"{sources.learning.outcome} Its proposals would not save time yet, so none are shown.".strip()
    if finished < FEWEST_IMAGES and not sources.proposer:
        return f"Learning starts at {FEWEST_IMAGES} finished images, and there are {finished}. Until then, people draw."
    return sources.learning.outcome
