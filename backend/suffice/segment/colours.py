"""Gaussian mixtures over RGB: the likelihood term of GrabCut."""

from dataclasses import dataclass

import numpy as np

COMPONENTS = 5
SAMPLES = 1200
NOISE = 12.0  # variance added to every channel, so that a flat colour still has a density


@dataclass(frozen=True)
class Mixture:
    """Each component's log density, as a row of coefficients for `quadratic_terms`."""

    coefficients: np.ndarray

    @classmethod
    def fit(cls, terms: np.ndarray, start: "Mixture | None" = None) -> "Mixture":
        """One round of hard-assignment EM, from `start` or from a split along the principal axes."""
        terms = terms[:: max(1, len(terms) // SAMPLES)]
        colours = terms[:, :3].astype(np.float64)
        members = _split(colours) if start is None else (terms @ start.coefficients.T).argmax(axis=1)
        counts = np.bincount(members)
        shares = (members == np.flatnonzero(counts)[:, None]) / counts[counts > 0, None]
        means = shares @ colours
        offsets = colours - means[:, None]
        covariances = (shares[..., None] * offsets).transpose(0, 2, 1) @ offsets + NOISE * np.eye(3)

        precisions = np.linalg.inv(covariances)
        linear = np.einsum("kij,kj->ki", precisions, means)
        rows, columns = np.triu_indices(3)
        quadratic = precisions[:, rows, columns] * np.where(rows == columns, -0.5, -1)
        constant = (
            np.log(counts[counts > 0] / len(colours))
            - np.linalg.slogdet(covariances).logabsdet / 2
            - (linear * means).sum(axis=1) / 2
        )
        return cls(np.column_stack([linear, quadratic, constant]).astype(np.float32))

    def log_density(self, terms: np.ndarray) -> np.ndarray:
        """Up to a constant, and by each colour's best component."""
        density: np.ndarray = (self.coefficients @ terms.T).max(axis=0)
        return density


def quadratic_terms(colours: np.ndarray) -> np.ndarray:
    """N x 3 colours as N x 10 terms, in which a Gaussian's log density is one matrix product."""
    r, g, b = colours.T.astype(np.float32) - 128
    return np.stack([r, g, b, r * r, r * g, r * b, g * g, g * b, b * b, np.ones_like(r)], axis=1)


def _split(colours: np.ndarray) -> np.ndarray:
    """Cluster without chance: halve the most scattered cluster across its longest axis, repeatedly."""
    members = np.zeros(len(colours), int)
    axes = [_longest_axis(colours)]
    for new in range(1, COMPONENTS):
        widest = max(range(new), key=lambda cluster: axes[cluster][0])
        chosen = np.flatnonzero(members == widest)
        position = colours[chosen] @ axes[widest][1]
        if np.ptp(position) < 1:
            break
        members[chosen[position > position.mean()]] = new
        axes[widest] = _longest_axis(colours[members == widest])
        axes.append(_longest_axis(colours[members == new]))
    return members


def _longest_axis(colours: np.ndarray) -> tuple[float, np.ndarray]:
    offsets = colours - colours.mean(axis=0)
    scatter, axes = np.linalg.eigh(offsets.T @ offsets)
    return float(scatter[-1]), axes[:, -1]
