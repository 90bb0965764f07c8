"""How far each task's annotators agree, as a row of a table."""

from collections import Counter
from statistics import fmean

import numpy as np

from suffice.consensus.diversity import boundary_distance, diversities, region_distance
from suffice.export.reading import DecidedTask
from suffice.imaging.patches import Patch

COLUMNS = (
    *("image", "task", "annotators", "objects", "interpretations"),
    *("missed", "class_conflicts", "region_diversity", "boundary_diversity"),
)


def row(decided: DecidedTask, file: str) -> list[object]:
    verdict = decided.verdict
    missed = "; ".join(f"{label or 'an object'} by {count}" for label, count in verdict.missed)
    chosen = sum(each.is_chosen for each in verdict.objects)
    counts = [file, decided.task.id, verdict.people, chosen, verdict.interpretations]
    return [*counts, missed, "; ".join(map(_votes, verdict.conflicts)), *_diversity(decided)]


def _votes(classes: Counter[str]) -> str:
    return " / ".join(f"{name} {count}" for name, count in classes.most_common())


def _diversity(decided: DecidedTask) -> list[float | None]:
    """The mean over people, each with all of their objects as one mask."""
    answers = [[region.patch for region in each.regions] for each in decided.submissions if each.is_human]
    if len(answers) < 2:
        return [None, None]
    masks = [Patch.union(each).whole(*decided.size) if each else np.zeros(decided.size, bool) for each in answers]
    return [round(fmean(diversities(masks, distance)), 4) for distance in (region_distance, boundary_distance)]
