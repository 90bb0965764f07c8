"""Gaussian mixtures over colour: the likelihood term of GrabCut."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from suffice.imaging.images import Mask

COMPONENTS = 5
SAMPLES = 1200
NOISE = 12.0  # variance added to every channel, so that a flat colour still has a density
LIMIT = 6.0  # the most that colour alone may say about one pixel, in log odds
# RGB to lightness, red against green, and yellow against blue. Hue counts for more than shading does.
OPPONENTS = np.array([[0.3, 0.6, 0.1], [1.1, -1.1, 0], [0.55, 0.55, -1.1]], np.float32)


@dataclass(frozen=True)
class Mixture:
    """Each component's log density, as a row of coefficients for `quadratic_terms`."""

    coefficients: np.ndarray

    @classmethod
    def fit(cls, terms: np.ndarray, start: "Mixture | None" = None) -> "Mixture":
        """Run one round of hard-assignment EM, from `start` or from a split along the principal axes."""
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
        """Return each colour's log density under its best component, up to a constant."""
        density: np.ndarray = (self.coefficients @ terms.T).max(axis=0)
        return density


@dataclass(frozen=True)
class ColourModels:
    """The colours of the object, and those of its background."""

    foreground: Mixture
    background: Mixture

    @classmethod
    def fit(cls, terms: np.ndarray, mask: Mask, start: "ColourModels | None" = None) -> "ColourModels":
        """Fit one mixture to the pixels of the mask and one to the rest.

        A mask of all or nothing gives two equal mixtures: colour then has nothing to say.
        """
        inside = mask.ravel()
        return cls(
            Mixture.fit(_sample(terms, inside), start.foreground if start else None),
            Mixture.fit(_sample(terms, ~inside), start.background if start else None),
        )

    def log_odds(self, terms: np.ndarray) -> np.ndarray:
        odds: np.ndarray = (self.foreground.log_density(terms) - self.background.log_density(terms)).clip(-LIMIT, LIMIT)
        return odds

    @cached_property
    def palette_odds(self) -> np.ndarray:
        """Return the log odds of every colour of five bits a channel, with red in the lowest."""
        return self.log_odds(_palette())


def quadratic_terms(colours: np.ndarray) -> np.ndarray:
    """Turn RGB pixels into N x 10 terms, in which a Gaussian's log density is one matrix product."""
    a, b, c = OPPONENTS @ (colours.reshape(-1, 3).T - np.float32(128))
    return np.array([a, b, c, a * a, a * b, a * c, b * b, b * c, c * c, np.ones_like(a)]).T


@cache
def _palette() -> np.ndarray:
    return quadratic_terms((np.arange(1 << 15)[:, None] >> (0, 5, 10) & 31).astype(np.uint8) * 8 + 4)


def _sample(terms: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(chosen if chosen.any() else ~chosen)
    return terms[rows[:: max(1, len(rows) // SAMPLES)]]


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
