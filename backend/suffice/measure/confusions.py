"""Which class each person gives to the objects of each true class, as in Dawid and Skene's model.

This weighs the looks that differ on a class. It can tell that someone never says "cup", where the others do. The model
that screens the answers has its confusions too, so a suspicion counts for little if it raises the same of anyone.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

from suffice.measure.claims import Place

MODEL = "\0"  # in place of a person
HEAD_START = 4  # the objects of each class that everyone is imagined to have named
WRONG, WRONG_BY_MODEL = 0.02, 0.15  # the share of those to which they gave any one other class
HABITUAL = 0.4  # the share of a class's objects, from which someone is likely to misname the next one too
SCARCE = 0.5  # of the others' use of a class, below which someone seems to avoid it
INDEPENDENT = 0.3  # what an object tells of the mix of classes, since those on one image are alike


@dataclass(frozen=True)
class Usage:
    """How often each person has given each class, or left it standing in a review."""

    times: Counter[tuple[str | None, str | None]] = field(default_factory=Counter)  # None is for anyone, or any class

    @classmethod
    def of(cls, places: Mapping[Place, int]) -> "Usage":
        times = Counter[tuple[str | None, str | None]]()
        for place, count in places.items():
            for claim in (claim for claim in place.claims if claim.label and claim.role in ("answer", "review")):
                times.update(dict.fromkeys(product((claim.person, None), (claim.label, None)), count))
        return cls(times)

    def swapped(self, person: str, avoided: str, label: str) -> float:
        """Count the objects that the person seems to have given `label` in place of a class which they avoid."""
        lacking = SCARCE * self._expected(person, avoided) - self.times[person, avoided]
        return max(0, min(lacking, self.times[person, label] - self._expected(person, label)))

    def misnamed(self, person: str, avoided: str, label: str) -> tuple[float, float]:
        """Return the cases of a wrong and of a right `label` that the others' mix of the two classes is as good as."""
        own, given = self.times[person, avoided], self.times[person, label]
        others = self.times[None, avoided] - own, self.times[None, label] - given
        share = max(0, (own + given) * others[0] / sum(others) - own) / given
        cases = INDEPENDENT * min(given, sum(others))
        return cases * share, cases * (1 - share)

    def _expected(self, person: str, label: str) -> float:
        others = self.times[None, None] - self.times[person, None]
        return self.times[person, None] * (self.times[None, label] - self.times[person, label]) / max(1, others)


@dataclass(frozen=True)
class Confusions:
    """Expected numbers of objects: by their true class, by that and the person, and by those and the class given."""

    usage: Usage = field(default_factory=Usage)
    objects: dict[tuple[str, ...], float] = field(default_factory=lambda: defaultdict(float))

    def add(self, place: Place, chances: Mapping[str | None, float], count: float) -> None:
        for truth, chance in chances.items():
            for person, label in _named(place) if truth else ():
                for key in (str(truth),), (str(truth), person), (str(truth), person, label):
                    self.objects[key] += count * chance

    def likelihood(self, place: Place, truth: str) -> float:
        """Return how well an object of that class explains the classes that the place has been given.

        The model has learned from these same people, so it has no say between them.
        """
        named = place.named if len(place.named) > 1 else _named(place)
        commonest = max(self._count(label) for _, label in named)
        shares = (self._share(truth, person, label) for person, label in named)
        return (self._count(truth) + HEAD_START) / (commonest + HEAD_START) * math.prod(shares)

    @cached_property
    def confusers(self) -> set[str]:
        """Return those who seem to confuse two classes by habit. That is too little to warn of them."""
        wrong = (key for key in self.objects if len(key) == 3 and key[0] != key[2] and key[1] != MODEL)
        return {key[1] for key in wrong if self._share(*key) >= HABITUAL}

    def _share(self, truth: str, person: str, label: str) -> float:
        usual = 1 if label == truth else WRONG_BY_MODEL if person == MODEL else WRONG
        swapped = self.usage.swapped(person, truth, label)
        given = self._count(truth, person, label) + swapped + HEAD_START * usual
        return given / (self._count(truth, person) + swapped + HEAD_START)

    def _count(self, *key: str) -> float:
        return self.objects.get(key, 0)


def _named(place: Place) -> list[tuple[str, str]]:
    """Return the classes that people and the model have given. A model that raises no suspicion agrees."""
    first = next((claim.label for claim in place.claims if claim.role == "answer"), None)
    label = place.is_screened and (place.suspected or first)
    return [*place.named, (MODEL, label)] if label and place.named else place.named
