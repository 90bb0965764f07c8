"""How models do on the images held out of their training."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score

from suffice.train.samples import Sample


@dataclass(frozen=True)
class Contest:
    """A model in use against the one trained from it."""

    model: str
    engine: str | None  # for a tool's model
    held_out: int
    error_before: float | None  # None where there was no such model
    error_after: float

    @property
    def replaced(self) -> bool:
        return self.error_before is None or self.error_after < self.error_before


@dataclass(frozen=True)
class Score:
    """How one model did on the held-out images of one data set."""

    dataset: str
    model: str
    engine: str | None
    images: int
    auc: float | None  # None where every label is the same
    mean_forecast: float
    true_share: float


@dataclass(frozen=True)
class HeldOutForecasts:
    """One model's chances for the held-out samples, beside what was true of them."""

    samples: list[Sample]
    chances: np.ndarray
    outcomes: np.ndarray

    @property
    def error(self) -> float:
        """Return the Brier score, which rewards both ranking and calibration."""
        return float(np.square(self.chances - self.outcomes).mean())

    def scores(self, model: str, engine: str | None) -> list[Score]:
        """Score each data set by itself. Pooled, a model would score by recognising the set."""
        sets = np.array([sample.example.dataset for sample in self.samples])
        found = []
        for dataset in np.unique(sets).tolist():
            chances, outcomes = self.chances[sets == dataset], self.outcomes[sets == dataset]
            auc = round(float(roc_auc_score(outcomes, chances)), 3) if len(set(outcomes)) == 2 else None
            mean, share = round(float(chances.mean()), 3), round(float(outcomes.mean()), 3)
            found.append(Score(dataset, model, engine, len(outcomes), auc, mean, share))
        return found
