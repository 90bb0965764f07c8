"""What the store remembers of a project's waves. It outlasts `disconnect`, since exports need it."""

from dataclasses import dataclass, field

from pydantic import TypeAdapter

from suffice.projects import FollowUp
from suffice_cvat.remote import Remote


@dataclass(frozen=True)
class Link:
    follow_up: FollowUp
    given: tuple[str, ...]  # the regions that it opened with


@dataclass
class Records:
    last_wave: int = 0
    links: dict[str, Link] = field(default_factory=dict)  # by the id of a follow-up's sheet

    @classmethod
    def load(cls, remote: Remote) -> "Records":
        return _STORED.validate_python(remote.store.document(f"{remote.key}/waves", "queue"))

    def claim(self, wave: int, remote: Remote) -> None:
        if wave > self.last_wave:
            self.last_wave = wave
            self.save(remote)

    def save(self, remote: Remote) -> None:
        remote.store.save_document(f"{remote.key}/waves", "queue", _STORED.dump_python(self, mode="json"))


_STORED = TypeAdapter(Records)
