"""How far each task's annotators agree, as a row of a table."""

from collections import Counter
from statistics import fmean

import numpy as np

from suffice.consensus.diversity import boundary_distance, diversities, region_distance
from suffice.export.reading import DecidedTask
from suffice.imaging.patches import Patch

COLUMNS = (
    "image",
    "task",
    "annotators",
    "objects",
    "interpretations",
    "missed",
    "class_conflicts",
    "region_diversity",
    "boundary_diversity",
)


def row(decided: DecidedTask, file: str) -> list[object]:
    """Return a task's cells under COLUMNS."""
    verdict = decided.verdict
    missed = "; ".join(f"{label or 'an object'} by {count}" for label, count in verdict.missed)
    chosen = sum(found.is_chosen for found in verdict.objects)
    counts = [file, decided.task.id, verdict.people, chosen, verdict.interpretations]
    return [*counts, missed, "; ".join(map(_votes, verdict.conflicts)), *_diversity(decided)]


def _votes(classes: Counter[str]) -> str:
    return " / ".join(f"{name} {count}" for name, count in classes.most_common())


def _diversity(decided: DecidedTask) -> list[float | None]:
    """Return the mean region and boundary diversity, taking all of a person's objects as one mask."""
    people = [submission for submission in decided.submissions if submission.is_human]
    if len(people) < 2:
        return [None, None]
    masks = []
    for submission in people:
        patches = [region.patch for region in submission.regions]
        masks.append(Patch.union(patches).whole(*decided.size) if patches else np.zeros(decided.size, bool))
    return [round(fmean(diversities(masks, distance)), 4) for distance in (region_distance, boundary_distance)]
