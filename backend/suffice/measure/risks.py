"""The mistakes to expect in one task as it stands, and what a reviewer should be pointed to."""

from dataclasses import dataclass, replace

from suffice.consensus.sightings import UNNAMED
from suffice.domain.proposals import Proposal
from suffice.domain.reviews import Suspicion
from suffice.measure.claims import TaskClaims
from suffice.measure.mistakes import MARKED, OTHER, fault_of
from suffice.measure.people import Shown
from suffice.measure.trust import Trust

WORTH_MARKING = 0.12  # the chance of a mistake, from which a review marks it


@dataclass(frozen=True)
class Risks:
    """Expected numbers of mistakes, and the marks for a review of the task's first answer."""

    marked: float = 0  # at the places that are marked
    unmarked: float = 0  # in the other objects that are there
    unseen: float = 0  # objects that nobody has seen
    suspicions: tuple[Suspicion, ...] = ()
    missing: tuple[Proposal, ...] = ()

    @classmethod
    def of(cls, task: TaskClaims, trust: Trust, shown: dict[str, Shown]) -> "Risks":
        """`shown` has each person's known mistakes, which suggest the class that they may have meant."""
        if task.first is None or task.findings.has_truth:
            return cls()
        looks = task.findings.looks
        last = max(number for number, look in enumerate(looks) if look.answer == looks[task.first].answer)
        marked = unmarked = 0.0
        suspicions, missing = [], []
        for place, site, found in task.places:
            label, seen = trust.outcome(place), site.sightings[last]
            wrong = {truth: chance for truth, chance in trust.mistakes.chances(place).items() if fault_of(label, truth)}
            risk, rival = sum(wrong.values()), max(wrong, key=wrong.__getitem__, default=None)
            if seen and label and seen.label != label:  # the vote has gone against this answer
                rival = label
            if rival == OTHER:
                known = shown.get(place.claims[task.first].person, Shown()).most_common()
                rival = next((true for (true, given), _ in known if true and given == label), None)
            if risk >= WORTH_MARKING and found:
                missing.append(replace(found, chance=round(risk, 2)))
            elif risk >= WORTH_MARKING and seen and rival not in (None, UNNAMED):
                suspicions.append(Suspicion(seen.region, str(rival), rival == place.suspected))
            else:
                unmarked += risk
                continue
            marked += risk
        unseen = sum(
            occasions * trust.mistakes.unseen(search) for search, occasions in task.searches if search.is_first
        )
        return cls(marked, unmarked, unseen, tuple(suspicions), tuple(missing))

    @property
    def total(self) -> float:
        return self.marked + self.unmarked + self.unseen

    def mended(self, noticed: float) -> float:
        """Return the mistakes that a review removes, if its reviewer notices that share of the unmarked ones."""
        return MARKED * self.marked + noticed * (self.unmarked + self.unseen)
