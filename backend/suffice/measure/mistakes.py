"""How often each person misses an object, gives it the wrong class, or marks one that is not there.

Where looks disagree, each is as likely to be wrong as its author's odds say. Those shares are counted, the odds are
fitted again, and so on. Only people's looks show a mistake. A model's suspicion puts a place into a group with
odds of its own, so that checking the suspicious places first does not darken the picture of the rest.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from suffice.consensus.sightings import UNNAMED, Role
from suffice.domain.proposals import WAVED_THROUGH
from suffice.measure.claims import Claim, Place, Search
from suffice.measure.confusions import Confusions, Usage
from suffice.measure.odds import Cell, Counts, Factor, Odds

Fault = Literal["missed", "misnamed", "spurious"]
Chances = dict[str | None, float]  # that a place holds an object of each class, or with None that it holds none

OTHER = "\0"  # a class that nobody has suggested for a place
# The usual odds. Those of an unmarked miss are for each object that was drawn, and the others for one place.
USUAL: dict[tuple[Fault, str], float] = {
    ("missed", "unscreened"): 0.07,
    ("missed", "screened"): 0.05,
    ("missed", "suspected"): 0.4,
    ("misnamed", "plain"): 0.02,
    ("misnamed", "suspected"): 0.25,
    ("misnamed", "overruled"): 0.1,  # the author changed a proposal's class
    ("spurious", "drawn"): 0.005,
    ("spurious", "proposed"): 0.02,
}
FIRMNESS_OF_TEAM, FIRMNESS_OF_CLASS = 1, 0.15  # most people confuse no class, and a few confuse one badly
FIRMNESS_OF_PERSON: dict[Fault, float] = {"missed": 1, "misnamed": 3, "spurious": 1}
# A reviewer notices this share of the unmarked mistakes that a blind answer would, until blind answers show otherwise.
ATTENTION = Cell(0.7, (Factor(("attention",), 12),))
MARKED = 0.9  # the share of the marked mistakes that a reviewer mends
DELIBERATE = 0.1  # by which a change in a follow-up is less often wrong than a first answer
RENAMED = 0.3  # the same for a new class, unless the reviewer confuses classes
REMOVED = 0.001  # the odds that a follow-up removes a true object
CONFIRMED = 0.85  # the chance from which a mistake counts as shown
ROUNDS = 6


def cell(fault: Fault, group: str, person: str, label: str = "") -> Cell:
    """Return the cell of one person's mistakes of one kind. `label` is the class that they gave."""
    factors = [Factor((fault, group), FIRMNESS_OF_TEAM), personal(fault, person)]
    if fault == "misnamed":
        factors += [
            Factor((fault, "as", label), FIRMNESS_OF_TEAM),
            Factor((fault, "by", person, label), FIRMNESS_OF_CLASS),
        ]
    return Cell(USUAL[fault, group], tuple(factors))


def personal(fault: Fault, person: str) -> Factor:
    return Factor((fault, "by", person), FIRMNESS_OF_PERSON[fault])


def fault_of(label: str | None, truth: str | None) -> Fault | None:
    """Return the mistake in saying `label` of a place that holds `truth`, if it is one."""
    if label == truth or (None not in (label, truth) and UNNAMED in (label, truth)):
        return None
    return "missed" if label is None else "spurious" if truth is None else "misnamed"


def cell_of(place: Place, number: int, truth: str | None) -> Cell:
    """Return the cell of the mistake that one of a place's claims is, if the place holds `truth`."""
    claim = place.claims[number]
    is_first = number == next((first for first, each in enumerate(place.claims) if each.role == "answer"), None)
    is_suspected = is_first and place.suspected is not None
    if claim.label is None:
        group = "suspected" if is_suspected else "screened" if is_first and place.is_screened else "unscreened"
        return cell("missed", group, claim.person)
    if truth is None:
        return cell("spurious", "proposed" if claim.is_proposal else "drawn", claim.person)
    if is_suspected and truth == place.suspected:
        return cell("misnamed", "overruled" if place.began_with_proposals else "suspected", claim.person, claim.label)
    return cell("misnamed", "plain", claim.person, claim.label)


