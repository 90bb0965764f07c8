"""How much each person's word counts when answers are fused. Someone with the usual record has the weight 1."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from suffice.consensus.sightings import UNNAMED, Outline
from suffice.consensus.verdict import elected, is_seen_enough
from suffice.domain.submissions import Region, Submission
from suffice.measure.claims import Place
from suffice.measure.mistakes import Mistakes, cell
from suffice.measure.odds import Cell
from suffice.measure.outlines import Outlines

LEAST, MOST = 0.05, 2


@dataclass(frozen=True)
class Trust:
    """What has been measured of the team, as weights."""

    mistakes: Mistakes = field(default_factory=Mistakes)
    outlines: Outlines = field(default_factory=Outlines)

    def weigh(self, submission: Submission) -> Submission:
        """Return the answer with the weights that `decide` goes by. Its reviewers vouch for its classes too."""
        people = [submission.annotator, *(step.author for step in submission.steps if step.is_review)]

        def weighed(region: Region) -> Region:
            outline = Outline.of(region.author or submission.annotator, region.confidence, region.chance)
            votes = self._votes(people, region.label or UNNAMED)
            return replace(
                region, votes=votes, measured_iou=self.outlines.iou(outline) if self.outlines.counts else None
            )

        return replace(submission, regions=list(map(weighed, submission.regions)), doubt=self._doubt(people[0]))

    def outcome(self, place: Place) -> str | None:
        """Return the class of the object that the export has at the place, or None if it has none."""
        answers: list[tuple[list[str], str | None]] = []
        for claim in place.claims:
            if claim.role == "truth":
                return claim.label
            people = [] if claim.role == "answer" else answers.pop()[0]
            answers.append(([*people, *[claim.person] * (claim.role != "correction")], claim.label))
        votes = [(label, self._votes(people, label)) for people, label in answers if label is not None]
        if not (votes and is_seen_enough(len(votes), [self._doubt(by[0]) for by, label in answers if label is None])):
            return None
        return elected([vote for vote in votes if vote[0] != UNNAMED]) or UNNAMED

    def _votes(self, people: Sequence[str], label: str) -> float:
        return sum(self._weight(cell("misnamed", "plain", person, label)) for person in people)

    def _doubt(self, person: str) -> float:
        """Return how far it speaks against an object that the person has not marked it. No record raises that."""
        return min(1, self._weight(cell("missed", "unscreened", person)))

    def _weight(self, key: Cell) -> float:
        return round(min(MOST, max(LEAST, math.log(self.mistakes.odds.point(key)) / math.log(key.usual))), 2)
