"""What the planner is told of its earlier rounds."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from suffice.store.applied_plan import Work
from suffice.store.follow_up_log import Origin


@dataclass(frozen=True)
class History:
    """What earlier rounds did, as far as the project itself cannot tell."""

    queue: Sequence[Work] = ()  # as last written
    paid: Mapping[str, float] = field(default_factory=dict)  # seconds by the id of an answer, deleted ones too
    audits: Mapping[str, float] = field(default_factory=dict)  # as `Audit.chosen`
    declined: Collection[Origin] = frozenset()  # the masks whose follow-ups someone has deleted
    elsewhere: float = 0  # the seconds that are open in the project on tasks which are not being planned
