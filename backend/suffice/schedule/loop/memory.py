"""What a scheduler must remember, because the project cannot tell it."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from suffice.projects import Task
from suffice.schedule.loop.corrections import Mask
from suffice.schemas import Schema, stored
from suffice.store import Store


@stored("paid", "audits", "sent", "worked_at")
@dataclass
class Memory:
    paid: dict[str, float] = field(default_factory=dict)  # seconds, by the id of an answer; deleted ones too
    audits: dict[str, float] = field(default_factory=dict)  # by task, the seconds expected
    sent: dict[str, list[list[str]]] = field(default_factory=dict)  # each follow-up's masks, by its id
    worked_at: float = field(default_factory=time.time)  # when an answer last arrived or changed

    @classmethod
    def load(cls, store: Store, project: str) -> "Memory":
        return store.record(project, "schedule", SCHEMA)

    def save(self, store: Store, project: str) -> None:
        store.save_document(project, "schedule", SCHEMA.dump(self))

    def pay(self, charges: Mapping[str, float]) -> None:
        if any(self.paid.get(answer) != seconds for answer, seconds in charges.items()):
            self.paid, self.worked_at = self.paid | dict(charges), time.time()

    def note_follow_ups(self, tasks: Sequence[Task]) -> None:
        for each in (each for task in tasks for each in task.follow_ups):
            self.sent[each.id] = [[each.corrects, doubt.region] for doubt in each.doubts]

    def declined(self, tasks: Sequence[Task]) -> set[Mask]:
        """Someone who deletes a follow-up does not want it back."""
        there = {each.id for task in tasks for each in task.follow_ups}
        return {(answer, region) for key, masks in self.sent.items() if key not in there for answer, region in masks}


SCHEMA = Schema(Memory, "A scheduler's memory")
