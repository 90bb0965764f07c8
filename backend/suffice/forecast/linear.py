"""Linear models as plain arrays, so that they can be stored and used without PyTorch."""

from dataclasses import dataclass

import numpy as np

from suffice.domain.forecasts import ChanceScale

QUANTILES = 64


@dataclass(frozen=True)
class Linear:
    """A linear model over standardised features."""

    centre: np.ndarray
    spread: np.ndarray
    weights: np.ndarray  # one for each feature, and then the intercept

    def terms(self, features: np.ndarray) -> np.ndarray:
        """Standardise the features, and append a one for the intercept.

        They are clipped, so that a feature stops acting where few images have been seen.
        """
        standard = ((features - self.centre) / self.spread).clip(-4, 4)
        return np.concatenate([standard, np.ones_like(standard[..., :1])], axis=-1)

    def predict(self, features: np.ndarray) -> np.ndarray:
        return np.asarray(self.terms(features) @ self.weights)


@dataclass(frozen=True)
class ToolModel:
    """The IoU that a tool will reach, as a distribution: a predicted grade, plus the errors made on held-out images.

    So one model serves every quality threshold, and the less it can tell, the nearer its chances stay to the mean.
    """

    regression: Linear
    errors: np.ndarray  # QUANTILES of them, ascending

    def chance(self, predicted: float, quality: float) -> float:
        """Return the chance of an IoU of at least `quality`, given the predicted grade."""
        return float(np.interp(grade(quality) - predicted, self.errors, 1 - levels()))

    def chances(self, features: np.ndarray, quality: float) -> np.ndarray:
        return np.array([self.chance(predicted, quality) for predicted in self.regression.predict(features)])

    def expected_iou(self, predicted: float) -> float:
        odds = np.exp(predicted + self.errors)
        return float(((1.01 * odds - 0.5) / (1 + odds)).clip(0, 1).mean())

    def scale(self, quality: float) -> ChanceScale:
        return ChanceScale(
            levels(), np.array([self.expected_iou(predicted) for predicted in grade(quality) - self.errors[::-1]])
        )


def grade(iou: float | np.ndarray) -> np.ndarray:
    """Put IoU on a scale where errors are of a like size: stretched near 1, and hardly at all near 0."""
    return np.asarray(np.log((iou + 0.5) / (1.01 - iou)))


def levels() -> np.ndarray:
    """Return the probabilities at which the QUANTILES are taken."""
    return (np.arange(QUANTILES) + 0.5) / QUANTILES
