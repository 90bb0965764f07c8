"""How good the masks are, from their IoU with outlines that were drawn exactly. A shortfall is one less an IoU."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from suffice.consensus.sightings import Outline, OutlineKind, Site
from suffice.measure.odds import Cell, Counts, Factor, Odds

SCALE = 20  # mistakes, which a shortfall of 1 counts as. That gives one mask the scatter that real ones have
ROUNDS = 4


class Comparison(NamedTuple):
    """A mask beside an exact outline of its object."""

    outline: Outline
    exact: Outline
    iou: float
    weight: float


def comparisons(site: Site) -> Iterator[Comparison]:
    """Yield a site's comparisons. An engine's masks of one object are much alike, so they share one weight."""

    def sharing(place: int) -> int | None:
        return place if site.outlines[place].kind == "hand" else None

    scored = [pair for pair in site.ious if site.outlines[pair[0]].kind != "truth"]
    sharers = Counter(sharing(one) for one, *_ in scored)
    for one, other, iou in scored:
        yield Comparison(site.outlines[one], site.outlines[other], iou, 1 / sharers[sharing(one)])


def cell(kind: OutlineKind, author: str | None = None) -> Cell:
    """Return the cell whose odds are the true shortfall of such masks, over the one that was expected."""
    if kind == "hand":
        team, person = [Factor(("hand",), 2)], Factor(("hand", author or ""), 1.5)
    else:
        team, person = [Factor(("engine",), 6), Factor((kind,), 16)], Factor(("engine", author or ""), 30)
    return Cell(float(kind != "truth"), (*team, *[person] * (author is not None)))


@dataclass(frozen=True)
class Outlines:
    """The project's correction of the engine's confidence, and how good each person's own outlines are."""

    odds: Odds = field(default_factory=Odds)
    counts: Counts = field(default_factory=dict)  # to which the odds were fitted

    @classmethod
    def fit(cls, compared: Iterable[Comparison]) -> "Outlines":
        """Share each difference between its two outlines, whose errors add up like the sides of a right angle."""
        found, compared = cls(), list(compared)
        for _ in range(ROUNDS if compared else 0):
            counts: dict[Cell, np.ndarray] = defaultdict(lambda: np.zeros(2))
            for outline, exact, iou, weight in compared:
                own, others = max(1e-3, 1 - found.iou(outline)), 1 - found.iou(exact)
                shortfall = (1 - iou) * own / math.hypot(own, others)
                counts[cell(outline.kind, outline.author)] += SCALE * weight * np.array([shortfall, 1 - outline.iou])
            found = cls(Odds.fit(counts), dict(counts))
        return found

    @property
    def knows_hands(self) -> bool:
        """Tell whether any outline by hand has been held against another."""
        return cell("hand").factors[0] in self.odds.factors

    def ratio(self, kind: OutlineKind, author: str | None = None) -> float:
        """Return by how much such masks fall shorter than expected. Without an `author`, it is the team's figure."""
        return self.odds.point(cell(kind, author))

    def iou(self, outline: Outline) -> float:
        return max(0, 1 - (1 - outline.iou) * self.ratio(outline.kind, outline.author))
