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
    """What a follow-up asked for, and what it opened with."""

    follow_up: FollowUp
    given: dict[str, ObjectState | None]  # the regions that it opened with, by key
    author: str = ""  # of the answer that it corrects


@stored("last_wave", "settings_in_notes", follow_ups="links")
@dataclass
class WaveRecords:
    """Says which waves this store has made, and what their follow-ups are for."""

    last_wave: int = 0
    follow_ups: dict[str, FollowUpRecord] = field(default_factory=dict)  # by the id of the job frame that shows each
    settings_in_notes: str = ""  # those for which the advice was last worded; empty if unknown

    @classmethod
    def load(cls, api: ProjectApi) -> "WaveRecords":
        return api.store.record(f"{api.key}/waves", "queue", SCHEMA)

    def claim(self, wave: int, api: ProjectApi) -> None:
        """Record that the waves up to that number are this store's."""
        if wave > self.last_wave:
            self.last_wave = wave
            self.save(api)

    def save(self, api: ProjectApi) -> None:
        api.store.save_document(f"{api.key}/waves", "queue", SCHEMA.dump(self))


def _with_unknown_states(records: Json) -> Json:
    """Upgrade version 1, which listed only the ids of the given regions."""
    links = records.get("links", {})
    return records | {"links": {key: link | {"given": dict.fromkeys(link["given"])} for key, link in links.items()}}


SCHEMA = Schema(WaveRecords, "The record of a project's waves", [_with_unknown_states])
