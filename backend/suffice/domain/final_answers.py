"""The one rule that says what a task's answers come to, after any edits, deletions and follow-ups.

1. A follow-up is merged into the answer that it corrects, object by object. A change made in only one of the two
   holds. Where both changed an object, or drew the same one, the later holds.
2. A correction whose answer has been deleted stands in its place.
3. Of one person's answers, the latest counts.
4. Ground truth is never superseded.
5. The work of someone who is left out does not count, and nor do the corrections of their answers.

Whenever this drops something that a person drew and did not delete, the answer that remains carries a warning.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, Protocol, TypeVar

from suffice.domain.reviews import Review
from suffice.domain.submissions import Submission
from suffice.domain.tasks import Doubt
from suffice.imaging.shapes import Box, box_iou, box_nesting
from suffice.schemas import stored

SAME_EXTENT = 0.4  # the IoU of bounding boxes from which two outlines are of one object, whatever their classes
NESTED = 0.5  # the share of the smaller bounding box from which they are, if their classes agree


@stored("outline", "label")
@dataclass(frozen=True)
class ObjectState:
    """What a person can change about an object."""

    outline: str  # a checksum
    label: str | None


class SavedObject(Protocol):
    """One object in an answer, as a plugin reads it from its server."""

    @property
    def key(self) -> str:
        """Return what identifies the object in its answer. The copy that a follow-up opens with has the same key."""

    @property
    def state(self) -> ObjectState:
        """Return its outline and class, by which an edit is recognised."""

    @property
    def places(self) -> Sequence[Box]:
        """Return the bounding boxes of its outline and of its prompt.

        Only ratios of their areas are used, so any unit will do that is the same throughout a task.
        """

    @property
    def is_hand_made(self) -> bool:
        """Tell whether it is anything but an engine's untouched mask."""


Object = TypeVar("Object", bound=SavedObject)


@dataclass(frozen=True)
class SavedAnswer(Generic[Object]):
    """One answer as a server holds it, to a task or to a follow-up."""

    id: str
    author: str  # empty if unknown, which counts as a person apart
    saved_at: float  # when a person last saved it, in seconds since 1970; 0 if unknown
    objects: Sequence[Object]
    is_ground_truth: bool = False
    warnings: tuple[str, ...] = ()
    # Its state before each correction, with that one's author and review.
    earlier: tuple[tuple["SavedAnswer[Object]", str, Review | None], ...] = ()

    def as_submission(self, read: Callable[["SavedAnswer[Object]"], Submission], size: tuple[int, int]) -> Submission:
        """Return the answer as masks, with its history. `read` makes the masks of one state."""
        earlier = [(read(state), author, review) for state, author, review in self.earlier]
        return replace(read(self), id=self.id).after(earlier, size)


@dataclass(frozen=True)
class Correction(Generic[Object]):
    """The answers to one follow-up, and what that follow-up opened with."""

    answers: Sequence[SavedAnswer[Object]]
    corrects: str  # the id of an answer
    author: str  # of that answer; empty if unknown
    doubts: Sequence[Doubt]
    given: Mapping[str, ObjectState | None]  # by key; None where the state was not recorded
    was_shown: bool = True  # otherwise the editor opened empty, so a missing object was not deleted
    review: Review | None = None

    @property
    def doubtful(self) -> set[str]:
        """Return the keys of the masks that were sent back."""
        return {doubt.region for doubt in self.doubts}

    def has_changed(self, key: str, found: Object | None) -> bool:
        """Tell whether the object with that key is known to be new, edited or deleted since the follow-up opened."""
        if found is None:
            return key in self.given  # it was deleted
        if key not in self.given:
            return True  # it is new
        if (state := self.given[key]) is not None:
            return found.state != state
        doubt = next((doubt for doubt in self.doubts if doubt.region == key), None)
        return doubt is not None and (found.is_hand_made or found.state.label != doubt.label)

    def has_only_new_class(self, key: str, found: Object) -> bool:
        """Tell whether the object is a doubtful mask that has kept its outline and has been given another class."""
        if key not in self.doubtful or key not in self.given or not self.has_changed(key, found):
            return False
        state = self.given[key]
        return not found.is_hand_made if state is None else found.state.outline == state.outline