def cell_of_search(search: Search) -> Cell:
    return cell("missed", "screened" if search.is_screened else "unscreened", search.person)


@dataclass(frozen=True)
class Mistakes:
    """The odds of every kind of mistake, and what follows from them for one place or one search."""

    odds: Odds = field(default_factory=Odds)
    has_classes: bool = True  # whether there are several to confuse
    counts: Counts = field(default_factory=dict)  # to which the odds were fitted
    confusions: Confusions = field(default_factory=Confusions)
    _known: dict[Place, Chances] = field(default_factory=dict, init=False)

    @classmethod
    def fit(
        cls,
        places: Mapping[Place, float],
        searches: Mapping[Search, float],
        everywhere: Mapping[Place, int],
        has_classes: bool,
    ) -> "Mistakes":
        """Fit the odds to the checked tasks' weighted places and searches, and the confusions to all places."""
        usage = Usage.of(everywhere)
        found = cls(has_classes=has_classes, confusions=Confusions(usage))
        for _ in range(ROUNDS):
            counts: dict[Cell, np.ndarray] = defaultdict(lambda: np.zeros(2))
            confusions = Confusions(usage)
            for place, count in everywhere.items():
                confusions.add(place, found.chances(place) | {OTHER: 0}, count)
            for place, weight in places.items():
                for key, wrong, right in found._evidence(place):
                    counts[key] += weight * wrong, weight * right
            for search, occasions in searches.items():
                if (seen := found._seen(search.witnesses)) is not None:
                    counts[_as_seen(cell_of_search(search), search.witnesses)][1] += occasions * seen
            for truth, person, label in found._habits(places):
                counts[cell("misnamed", "plain", person, label)] += usage.misnamed(person, truth, label)
            found = cls(Odds.fit(counts), has_classes, dict(counts), confusions)
        return found

    @property
    def attention(self) -> float:
        return min(MARKED, self.odds.point(ATTENTION))

    def finds(self, person: str) -> float:
        """Return the share of the objects that the person finds on an image which opens empty."""
        return 1 / (1 + self.odds.point(cell("missed", "unscreened", person)))

    def unseen(self, search: Search) -> float:
        """Return the objects that a search and all of its witnesses have missed, for each of its occasions."""
        notices = {"truth": 1.0, "answer": 1.0, "review": self.attention, "correction": 0.0}
        passed = (1 - notices[role] * (role == "truth" or self.finds(person)) for person, role in search.witnesses)
        return self.odds.point(cell_of_search(search)) * math.prod(passed)

    def chances(self, place: Place) -> Chances:
        """Return what the place is likely to hold."""
        if place not in self._known:
            labels = dict.fromkeys([*(claim.label for claim in place.claims), place.suspected, None])
            if labels.keys() - {None, UNNAMED}:
                labels = {label: None for label in [*labels, *[OTHER] * self.has_classes] if label != UNNAMED}
            weights = {truth: self._plausibility(place, truth) for truth in labels}
            total = sum(weights.values())
            self._known[place] = {truth: weight / total for truth, weight in weights.items()}
        return self._known[place]

    def _habits(self, places: Iterable[Place]) -> list[tuple[str, str, str]]:
        """Return each class that someone avoids, with that person and a class that they are shown to give instead."""
        cases = {
            (truth, person, label)
            for place in places
            if place.is_split
            for truth, chance in self.chances(place).items()
            if truth and chance >= CONFIRMED
            for person, label in place.named
        }
        return sorted(case for case in cases if self.confusions.usage.swapped(case[1], case[0], case[2]))

    def _plausibility(self, place: Place, truth: str | None) -> float:
        is_split = truth is not None and len({label for _, label in place.named}) > 1
        weight = self.confusions.likelihood(place, str(truth)) if is_split else 1.0
        for number, claim in enumerate(place.claims):
            if fault_of(claim.label, truth) is None:
                continue
            if claim.role == "truth":
                return 0
            if is_split and claim.label and place.is_own(number):  # the confusions have weighed it
                weight *= 1 if claim.role == "answer" or claim.person in self.confusions.confusers else RENAMED
            elif claim.role == "answer":
                weight *= max(self.odds.point(cell_of(place, number, truth)), self._by_habit(place, number, truth))
            elif place.is_own(number):
                weight *= self._wrong_change(place, number, truth)
            elif claim.role == "review":
                weight *= 1 - (MARKED if _is_marked(place) else self.attention)
        # An object that only the model has seen has the model's class, or near enough.
        return 0 if truth == OTHER and all(claim.label is None for claim in place.claims) else max(weight, 1e-12)

    def _by_habit(self, place: Place, number: int, truth: str | None) -> float:
        """Return the odds that the model's class is right, by how often it contradicts this author and the others."""
        label = place.claims[number].label
        if not (label and truth and truth == place.suspected and len(place.named) == 1):
            return 0
        return self.confusions.likelihood(place, truth) / self.confusions.likelihood(place, label)

    def _wrong_change(self, place: Place, number: int, truth: str | None) -> float:
        claim = place.claims[number]
        if claim.label is None:
            return REMOVED
        if claim.is_proposal and truth is None and place.claims[number - 1].label is None:
            return WAVED_THROUGH
        return DELIBERATE * self.odds.point(cell_of(place, number, truth))

    def _evidence(self, place: Place) -> Iterator[tuple[Cell, float, float]]:
        """Yield how far each answer at the place was shown to be wrong and to be right, by cell."""
        said = {claim.label for claim in place.claims}
        shown = {truth: chance for truth, chance in self.chances(place).items() if truth in said or UNNAMED in said}
        total = sum(shown.values())
        for number, claim in enumerate(place.claims):
            others = [other for at, other in enumerate(place.claims) if at != number and other.role != "correction"]
            if claim.role != "answer" or not others:
                continue
            wrong: dict[Cell, float] = defaultdict(float)
            for truth in self.chances(place):
                if fault_of(claim.label, truth) and self._is_open_to(claim, truth, others):
                    wrong[cell_of(place, number, truth)] += shown.get(truth, 0) / total
            witnesses = tuple((other.person, other.role) for other in others)
            for key, share in wrong.items():
                if key.factors[0].name[1].endswith("screened"):  # its search counts what went right
                    yield _as_seen(key, witnesses), share, 0
                else:
                    yield key if _is_marked(place) else _as_seen(key, witnesses), share, 1 - share

    @staticmethod
    def _is_open_to(claim: Claim, truth: str | None, others: list[Claim]) -> bool:
        """Tell whether the others could have shown that mistake. Someone who misses an object does not name it."""
        return fault_of(claim.label, truth) != "misnamed" or any(other.label for other in others)

    def _seen(self, witnesses: tuple[tuple[str, Role], ...]) -> float | None:
        """Return the share of the missed objects that attentive witnesses would find, or None if there are none."""
        found = [role == "truth" or self.finds(person) for person, role in witnesses if role != "correction"]
        return 1 - math.prod(1 - share for share in found) if found else None


def _is_marked(place: Place) -> bool:
    """Tell whether a reviewer is pointed to the place."""
    return place.suspected is not None or len({claim.label for claim in place.claims if claim.role == "answer"}) > 1


def _as_seen(key: Cell, witnesses: tuple[tuple[str, Role], ...]) -> Cell:
    """Return the cell of the mistakes that come to light, which are fewer if no witness was blind."""
    if any(role in ("answer", "truth") for _, role in witnesses):
        return key
    return Cell(key.usual * ATTENTION.usual, (*key.factors, *ATTENTION.factors))
