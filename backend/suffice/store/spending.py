"""What has been paid for in a project. The server cannot tell that once work has been deleted."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from suffice.schemas import Schema, stored
from suffice.store import Store

MARK_EVERY, MARKS_KEPT = 600, 7 * 86400  # seconds


@stored("paid", "audits", "worked_at", "marks")
@dataclass
class Spending:
    """The answers that rounds have seen, and the random second opinions that they have chosen."""

    paid: dict[str, float] = field(default_factory=dict)  # seconds, by the id of an answer; deleted ones too
    audits: dict[str, float] = field(default_factory=dict)  # by task, the seconds expected
    worked_at: float = field(default_factory=time.time)  # when an answer last arrived or changed
    marks: list[tuple[float, float]] = field(default_factory=list)  # moments, and what had been spent by each

    @classmethod
    def load(cls, store: Store, project: str) -> "Spending":
        return store.record(project, "schedule", SCHEMA)

    def save(self, store: Store, project: str) -> None:
        store.save_document(project, "schedule", SCHEMA.dump(self))

    def pay(self, charges: Mapping[str, float]) -> None:
        """Note what each of those answers has taken, in place of what it had taken before an edit."""
        if any(self.paid.get(answer) != seconds for answer, seconds in charges.items()):
            self.paid, self.worked_at = self.paid | dict(charges), time.time()

    def mark(self, spent: float) -> None:
        """Note now and then what has been spent, so that the last week's pace is known."""
        now = time.time()
        if not self.marks or now - self.marks[-1][0] >= MARK_EVERY:
            self.marks = [
                *(mark for mark in self.marks if now - mark[0] < MARKS_KEPT),
                (round(now, 3), round(spent, 3)),
            ]


SCHEMA = Schema(Spending, "A scheduler's memory")
