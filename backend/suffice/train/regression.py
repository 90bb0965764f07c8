"""Regressions with a Gaussian prior around a model to start from, so that little data moves it little."""

from dataclasses import replace

import numpy as np

from suffice.domain.odds import logistic
from suffice.forecast.linear import Linear

INTERCEPT_VARIANCE = 4.0
STEPS = 300


def untrained(features: np.ndarray) -> Linear:
    """Return a model that knows the features' scales, and nothing else."""
    return Linear(features.mean(axis=0), features.std(axis=0).clip(1e-2), np.zeros(features.shape[1] + 1))


def fit_ridge(start: Linear, features: np.ndarray, targets: np.ndarray, variances: np.ndarray) -> Linear:
    """Fit a ridge regression. `variances` say how far each weight may move, against the noise of one target."""
    terms = start.terms(features).astype(float)
    precision = terms.T @ terms + np.diag(1 / np.append(variances, INTERCEPT_VARIANCE))
    step = np.linalg.solve(precision, terms.T @ (targets - terms @ start.weights))
    return replace(start, weights=start.weights + step)


def cross_fit(
    start: Linear, features: np.ndarray, targets: np.ndarray, variances: np.ndarray, folds: np.ndarray
) -> tuple[Linear, np.ndarray]:
    """Return `fit_ridge` on all rows, and for each row the prediction of a fit without its fold."""
    unseen = np.zeros(len(targets))
    for fold in np.unique(folds):
        out = folds == fold
        unseen[out] = fit_ridge(start, features[~out], targets[~out], variances).predict(features[out])
    return fit_ridge(start, features, targets, variances), unseen


def fit_logistic(start: Linear, features: np.ndarray, labels: np.ndarray, variances: np.ndarray) -> Linear:
    """Fit a logistic regression. `variances` say how far each weight may move."""
    terms, weights = start.terms(features).astype(float), start.weights
    prior = 1 / np.append(variances, INTERCEPT_VARIANCE)
    bound = terms.T @ terms / 4 + np.diag(prior)  # on the curvature: steps by it cannot overshoot, as Newton's can
    for _ in range(STEPS):
        slope = terms.T @ (labels - logistic(terms @ weights)) - prior * (weights - start.weights)
        weights = weights + np.linalg.solve(bound, slope)
    return replace(start, weights=weights)
