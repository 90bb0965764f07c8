"""Ranking Suffice against other methods, with paired bootstrap intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from suffice.evaluate import statistics

OURS, MEAN = "Suffice", "mean of sets"


@dataclass(frozen=True)
class Guesses:
    """One method's answers to a yes-or-no question, on images that it had not seen."""

    scores: np.ndarray  # higher for a likelier yes
    chances: np.ndarray | None = None  # where it gives probabilities
    outcomes: np.ndarray | None = None  # whether each came true

    @classmethod
    def of(cls, columns: np.ndarray, outcomes: np.ndarray) -> "Guesses":
        """Take the guesses from an N x 2 array, whose columns are the scores and the chances."""
        return cls(columns[:, 0], columns[:, 1], outcomes)

    def subset(self, wanted: np.ndarray) -> "Guesses":
        chances = None if self.chances is None else self.chances[wanted]
        outcomes = None if self.outcomes is None else self.outcomes[wanted]
        return Guesses(self.scores[wanted], chances, outcomes)


@dataclass(frozen=True)
class Comparison:
    """One yes-or-no question, with each image's true answer and each method's guess."""

    question: str
    datasets: np.ndarray
    groups: np.ndarray
    labels: np.ndarray
    methods: dict[str, Guesses]

    def by_set(self) -> dict[str, "Comparison"]:
        """Split the comparison by data set. Pooled, a method would score by recognising the set."""
        return {name: self.subset(self.datasets == name) for name in dict.fromkeys(self.datasets.tolist())}

    def subset(self, wanted: np.ndarray) -> "Comparison":
        methods = {name: guesses.subset(wanted) for name, guesses in self.methods.items()}
        return Comparison(self.question, self.datasets[wanted], self.groups[wanted], self.labels[wanted], methods)


class Interval(NamedTuple):
    """A measured value and its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, draws: np.ndarray) -> "Interval":
        """Summarize a measure whose first draw is of the real images, and whose others are resampled."""
        return cls(*np.round([draws[0], *np.nanquantile(draws, (0.025, 0.975))], 4).tolist())

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.2f} to {self.high:.2f})"


@dataclass(frozen=True)
class Standing:
    """How well one method did on one data set. Its fields are the columns of the printed table."""

    dataset: str
    method: str
    images: int
    auc: Interval
    average_precision: Interval
    lead: Interval | None  # of Suffice over this method, in AUC
    calibration_error: float | None
    calibration_floor: float | None


def standings(comparison: Comparison) -> list[Standing]:
    """Return each method's standing on each data set, and on their mean if there are several."""
    sets = comparison.by_set()
    draws = {name: _draws(part, seed) for seed, (name, part) in enumerate(sets.items())}
    found = [standing for name, part in sets.items() for standing in _standings(name, [part], draws[name])]
    if len(sets) > 1:
        found += _standings(MEAN, list(sets.values()), np.mean(list(draws.values()), axis=0))
    return found


def _draws(comparison: Comparison, seed: int) -> np.ndarray:
    """Return the AUC and the average precision, by method, measure and draw.

    Every method meets the same draws, which pairs them.
    """
    counts = statistics.resample(comparison.groups, seed)
    measures = statistics.auc, statistics.average_precision
    return np.array(
        [
            [measure(guesses.scores, comparison.labels, counts) for measure in measures]
            for guesses in comparison.methods.values()
        ]
    )


def _standings(dataset: str, sets: Sequence[Comparison], draws: np.ndarray) -> list[Standing]:
    by_method = dict(zip(sets[0].methods, draws, strict=True))
    our_auc, _ = by_method[OURS]
    images = sum(len(part.labels) for part in sets)
    found = []
    for method, (auc, precision) in by_method.items():
        lead = None if method == OURS else Interval.of(our_auc - auc)
        error, floor = _calibration([part.methods[method] for part in sets])
        found.append(Standing(dataset, method, images, Interval.of(auc), Interval.of(precision), lead, error, floor))
    return found


def _calibration(by_set: Sequence[Guesses]) -> tuple[float | None, float | None]:
    """Return a method's mean calibration error and the floor of that error, if it gives probabilities."""
    figures = [
        (statistics.calibration_error(guesses.chances, guesses.outcomes), statistics.calibration_floor(guesses.chances))
        for guesses in by_set
        if guesses.chances is not None and guesses.outcomes is not None
    ]
    if not figures:
        return None, None
    error, floor = np.mean(figures, axis=0).round(4).tolist()
    return error, floor
