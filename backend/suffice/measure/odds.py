"""The odds of mistakes, as products of factors that a few counts can already move.

A cell's odds are its usual odds times its factors, such as one for the person and one for the kind of evidence. Every
factor has a gamma prior around 1. So a person about whom little is known is taken to be like the team.
"""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

SWEEPS = 30


class Factor(NamedTuple):
    name: tuple[str, ...]
    firmness: float  # its prior's shape, which is the number of mistakes that the prior counts as


class Cell(NamedTuple):
    """One kind of occasion for a mistake."""

    usual: float  # the odds before any evidence
    factors: tuple[Factor, ...]


Counts = Mapping[Cell, np.ndarray]  # the occasions that went wrong, and those that went right


@dataclass(frozen=True)
class Odds:
    """Each factor's estimate, or else so many draws from its posterior.

    >>> ann, bob = (Cell(0.1, (Factor((name,), 1),)) for name in ("Ann", "Bob"))
    >>> odds = Odds.fit({ann: np.array([30, 60])})
    >>> round(odds.point(ann), 2), odds.point(bob)
    (0.43, 0.1)
    """

    factors: Mapping[Factor, np.ndarray] = field(default_factory=dict)
    draws: int = 0

    @classmethod
    def fit(cls, counts: Counts, draws: int = 0) -> "Odds":
        """Update the factors in turn: by their means, and for `draws` then by Gibbs sampling."""
        if not counts:
            return cls({}, draws)
        places = {factor: place for place, factor in enumerate(dict.fromkeys(f for c in counts for f in c.factors))}
        values = _swept(counts, places, np.ones((len(places), 1)), lambda shape: shape)
        if draws:
            random = np.random.default_rng(0)
            values = _swept(
                counts, places, values.repeat(draws, axis=1), lambda shape: random.gamma(shape.repeat(draws, axis=1))
            )
        return cls(dict(zip(places, values, strict=True)), draws)

    def of(self, cell: Cell) -> np.ndarray:
        """Return the cell's odds under each draw."""
        return np.asarray(cell.usual * np.prod([self.factor(factor) for factor in cell.factors], axis=0))

    def point(self, cell: Cell) -> float:
        odds = cell.usual
        for factor in filter(self.factors.__contains__, cell.factors):
            odds *= float(self.factors[factor][0])
        return odds

    def factor(self, factor: Factor) -> np.ndarray:
        if factor in self.factors:
            return self.factors[factor]
        random = np.random.default_rng(zlib.crc32(repr(factor).encode()))
        return random.gamma(factor.firmness, size=self.draws) / factor.firmness if self.draws else np.ones(1)


def _swept(
    counts: Counts, places: Mapping[Factor, int], values: np.ndarray, gamma: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Return the factors after all sweeps. A latent exposure for each cell makes every update a gamma variate."""
    from scipy.sparse import csr_array

    wrong, right = np.array(list(counts.values())).T[..., None]
    usual, firmness = np.array([[cell.usual] for cell in counts]), np.array([[factor.firmness] for factor in places])
    slots = []  # each holds at most one factor of a cell, so that all of its factors can move at once
    for slot in range(max(len(cell.factors) for cell in counts)):
        pairs = [(row, places[cell.factors[slot]]) for row, cell in enumerate(counts) if slot < len(cell.factors)]
        slots.append(csr_array((np.ones(len(pairs)), np.transpose(pairs)), shape=(len(counts), len(places))))
    membership = sum(slots[1:], slots[0])

    def odds() -> np.ndarray:
        return np.asarray(usual * np.exp(membership @ np.log(values)))

    for _ in range(SWEEPS):
        exposure = gamma(wrong + right) / (1 + odds())
        for members in slots:
            moved = gamma(firmness + members.T @ wrong) / (firmness + members.T @ (exposure * odds()) / values)
            values = np.where(members.sum(axis=0)[:, None] > 0, moved.clip(1e-9), values)
    return values
