"""What a project's scheduler has learned so far, apart from the proposer itself, which is a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from suffice.domain.proposals import Source
from suffice.schemas import Schema, stored
from suffice.store import Store

Stamps = Mapping[str, str]  # by task id: a text that changes with the task's answers

FEWEST_CHANGES = 3  # answers that are new, edited or deleted, before a model is trained or scored again
SHARE_CHANGED = 0.2  # of those that it went by, likewise
MOST_CHANGES = 200  # which are enough however large the project


@stored("went_by", "scorecards", "outcome", "has_proposer", "informative", "problems")
@dataclass(frozen=True)
class Learning:
    """The answers that each source of proposals was last trained or scored on, and what came of that."""

    went_by: Mapping[Source, Stamps] = field(default_factory=dict)
    scorecards: Mapping[Source, dict[str, Any]] = field(default_factory=dict)  # of the team's own models, as JSON
    outcome: str = ""  # of the last training, in a sentence
    has_proposer: bool = False  # so that one whose file is lost or damaged is learned again at once
    informative: Sequence[str] = ()  # the ids of the tasks that would teach most, in order
    problems: Mapping[str, str] = field(default_factory=dict)  # why a chore last failed, by its name

    @classmethod
    def load(cls, store: Store, project: str) -> "Learning":
        return store.record(project, "learning", SCHEMA)

    def save(self, store: Store, project: str) -> None:
        store.save_document(project, "learning", SCHEMA.dump(self))

    def is_outdated(self, source: Source, stamps: Stamps) -> bool:
        """Tell whether enough answers have changed since that source was trained or scored."""
        earlier = self.went_by.get(source, {})
        changes = sum(earlier.get(task) != stamps.get(task) for task in {*earlier, *stamps})
        return changes >= min(MOST_CHANGES, max(FEWEST_CHANGES, SHARE_CHANGED * len(earlier)))


SCHEMA = Schema(Learning, "What a project's scheduler has learned")
