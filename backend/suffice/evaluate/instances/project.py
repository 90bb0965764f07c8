"""A set as one `instances` project, which the simulated annotator works through in the order of its course."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from suffice.consensus.findings import BestMask, Findings
from suffice.domain.forecasts import ChanceScale
from suffice.domain.prices import Prices
from suffice.domain.tasks import Answer, Task
from suffice.evaluate.instances.annotator import Annotator
from suffice.evaluate.instances.course import A_ROUND, Course
from suffice.evaluate.instances.scene import Mark, Scene
from suffice.evaluate.simulation import Simulation
from suffice.settings import Settings
from suffice.sources.batch import Batch
from suffice.store.applied_plan import Work
from suffice.tools import Tool


@dataclass(frozen=True)
class Results:
    """What each image of a project took, and what came of it."""

    seconds: np.ndarray
    iou: np.ndarray  # summed over its right masks
    masks: np.ndarray  # its true objects and its spurious masks
    objects: np.ndarray  # its true objects

    @classmethod
    def of(cls, scenes: Sequence[Scene], seconds: Sequence[float], marks: Sequence[Mapping[str, Mark]]) -> "Results":
        iou, masks = np.array([scene.score(list(found.values())) for scene, found in zip(scenes, marks, strict=True)]).T
        return cls(np.array(seconds), iou, masks, np.array([len(scene.objects) for scene in scenes]))

    def over(self, rows: slice) -> tuple[float, float]:
        """Return those images' seconds for each true object, and their quality."""
        objects, masks = max(1, self.objects[rows].sum()), max(1, self.masks[rows].sum())
        return float(self.seconds[rows].sum() / objects), float(self.iou[rows].sum() / masks)


@dataclass
class ReplayedProject:
    """Joins a course to the real planner."""

    course: Course
    annotator: Annotator
    settings: Settings
    scale: ChanceScale
    tool: Tool | None = None  # to which every task is pinned
    pilot: int = 0  # its first images, which are drawn
    _marks: dict[int, Mapping[str, Mark]] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        forecasts = self.course.forecasts
        self.simulation = Simulation(
            forecasts, self._perform, self.settings, self.scale, self.tool, self._prepare, A_ROUND
        )

    @property
    def results(self) -> Results:
        seconds = [sum(answer.seconds or 0 for answer in task.work) for task in self.simulation.tasks]
        return Results.of(self.course.scenes, seconds, self.marks)

    @property
    def marks(self) -> list[Mapping[str, Mark]]:
        """Return each image's masks as they stand."""
        return [self._marks.get(row, {}) for row in range(len(self.course.scenes))]

    def _prepare(self, batch: Batch) -> Batch:
        return self.course.offered(batch, Prices.assumed(self.settings).of_checks, self.pilot)

    def _perform(self, row: int, work: Work, task: Task) -> tuple[Answer, Findings]:
        scene = self.course.scenes[row]
        if work.follow_up:
            doubts = {doubt.region: doubt.tool for doubt in work.follow_up.doubts}
            visit = self.annotator.follow_up(scene, self._marks[row], doubts)
        else:
            visit = self.annotator.answer(scene, work.tool, self.course.shown(row, task.offer))
        self._marks[row] = visit.marks
        masks = (
            BestMask(f"{row}/0", region, mark.label, mark.tool, mark.confidence, mark.chance)
            for region, mark in visit.marks.items()
        )
        return visit.answer, Findings(tuple(masks), annotators=("0",))
