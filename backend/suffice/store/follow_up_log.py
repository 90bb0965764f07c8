"""Which masks have been sent back. A server cannot tell that once someone has deleted the follow-up."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from suffice.domain.submissions import AnnotatedTask, Submission
from suffice.domain.tasks import Task
from suffice.schemas import Schema, stored
from suffice.store import Store

Origin = tuple[str, str]  # the ids of an answer and of its region
WHOLE = "*"  # in place of a region, for a review

UNREVIEWED = "A review or its answer has been deleted, so what it changed does not count."
UNDONE = "A follow-up or its answer has been deleted, so the doubtful mask that it was to replace counts again."


@stored("sent", "answered")
@dataclass(frozen=True)
class FollowUpLog:
    """A project's record of its follow-ups and their masks. It outlasts `disconnect`, since exports need it."""

    sent: dict[str, tuple[Origin, ...]] = field(default_factory=dict)  # each follow-up's masks, by its id
    answered: frozenset[str] = frozenset()  # the ids of those that have ever been seen with an answer

    @classmethod
    def load(cls, store: Store, project: str) -> "FollowUpLog":
        return store.record(project, "follow_ups", SCHEMA)

    def save(self, store: Store, project: str) -> None:
        store.save_document(project, "follow_ups", SCHEMA.dump(self))

    def updated(self, tasks: Sequence[Task]) -> "FollowUpLog":
        """Return the log with the follow-ups of those tasks added."""
        sent = dict(self.sent)
        answered = set(self.answered)
        for task in tasks:
            for follow_up in task.follow_ups:
                regions = [WHOLE] if follow_up.review else [doubt.region for doubt in follow_up.doubts]
                sent[follow_up.id] = tuple((follow_up.corrects, region) for region in regions)
                if follow_up.is_done:
                    answered.add(follow_up.id)
        return FollowUpLog(sent, frozenset(answered))

    def without_unanswered(self) -> "FollowUpLog":
        """Return the log of only those follow-ups that have ever had an answer."""
        return FollowUpLog({key: self.sent[key] for key in self.answered}, self.answered)

    def declined(self, tasks: Sequence[Task]) -> set[Origin]:
        """Return the masks whose follow-ups are gone. Someone who deletes a follow-up does not want it back."""
        existing = {follow_up.id for task in tasks for follow_up in task.follow_ups}
        return {mask for key, masks in self.sent.items() if key not in existing for mask in masks}

    def warnings(self, task: AnnotatedTask, submissions: Sequence[Submission]) -> list[str]:
        """Return what the admin should be told about a task's final answers."""
        found = [sentence for submission in submissions for sentence in submission.warnings]
        untouched = (
            region.origin
            for submission in submissions
            for region in submission.regions
            if region.confidence is not None
        )
        reviews = (self._follow_ups_by_mask.get((submission.id, WHOLE), ()) for submission in submissions)
        if any(key in self.answered and not task.follow_ups.get(key) for keys in reviews for key in keys):
            found.append(UNREVIEWED)
        return [*found, UNDONE] if self._is_any_undone(untouched, task.follow_ups) else found

    def _is_any_undone(self, masks: Iterable[Origin], follow_ups: Mapping[str, bool]) -> bool:
        """Tell whether one of a task's masks has lost its follow-up, or that follow-up's answer."""
        for keys in filter(None, map(self._follow_ups_by_mask.get, masks)):
            is_gone = not any(key in follow_ups for key in keys)
            if is_gone or any(key in self.answered and not follow_ups.get(key) for key in keys):
                return True
        return False

    @cached_property
    def _follow_ups_by_mask(self) -> dict[Origin, list[str]]:
        """Return the ids of the follow-ups in which each mask was sent back."""
        found: dict[Origin, list[str]] = {}
        for key, masks in self.sent.items():
            for mask in masks:
                found.setdefault(mask, []).append(key)
        return found


SCHEMA = Schema(FollowUpLog, "The log of a project's follow-ups")
