"""Which masks could go back for a stronger tool, and what that would gain."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from suffice.consensus.findings import BestMask
from suffice.domain.tasks import Doubt, FollowUp, Task
from suffice.planning import quality
from suffice.planning.estimates import Estimates
from suffice.store.follow_up_log import Origin
from suffice.tools import TOOLS

MOST_FOLLOW_UPS = 3  # that are answered, for one task


@dataclass(frozen=True)
class Candidates:
    """A row for each mask."""

    rows: np.ndarray  # its task's
    masks: list[BestMask]
    gains: np.ndarray  # M x 3: from drawing it again with each tool

    @classmethod
    def of(cls, estimates: Estimates, declined: Collection[Origin]) -> "Candidates":
        tasks = range(0 if estimates.settings.strategy == "redundancy" else len(estimates.tasks))
        found = [(row, each) for row in tasks for each in _unchecked(estimates, row, declined)]
        rows, masks = np.array([row for row, _ in found], int), [each for _, each in found]
        confidences, tools = np.array([m.confidence for m in masks], float), [TOOLS.index(m.tool) for m in masks]
        gains = quality.redrawing(confidences, np.array(tools), estimates.demand.iou[rows], estimates.settings.quality)
        return cls(rows, masks, gains).among(gains.max(axis=1, initial=0) > 0)

    def among(self, wanted: np.ndarray) -> "Candidates":
        return Candidates(self.rows[wanted], [self.masks[at] for at in np.flatnonzero(wanted)], self.gains[wanted])

    def follow_ups(self, tools: np.ndarray) -> dict[int, FollowUp]:
        """By task row, for the masks given a tool above 0. A task has one at a time: the answer that gains most."""
        doubts: dict[tuple[int, str], list[Doubt]] = defaultdict(list)
        for at in sorted(np.flatnonzero(tools), key=lambda at: -self.gains[at, tools[at]]):
            mask = self.masks[at]
            doubt = Doubt(mask.region, mask.label, mask.confidence or 0, mask.tool, TOOLS.names[tools[at]])
            doubts[int(self.rows[at]), mask.answer].append(doubt)
        chosen: dict[int, FollowUp] = {}
        for (row, answer), found in doubts.items():
            chosen.setdefault(row, FollowUp(answer, tuple(found)))
        return chosen

    def holds(self, follow_up: FollowUp) -> bool:
        """Whether its masks are still doubtful. Someone may have edited or deleted one, or made it ground truth."""
        return masks_of([follow_up]) <= {(each.answer, each.region) for each in self.masks}


def masks_of(follow_ups: Iterable[FollowUp]) -> set[Origin]:
    return {(each.corrects, doubt.region) for each in follow_ups for doubt in each.doubts}


def has_been_shown(task: Task) -> bool:
    """Tell whether a follow-up shows the task's answer to others, whose opinions would no longer be their own."""
    return task.is_corrected or any(each.corrects == answer.id for each in task.follow_ups for answer in task.answers)


def _unchecked(estimates: Estimates, row: int, declined: Collection[Origin]) -> list[BestMask]:
    """An engine's masks that nobody has edited, or been asked to check: in a follow-up, or as a pre-label."""
    task, found = estimates.tasks[row], estimates.findings[row]
    closed = [each for each in task.follow_ups if each.is_done or estimates.free(each.answers) <= 0]
    if not (found and estimates.is_readable[row]) or found.has_truth or len(closed) >= MOST_FOLLOW_UPS:
        return []
    checked = {*masks_of(closed), *declined}
    masks = {(each.answer, each.region): each for each in found.objects if each.region}  # one a class, if disputed
    return [
        each
        for key, each in masks.items()
        if each.confidence is not None and each.region not in task.proposed_regions and key not in checked
    ]