def final_answers(
    answers: Sequence[SavedAnswer[Object]],
    corrections: Sequence[Correction[Object]] = (),
    left_out: Collection[str] = (),
) -> list[SavedAnswer[Object]]:
    """Return each person's final answer. The arguments and the result are in the order of their creation."""

    def counting(saved: Sequence[SavedAnswer[Object]]) -> list[SavedAnswer[Object]]:
        return [answer for answer in saved if answer.is_ground_truth or answer.author not in left_out]

    if left_out:
        dropped = {answer.id for answer in answers} - {answer.id for answer in counting(answers)}
        answers = counting(answers)
        corrections = [
            replace(correction, answers=counting(correction.answers))
            for correction in corrections
            if correction.corrects not in dropped and correction.author not in left_out
        ]
    by_person: dict[object, list[SavedAnswer[Object]]] = {}
    for place, answer in enumerate(corrected_answers(answers, corrections)):
        by_person.setdefault(answer.author or place, []).append(answer)
    return [latest(versions) for versions in by_person.values()]


def corrected_answers(
    answers: Sequence[SavedAnswer[Object]], corrections: Sequence[Correction[Object]]
) -> list[SavedAnswer[Object]]:
    """Return every answer with its corrections merged in, also one that its author has since replaced."""
    found = list(answers)
    for correction in corrections:
        if not correction.answers:
            continue
        work = latest(correction.answers)
        place = next((place for place, answer in enumerate(found) if answer.id == correction.corrects), None)
        if place is None:
            found.append(_merge(_stand_in(correction, work), correction, work))
        elif found[place].is_ground_truth:
            warning = f"The correction {work.id} is not used, since answer {correction.corrects} is ground truth."
            found[place] = replace(found[place], warnings=(*found[place].warnings, warning))
        else:
            found[place] = _merge(found[place], correction, work)
    return found


def latest(versions: Sequence[SavedAnswer[Object]]) -> SavedAnswer[Object]:
    """Return the one that counts among answers that replace each other. Of two saved at once, it is the newer."""
    winner = max(reversed(versions), key=lambda answer: (answer.is_ground_truth, answer.saved_at))
    reason = "is ground truth" if winner.is_ground_truth else "was saved later"
    warnings = [
        f"Answer {answer.id} is not used, since answer {winner.id} replaces it and {reason}."
        for answer in versions
        if answer is not winner and answer.objects
    ]
    return replace(winner, warnings=(*winner.warnings, *warnings))


def drawn_over(new: Object, old: Iterable[Object], any_class: Callable[[Object], bool] | None = None) -> Object | None:
    """Return the old object that the new one is another outline of, if there is one.

    A mask that is far too large or too small shares little with its correction, but one lies within the other.
    That is evidence only where their classes agree, or where `any_class` says that the old class means nothing.
    """

    def is_same(candidate: Object) -> bool:
        labels = {new.state.label, candidate.state.label} - {None}
        may_nest = len(labels) < 2 or (any_class is not None and any_class(candidate))
        return _overlap(new, candidate) >= SAME_EXTENT or (may_nest and _nesting(new, candidate) >= NESTED)

    return max(filter(is_same, old), key=lambda candidate: _overlap(new, candidate), default=None)


def _stand_in(correction: Correction[Object], work: SavedAnswer[Object]) -> SavedAnswer[Object]:
    """Rebuild a deleted answer from the copies of its objects."""
    copies = [saved for saved in work.objects if saved.key in correction.given]
    return SavedAnswer(correction.corrects, correction.author or work.author, 0, copies)


def _merge(
    answer: SavedAnswer[Object], correction: Correction[Object], work: SavedAnswer[Object]
) -> SavedAnswer[Object]:
    """Return the answer with the correction's `work` merged in."""
    merge = _Merge(answer, correction, work)
    merge.settle_shared_objects()
    merge.settle_redrawn_objects()
    return replace(
        answer,
        objects=list(merge.kept.values()),
        saved_at=max(answer.saved_at, work.saved_at),
        is_ground_truth=work.is_ground_truth,
        warnings=(*answer.warnings, *work.warnings, *merge.warnings),
        earlier=(*answer.earlier, (answer, work.author, correction.review)),
    )


