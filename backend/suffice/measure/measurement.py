"""All that is measured of one project at one moment. Each part is worked out when it is first asked for."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from suffice.consensus.findings import BestMask, Findings
from suffice.consensus.sightings import Outline
from suffice.domain.proposals import Proposals
from suffice.measure import people
from suffice.measure.claims import TaskClaims
from suffice.measure.draws import Draws
from suffice.measure.evidence import Evidence
from suffice.measure.risks import Risks


@dataclass(frozen=True)
class Measurement:
    """The tasks' findings, and what a model that has not learned from them sees on their images. Both are by task."""

    findings: Mapping[str, Findings]
    screened: Mapping[str, Proposals]

    @cached_property
    def claims(self) -> dict[str, TaskClaims]:
        return {
            task: TaskClaims(found, self.screened.get(task)) for task, found in self.findings.items() if found.looks
        }

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence.of(self.claims.values())

    @cached_property
    def draws(self) -> Draws:
        return Draws(self.evidence)

    @cached_property
    def risks(self) -> dict[str, Risks]:
        trust, shown = self.evidence.trust, people.shown_mistakes(self.evidence)
        return {task: Risks.of(claims, trust, shown) for task, claims in self.claims.items()}

    @cached_property
    def concerns(self) -> dict[str, tuple[people.Concern, ...]]:
        """Return the warnings, by the people who have any."""
        shown = people.shown_mistakes(self.evidence).values()
        has_cases = any(mistakes.total() >= people.FEWEST_SHOWN for mistakes in shown)
        if not (has_cases or self.evidence.trust.outlines.knows_hands):
            return {}
        return {profile.id: profile.warnings for profile in people.profiles(self.draws, {}) if profile.warnings}

    @property
    def hand_iou(self) -> float:
        """Return the IoU to expect of the team's next polygon. It counts as exact until polygons have been compared."""
        outlines = self.evidence.trust.outlines
        return 1 - (1 - Outline.of("", None, None).iou) * outlines.ratio("hand") if outlines.knows_hands else 1

    def iou(self, mask: BestMask) -> float:
        """Return the IoU to expect of a mask if its object is there."""
        outlines = self.evidence.trust.outlines
        if mask.confidence is None and not outlines.knows_hands:
            return 1
        outline = Outline.of(mask.author, mask.confidence, mask.chance)
        return outlines.iou(outline) if outlines.counts else outline.iou
