"""Suffice against other methods, with paired intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from suffice.evaluate import statistics

OURS, MEAN = "Suffice", "mean of sets"


@dataclass(frozen=True)
class Guesses:
    """One method's, on images that it had not seen."""

    scores: np.ndarray  # higher for a likelier yes
    chances: np.ndarray | None = None  # where it gives probabilities
    outcomes: np.ndarray | None = None  # whether each came true

    @classmethod
    def of(cls, columns: np.ndarray, outcomes: np.ndarray) -> "Guesses":
        """From a column of scores and one of chances."""
        return cls(columns[:, 0], columns[:, 1], outcomes)

    def rows(self, wanted: np.ndarray) -> "Guesses":
        return Guesses(self.scores[wanted], *(None if a is None else a[wanted] for a in (self.chances, self.outcomes)))


@dataclass(frozen=True)
class Comparison:
    """One yes-or-no question, asked of each image."""

    question: str
    datasets: np.ndarray
    groups: np.ndarray
    labels: np.ndarray
    methods: dict[str, Guesses]

    def by_set(self) -> dict[str, "Comparison"]:
        """Pooled, a method would score by recognising the set."""
        return {name: self.rows(self.datasets == name) for name in dict.fromkeys(self.datasets.tolist())}

    def rows(self, wanted: np.ndarray) -> "Comparison":
        methods = {name: each.rows(wanted) for name, each in self.methods.items()}
        return Comparison(self.question, self.datasets[wanted], self.groups[wanted], self.labels[wanted], methods)


class Estimate(NamedTuple):
    """With its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, draws: np.ndarray) -> "Estimate":
        return cls(*np.round([draws[0], *np.nanquantile(draws, (0.025, 0.975))], 4).tolist())

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.2f} to {self.high:.2f})"


@dataclass(frozen=True)
class Standing:
    dataset: str
    method: str
    images: int
    auc: Estimate
    average_precision: Estimate
    lead: Estimate | None  # of Suffice over this method, in AUC
    calibration_error: float | None
    calibration_floor: float | None


def standings(comparison: Comparison) -> list[Standing]:
    sets = comparison.by_set()
    draws = {name: _draws(each, seed) for seed, (name, each) in enumerate(sets.items())}
    found = [row for name in sets for row in _standings(name, [sets[name]], draws[name])]
    if len(sets) > 1:
        found += _standings(MEAN, list(sets.values()), np.mean(list(draws.values()), axis=0))
    return found


def _draws(one: Comparison, seed: int) -> np.ndarray:
    """By method, measure and draw. Every method meets the same draws, which pairs them."""
    counts, measures = statistics.resample(one.groups, seed), (statistics.auc, statistics.average_precision)
    return np.array([[each(m.scores, one.labels, counts) for each in measures] for m in one.methods.values()])


def _standings(dataset: str, sets: Sequence[Comparison], draws: np.ndarray) -> list[Standing]:
    by_method, images, found = dict(zip(sets[0].methods, draws, strict=True)), sum(len(s.labels) for s in sets), []
    for method, (auc, precision) in by_method.items():
        lead = None if method == OURS else Estimate.of(by_method[OURS][0] - auc)
        errors = [
            (statistics.calibration_error(each.chances, each.outcomes), statistics.calibration_floor(each.chances))
            for each in (one.methods[method] for one in sets)
            if each.chances is not None and each.outcomes is not None
        ]
        error, floor = np.mean(errors, axis=0).round(4).tolist() if errors else (None, None)
        found.append(Standing(dataset, method, images, Estimate.of(auc), Estimate.of(precision), lead, error, floor))
    return found
