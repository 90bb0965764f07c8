"""A follow-up's link to its task. Label Studio serves nobody a task twice, so a mask goes back in a new one."""

from dataclasses import dataclass

from suffice.domain.final_answers import ObjectState
from suffice.domain.reviews import Review
from suffice.domain.tasks import Doubt, FollowUp
from suffice.errors import DamagedRecord
from suffice.schemas import Schema, stored
from suffice_label_studio import Json
from suffice_label_studio.labeling.config import PREFIX

KEY = f"{PREFIX}follow_up"  # in the task's `meta`


@stored("task", "annotation", "doubts", "given", "author", "review")
@dataclass(frozen=True)
class Link:
    """What a follow-up task keeps in its `meta`: which annotation it corrects, and what it opened with."""

    task: int
    annotation: str
    doubts: tuple[Doubt, ...]
    given: dict[str, ObjectState | None]  # the regions that it opened with, by id
    author: str = ""  # of the annotation
    review: Review | None = None

    @classmethod
    def of(cls, task: Json) -> "Link | None":
        """Return a task's link, or None if it is no follow-up."""
        meta = task.get("meta")
        if not (isinstance(meta, dict) and KEY in meta):
            return None
        try:
            return SCHEMA.load(meta[KEY])
        except DamagedRecord:
            return None

    def as_meta(self) -> Json:
        return {KEY: SCHEMA.dump(self, exclude=None if self.review else {"review"})}

    @property
    def follow_up(self) -> FollowUp:
        return FollowUp(self.annotation, self.doubts, review=self.review)

    @property
    def doubtful(self) -> set[str]:
        """Return the ids of the masks that are to be drawn again."""
        return {doubt.region for doubt in self.doubts}


def _with_unknown_states(link: Json) -> Json:
    """Upgrade a link of version 1, which listed only the ids of the given regions."""
    return link | {"given": dict.fromkeys(link["given"])}


SCHEMA = Schema(Link, "A follow-up's link", [_with_unknown_states])
