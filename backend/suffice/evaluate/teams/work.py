"""One image's answers in a replay, as a server would hand them over, and how good their export truly is."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from suffice.consensus.verdict import decide
from suffice.domain.reviews import Review
from suffice.domain.submissions import Region, Submission
from suffice.evaluate.instances.scene import Mark, Scene
from suffice.imaging.patches import overlaps
from suffice.measure.trust import Trust
from suffice.tools import POLYGON

TRUTH = "truth"  # the id and the author of a gold task's ground truth


class Score(NamedTuple):
    """The truth about some images' exported objects."""

    iou: float  # summed over the right ones
    objects: float  # the true ones
    missed: float
    misnamed: float
    spurious: float

    @classmethod
    def total(cls, scores: Iterable["Score"]) -> "Score":
        return cls(*np.sum(list(scores), axis=0).tolist())

    @property
    def quality(self) -> float:
        return self.iou / max(1, self.objects + self.spurious)


@dataclass
class ImageWork:
    """Each answer's states by its id, oldest first. A state has its author, its masks and the review behind it."""

    scene: Scene
    answers: dict[str, list[tuple[str, Mapping[str, Mark], Review | None]]] = field(default_factory=dict)

    def add_truth(self) -> None:
        marks = (self.scene.drawn(place, POLYGON.name) for place in range(len(self.scene.objects)))
        self.answers[TRUTH] = [(TRUTH, {str(place): mark for place, mark in enumerate(marks) if mark}, None)]

    def first_answer(self) -> "ImageWork":
        """Return the work as it was before any check."""
        return ImageWork(self.scene, {key: states[:1] for key, states in list(self.answers.items())[:1]})

    def submissions(self) -> list[Submission]:
        found = []
        for key, states in self.answers.items():
            made = [
                Submission(_regions(key, marks), (), key == TRUTH, annotator=states[0][0], id=key)
                for _, marks, _ in states
            ]
            earlier = [(before, author, review) for before, (author, _, review) in zip(made, states[1:], strict=False)]
            found.append(made[-1].after(earlier, self.scene.size))
        return found

    def score(self, trust: Trust) -> Score:
        """Hold the objects that an export would choose against the true ones."""
        verdict = decide(list(map(trust.weigh, self.submissions())), "instances")
        free, iou, misnamed, spurious = dict(enumerate(self.scene.objects)), 0.0, 0, 0
        for region in (found.region for found in verdict.objects if found.is_chosen):
            answer, key = region.origin
            place = self.answers[answer][-1][1][key].place
            if place is None or (true := free.pop(place, None)) is None:
                spurious += 1
            elif true.label != region.label:
                misnamed += 1
            else:
                shared, areas = overlaps([true.patch, region.patch])
                iou += shared[0, 1] / (areas.sum() - shared[0, 1])
        return Score(iou, len(self.scene.objects), len(free), misnamed, spurious)


def _regions(answer: str, marks: Mapping[str, Mark]) -> list[Region]:
    regions = (
        Region(mark.mask.unpack(), mark.label, mark.tool, mark.confidence, (answer, key), chance=mark.chance)
        for key, mark in marks.items()
    )
    return [region for region in regions if region.patch.area]
