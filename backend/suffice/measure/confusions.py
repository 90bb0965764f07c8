"""Which class each person gives to the objects of each true class, as in Dawid and Skene's model.

This weighs the looks that differ on a class. It can tell that someone never says "cup", where the others do. The model
that screens the answers has its confusions too, so a suspicion counts for little if it raises the same of anyone.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from suffice.measure.claims import Place

MODEL = "\0"  # in place of a person
HEAD_START = 4  # the objects of each class that everyone is imagined to have named
WRONG, WRONG_BY_MODEL = 0.02, 0.08  # the share of those to which they gave any one other class
HABITUAL = 0.4  # the share of a class's objects, from which someone is likely to misname the next one too


@dataclass(frozen=True)
class Confusions:
    """Expected numbers of objects: by their true class, by that and the person, and by those and the class given."""

    objects: dict[tuple[str, ...], float] = field(default_factory=lambda: defaultdict(float))

    def add(self, place: Place, chances: Mapping[str | None, float], count: float) -> None:
        for truth, chance in chances.items():
            for person, label in _named(place) if truth else ():
                for key in (str(truth),), (str(truth), person), (str(truth), person, label):
                    self.objects[key] += count * chance

    def likelihood(self, place: Place, truth: str) -> float:
        """Return how well an object of that class explains the classes that the place has been given."""
        named = _named(place) if place.suspected else place.named  # a silent model may not have seen the object
        commonest = max(self._count(label) for _, label in named)
        shares = (self._share(truth, person, label) for person, label in named)
        return (self._count(truth) + HEAD_START) / (commonest + HEAD_START) * math.prod(shares)

    @property
    def confusers(self) -> set[str]:
        """Return those who seem to confuse two classes by habit. That is too little to warn of them."""
        wrong = (key for key in self.objects if len(key) == 3 and key[0] != key[2] and key[1] != MODEL)
        return {key[1] for key in wrong if self._share(*key) >= HABITUAL}

    def _share(self, truth: str, person: str, label: str) -> float:
        usual = 1 if label == truth else WRONG_BY_MODEL if person == MODEL else WRONG
        return (self._count(truth, person, label) + HEAD_START * usual) / (self._count(truth, person) + HEAD_START)

    def _count(self, *key: str) -> float:
        return self.objects.get(key, 0)


def _named(place: Place) -> list[tuple[str, str]]:
    """Return the classes that people and the model have given. A model that raises no suspicion agrees."""
    first = next((claim.label for claim in place.claims if claim.role == "answer"), None)
    label = place.is_screened and (place.suspected or first)
    return [*place.named, (MODEL, label)] if label and place.named else place.named
