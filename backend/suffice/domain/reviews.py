"""A review: someone goes over another person's whole answer, with the suspicions marked."""

from collections.abc import Collection
from dataclasses import dataclass

from suffice.domain.proposals import Proposal, Proposals
from suffice.schemas import stored


@stored("region", "label", "is_models")
@dataclass(frozen=True)
class Suspicion:
    """An object of the answer that may have another class."""

    region: str
    label: str  # that it may have
    is_models: bool = False  # otherwise another answer or its author's record suggests it


@stored("objects", "size", "suspicions", "missing", "unmarked", "was_screened", "barred", "reviewers")
@dataclass(frozen=True)
class Review:
    """What a review opens with besides the answer, and whose review counts."""

    objects: int  # in the answer
    size: tuple[int, int] = 0, 0  # the image's height and width, if anything is `missing`
    suspicions: tuple[Suspicion, ...] = ()
    missing: tuple[Proposal, ...] = ()  # what a model sees and the answer lacks
    unmarked: float = 0  # the further objects that the reviewer is expected to find and draw
    was_screened: bool = False  # whether a model has looked at the image
    barred: tuple[str, ...] = ()  # the ids of the people who may not do it
    reviewers: tuple[str, ...] = ()  # of those who may. If there are none, anyone else may

    def admits(self, person: str) -> bool:
        """Tell whether a review by that person counts.

        >>> [Review(3, barred=("1",), reviewers=("1", "2")).admits(person) for person in "123"]
        [False, True, False]
        """
        return person not in self.barred and (person in self.reviewers or not self.reviewers)

    def free(self, team: int, visitors: Collection[str]) -> int:
        """Count the people who could still do it, in a team of that size, after those have had their turn."""
        taken = {*self.barred, *visitors}
        return len(set(self.reviewers) - taken) if self.reviewers else team - len(taken)

    @property
    def summary(self) -> str:
        marks = {"objects that may be missing": len(self.missing), "doubtful classes": len(self.suspicions)}
        return "; ".join(["A review", *(f"{what}: {count}" for what, count in marks.items() if count)])

    @property
    def proposals(self) -> Proposals:
        """Return the objects that may be missing, in the form in which a server is given proposals."""
        return Proposals("learned", "review", self.size, self.missing, len(self.missing), 0)
