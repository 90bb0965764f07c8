"""What a project's lead has decided about its people. It outlasts `disconnect`, since exports need it."""

from dataclasses import dataclass

from suffice.schemas import Schema, stored
from suffice.store import Store


@stored("reviewers", "rechecked", "left_out")
@dataclass(frozen=True)
class Roster:
    """People by their ids on the server."""

    reviewers: tuple[str, ...] = ()  # whose reviews alone count. If there are none, anyone's do
    rechecked: tuple[str, ...] = ()  # whose answers all get a review
    left_out: tuple[str, ...] = ()  # whose work counts for nothing, although the server keeps it

    @classmethod
    def load(cls, store: Store, project: str) -> "Roster":
        return store.record(project, "roster", SCHEMA)

    def save(self, store: Store, project: str) -> None:
        store.save_document(project, "roster", SCHEMA.dump(self))


SCHEMA = Schema(Roster, "A project's roster")
