"""All of a project's looks, counted. Like places are counted together, so its size hardly grows with the project."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from suffice.consensus.sightings import UNNAMED, OutlineKind
from suffice.measure.claims import Place, Search, TaskClaims
from suffice.measure.mistakes import Mistakes
from suffice.measure.outlines import Comparison, Outlines, comparisons
from suffice.measure.trust import Trust

CLUSTERING = 0.02  # how far the mistakes on one image go together, by which a crowded one tells less for each object


def _weights() -> defaultdict:  # type: ignore[type-arg]
    return defaultdict(float)


@dataclass
class Evidence:
    """Add every task, and then ask for `trust`."""

    places: Counter[Place] = field(default_factory=Counter)
    searches: dict[Search, float] = field(default_factory=_weights)  # with their occasions
    checked_places: dict[Place, float] = field(default_factory=_weights)  # weighted
    checked_searches: dict[Search, float] = field(default_factory=_weights)
    compared: list[Comparison] = field(default_factory=list)
    # The summed shortfall that is expected of the masks that count, and their number, by how they were made.
    shortfalls: dict[tuple[OutlineKind, str], float] = field(default_factory=_weights)
    masks: Counter[tuple[OutlineKind, str]] = field(default_factory=Counter)
    tasks: Counter[str] = field(default_factory=Counter)  # all, and those that were checked in each way
    answers: Counter[str] = field(default_factory=Counter)  # by person
    checked_answers: Counter[str] = field(default_factory=Counter)
    disputed: Counter[tuple[str, str]] = field(default_factory=Counter)  # images, by a person and the class they gave

    @classmethod
    def of(cls, tasks: Iterable[TaskClaims]) -> "Evidence":
        evidence = cls()
        for task in tasks:
            evidence.add(task)
        return evidence

    def add(self, task: TaskClaims) -> None:
        if not (roles := [look.role for look in task.findings.looks]):
            return
        self.tasks["all"] += 1
        self.places.update(place for place, *_ in task.places)
        for search, occasions in task.searches:
            self.searches[search] += occasions
            self.answers[search.person] += 1
        for site in task.findings.sites:
            self.compared += comparisons(site)
            for outline in site.outlines[:1]:
                self.masks[outline.kind, outline.author] += 1
                self.shortfalls[outline.kind, outline.author] += 1 - outline.iou
        if not task.is_checked:
            return
        self.tasks["gold" if "truth" in roles else "blind" if roles.count("answer") > 1 else "reviewed"] += 1
        weight = 1 / (1 + CLUSTERING * len(task.findings.sites))
        for place, *_ in task.places:
            self.checked_places[place] += weight
        self.disputed.update({given for place, *_ in task.places if place.is_split for given in place.named})
        for search, occasions in task.searches:
            self.checked_searches[search] += weight * occasions
            self.checked_answers[search.person] += 1

    @property
    def has_classes(self) -> bool:
        """Tell whether people have used more than one class."""
        return len({claim.label for place in self.places for claim in place.claims} - {None, UNNAMED}) > 1

    @cached_property
    def trust(self) -> Trust:
        mistakes = Mistakes.fit(self.checked_places, self.checked_searches, self.places, self.has_classes)
        return Trust(mistakes, Outlines.fit(self.compared))
