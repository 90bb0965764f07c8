"""What a project's lead has decided about its people. It outlasts `disconnect`, since exports need it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from suffice.schemas import Schema, stored
from suffice.store import Store


@stored("reviewers", "rechecked", "left_out", "tasks")
@dataclass(frozen=True)
class Roster:
    """People by their ids on the server."""

    reviewers: tuple[str, ...] = ()  # whose reviews alone count. If there are none, anyone's do
    rechecked: tuple[str, ...] = ()  # whose answers all get a review
    left_out: tuple[str, ...] = ()  # whose work counts for nothing, although the server keeps it
    tasks: tuple[str, ...] = ()  # the ids of single tasks that get a review

    def with_reviews(self, tasks: Iterable[str], people: Iterable[str]) -> "Roster":
        return replace(
            self, tasks=tuple(sorted({*self.tasks, *tasks})), rechecked=tuple(sorted({*self.rechecked, *people}))
        )

    def without_reviews(self, tasks: Iterable[str], people: Iterable[str]) -> "Roster":
        kept_tasks, kept_people = set(self.tasks) - set(tasks), set(self.rechecked) - set(people)
        return replace(self, tasks=tuple(sorted(kept_tasks)), rechecked=tuple(sorted(kept_people)))

    @classmethod
    def load(cls, store: Store, project: str) -> "Roster":
        return store.record(project, "roster", SCHEMA)

    def save(self, store: Store, project: str) -> None:
        store.save_document(project, "roster", SCHEMA.dump(self))


SCHEMA = Schema(Roster, "A project's roster")
