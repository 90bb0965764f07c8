"""Counting mistakes under many plausible odds, from which every range comes."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from suffice.consensus.sightings import OutlineKind
from suffice.measure import outlines
from suffice.measure.claims import Place, Search
from suffice.measure.evidence import Evidence
from suffice.measure.mistakes import Fault, cell_of, cell_of_search, fault_of
from suffice.measure.odds import Cell, Odds
from suffice.schemas import stored

DRAWS = 400
LEVEL = 0.9  # the share of outcomes that a range should hold


@stored("value", "low", "high")
@dataclass(frozen=True)
class Range:
    """An estimate, and the range that holds the truth nine times in ten."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, draws: np.ndarray, digits: int = 3) -> "Range":
        return cls(*np.quantile(draws, [0.5, (1 - LEVEL) / 2, (1 + LEVEL) / 2]).round(digits).tolist())


@dataclass
class Expected:
    """Mistakes to expect. Those that nobody has shown rest on a cell, and move with its odds."""

    at_places: dict[tuple[Fault, Cell | None], float] = field(default_factory=lambda: defaultdict(float))
    unseen: dict[Cell, float] = field(default_factory=lambda: defaultdict(float))
    doubt: dict[Fault, float] = field(default_factory=lambda: defaultdict(float))  # the variance of those shown


class Draws:
    """One project's odds, drawn many times."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.mistakes = evidence, evidence.trust.mistakes
        self.odds = Odds.fit(self.mistakes.counts, DRAWS)
        self._outlines = Odds.fit(evidence.trust.outlines.counts, DRAWS)
        self._random = np.random.default_rng(0)

    def add_place(self, expected: Expected, place: Place, label: str | None, number: int, count: int) -> None:
        """Add the mistakes in saying `label` of so many such places. `number` is the claim that it goes back to."""
        is_disputed = len({claim.label for claim in place.claims}) > 1
        for truth, chance in self.mistakes.chances(place).items():
            if chance and (fault := fault_of(label, truth)):
                expected.at_places[fault, None if is_disputed else cell_of(place, number, truth)] += count * chance
                expected.doubt[fault] += is_disputed * count * chance * (1 - chance)

    def add_search(self, expected: Expected, search: Search, occasions: float) -> None:
        expected.unseen[cell_of_search(search)] += occasions * self.mistakes.unseen(search)

    def count(self, expected: Expected, fault: Fault) -> np.ndarray:
        """Return the number of such mistakes under each draw, chance included."""
        point, unshown = self.mistakes.odds.point, np.zeros(DRAWS)
        for (kind, cell), number in expected.at_places.items():
            if kind == fault and cell:
                odds = self.odds.of(cell)
                unshown += number * (odds / (1 + odds)) / (point(cell) / (1 + point(cell)))
        for cell, number in expected.unseen.items() if fault == "missed" else ():
            unshown += number * self.odds.of(cell) / point(cell)
        shown = self._random.normal(expected.at_places.get((fault, None), 0), expected.doubt[fault] ** 0.5, DRAWS)
        return np.asarray(shown.clip(0) + self._random.poisson(unshown))

    def iou(self, among: list[tuple[OutlineKind, str]]) -> np.ndarray:
        """Return the mean IoU of the masks of those kinds and authors, under each draw."""
        evidence = self.evidence
        short = sum(evidence.shortfalls[key] * self._outlines.of(outlines.cell(*key)) for key in among)
        return np.asarray(np.clip(1 - short / sum(evidence.masks[key] for key in among), 0, 1))

    def ratio(self, kind: OutlineKind, author: str) -> np.ndarray:
        return self._outlines.of(outlines.cell(kind, author))
