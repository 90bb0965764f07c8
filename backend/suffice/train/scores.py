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
    dataset: str
    model: str
    engine: str | None
    images: int
    auc: float | None  # None where every label is the same
    mean_forecast: float
    true_share: float


@dataclass(frozen=True)
class HeldOutForecasts:
    samples: list[Sample]
    chances: np.ndarray
    outcomes: np.ndarray

    @property
    def error(self) -> float:
        """The Brier score, which rewards both ranking and calibration."""
        return float(np.square(self.chances - self.outcomes).mean())

    def scores(self, model: str, engine: str | None) -> list[Score]:
        """Each set alone: pooled, a model would score by recognising the set."""
        sets, found = np.array([each.example.dataset for each in self.samples]), []
        for dataset in np.unique(sets).tolist():
            chances, outcomes = self.chances[sets == dataset], self.outcomes[sets == dataset]
            auc = round(float(roc_auc_score(outcomes, chances)), 3) if len(set(outcomes)) == 2 else None
            mean, share = (round(float(each.mean()), 3) for each in (chances, outcomes))
            found.append(Score(dataset, model, engine, len(outcomes), auc, mean, share))
        return found
