"""What the store remembers of a project's waves. It outlasts `disconnect`, since exports need it."""

from dataclasses import dataclass, field

from suffice.domain.final_answers import ObjectState
from suffice.domain.tasks import FollowUp
from suffice.schemas import Schema, stored
from suffice_cvat import Json
from suffice_cvat.api.project import ProjectApi


@stored("follow_up", "given", "author")
@dataclass(frozen=True)
class FollowUpRecord:
    follow_up: FollowUp
    given: dict[str, ObjectState | None]  # the regions that it opened with
    author: str = ""  # of the answer that it corrects


@stored("last_wave", "links")
@dataclass
class WaveRecords:
    last_wave: int = 0
    links: dict[str, FollowUpRecord] = field(default_factory=dict)  # by the id of a follow-up's sheet

    @classmethod
    def load(cls, remote: ProjectApi) -> "WaveRecords":
        return remote.store.record(f"{remote.key}/waves", "queue", SCHEMA)

    def claim(self, wave: int, remote: ProjectApi) -> None:
        if wave > self.last_wave:
            self.last_wave = wave
            self.save(remote)

    def save(self, remote: ProjectApi) -> None:
        remote.store.save_document(f"{remote.key}/waves", "queue", SCHEMA.dump(self))


def _with_unknown_states(records: Json) -> Json:
    """Version 1 listed only the ids of the given regions."""
    links = records.get("links", {})
    return records | {"links": {key: link | {"given": dict.fromkeys(link["given"])} for key, link in links.items()}}


SCHEMA = Schema(WaveRecords, "The record of a project's waves", [_with_unknown_states])
