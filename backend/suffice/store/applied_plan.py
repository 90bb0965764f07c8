"""The plan last written into a project, with what the admin stated for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from suffice.domain.budget import Budget
from suffice.domain.tasks import FollowUp, Task
from suffice.schemas import Schema, stored
from suffice.store import Store
from suffice.tools import PinnedTool, Tool

StatedCells = Mapping[str, float | str]  # one task's overrides, by their columns


@stored("task", "tool", "annotators", "follow_up", "may_grow", "had_offer")
@dataclass(frozen=True)
class Work:
    """A task's place in the queue: for answers up to `annotators`, or else for its `follow_up`."""

    task: str
    tool: Tool
    annotators: int
    follow_up: FollowUp | None = None
    may_grow: bool = False  # as in an `Assignment`
    had_offer: bool = False  # whether checking proposals was among the choices for its tool

    def outstanding(self, task: Task) -> int:
        """Count the answers that it still waits for."""
        if self.follow_up:
            return 0 if any(sent.is_done for sent in task.follow_ups if sent == self.follow_up) else 1
        return max(0, self.annotators - task.answered)


@stored("queue", "pilot", "budget", "basis", "overrides", "pinned_tool")
@dataclass(frozen=True)
class AppliedPlan:
    """What the last round asked of the server. Its pilot, overrides and pinned tool hold for later rounds too."""

    queue: Sequence[Work] = ()  # first served first
    pilot: Sequence[str] = ()  # task ids, in its order
    budget: Budget | None = None
    basis: str = ""  # a digest of all that a scheduler's round went by
    overrides: Mapping[str, StatedCells] = field(default_factory=dict)  # by task id
    pinned_tool: PinnedTool = None  # for every task that is not pinned to another

    @classmethod
    def load(cls, store: Store, project: str) -> "AppliedPlan":
        return store.record(project, "plan", SCHEMA)

    def save(self, store: Store, project: str) -> None:
        store.save_document(project, "plan", SCHEMA.dump(self, exclude_defaults=True))


SCHEMA = Schema(AppliedPlan, "A project's queue")