class _Merge(Generic[Object]):
    """A three-way merge of an answer and its correction, whose common base is what the follow-up opened with."""

    def __init__(self, answer: SavedAnswer[Object], correction: Correction[Object], work: SavedAnswer[Object]) -> None:
        self._correction = correction
        self._original = _by_key(answer.objects)
        self._corrected = _by_key(work.objects)
        # Without times, an edit of the original is taken for the later: an earlier one withdraws the follow-up.
        self._original_is_later = answer.saved_at >= work.saved_at
        self._unseen = set() if correction.was_shown else correction.given.keys() - correction.doubtful
        self._reclassed = {
            key: saved for key, saved in self._corrected.items() if correction.has_only_new_class(key, saved)
        }
        self._original_name = f"answer {answer.id}"
        self._corrected_name = f"its correction {work.id}"
        self.kept: dict[str, Object] = {}
        self.warnings: list[str] = []

    def settle_shared_objects(self) -> None:
        """Choose, key by key, the version of each object that holds."""
        for key in self._original | self._corrected:
            chosen = self._choose(key, self._original.get(key), self._corrected.get(key))
            if chosen is not None:
                self.kept[key] = chosen

    def settle_redrawn_objects(self) -> None:
        """Keep one of two objects that have different keys and are the same."""
        for key, new in self._corrected.items():
            if self.kept.get(key) is not new or not self._correction.has_changed(key, new):
                continue
            rivals = {
                other: self._reclassed.get(other, old)
                for other, old in self._original.items()
                if self._may_replace(key, other)
            }
            old = drawn_over(new, rivals.values(), self._has_new_class)
            other = next((other for other, rival in rivals.items() if rival is old), None)
            if old is None or other not in self.kept:
                continue
            if other in self._reclassed and self.kept[other].state == old.state:
                self._warn_of_drawing_over(self.kept.pop(other), self._corrected_name)
            elif not self._correction.has_changed(other, old):
                del self.kept[other]
                if old.is_hand_made or _overlap(new, old) < SAME_EXTENT:
                    self._warn_of_drawing_over(old, self._original_name)
            elif self._original_is_later:
                self._warn_of_conflict(self.kept.pop(key), loser_is_original=False)
            else:
                self._warn_of_conflict(self.kept.pop(other), loser_is_original=True)

    def _choose(self, key: str, original: Object | None, corrected: Object | None) -> Object | None:
        """Return the version of one object that holds, or None if the object is deleted."""
        if original is not None and corrected is not None and original.state == corrected.state:
            return original
        if corrected is None and key in self._unseen:
            return original
        is_edited = self._correction.has_changed(key, original)
        is_corrected = self._correction.has_changed(key, corrected)
        if is_edited != is_corrected:
            return original if is_edited else corrected
        if original is None and key in self._correction.doubtful:  # deleting a poor mask does not undo its correction
            return corrected
        winner, loser = (original, corrected) if self._original_is_later else (corrected, original)
        if loser is not None and is_edited:
            self._warn_of_conflict(loser, loser_is_original=loser is original)
        return winner

    def _may_replace(self, key: str, other: str) -> bool:
        """Tell whether the correction's object `key` may be another outline of the original's object `other`."""
        if other not in self._correction.given:
            return other not in self._corrected
        is_vacant = other not in self._corrected
        is_untouched = not self._correction.has_changed(other, self._corrected.get(other))
        is_left = (other in self._correction.doubtful and is_untouched) or other in self._reclassed
        return key not in self._correction.given and (is_vacant or is_left)

    def _has_new_class(self, old: Object) -> bool:
        """Tell whether the original gave a doubtful mask another class, which the correction's author did not see."""
        if old.key in self._reclassed:
            return False
        return any(doubt.region == old.key and doubt.label != old.state.label for doubt in self._correction.doubts)

    def _warn_of_drawing_over(self, loser: Object, source: str) -> None:
        self.warnings.append(f"{_name(loser)} in {source} is not used, since it was drawn over.")

    def _warn_of_conflict(self, loser: Object, loser_is_original: bool) -> None:
        if loser_is_original:
            lost, won = self._original_name, self._corrected_name
        else:
            lost, won = self._corrected_name, self._original_name
        self.warnings.append(f"{_name(loser)} in {lost} is not used, since {won} changed the same object later.")


def _by_key(objects: Sequence[Object]) -> dict[str, Object]:
    """Index the objects. One that repeats a key, as a pasted copy may, is an object of its own."""
    found: dict[str, Object] = {}
    for saved in objects:
        key = saved.key
        while key in found:
            key += "+"
        found[key] = saved
    return found


def _overlap(first: SavedObject, second: SavedObject) -> float:
    """Return the highest IoU between the two objects' boxes."""
    return max((box_iou(one, other) for one in first.places for other in second.places), default=0)


def _nesting(first: SavedObject, second: SavedObject) -> float:
    """Return the highest share of the smaller box that lies within the larger, among the two objects' boxes."""
    return max((box_nesting(one, other) for one in first.places for other in second.places), default=0)


def _name(found: SavedObject) -> str:
    """Return how a warning begins that is about this object."""
    return "An object" if found.state.label is None else f"An object of the class {found.state.label!r}"
