"""The core's rule for what a task's answers come to."""

from dataclasses import dataclass, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from suffice.domain.final_answers import Correction, ObjectState, SavedAnswer, final_answers
from suffice.domain.tasks import Doubt
from suffice.imaging.shapes import Box


@dataclass(frozen=True)
class Thing:
    key: str
    left: float
    side: float = 20
    label: str = "Cat"
    is_hand_made: bool = True

    @property
    def state(self):
        return ObjectState(f"{self.left} {self.side}", self.label)

    @property
    def places(self):
        return [Box(self.left, 0, self.left + self.side, self.side)]


GOOD, POOR, NEW = Thing("good", 0), Thing("poor", 100, 60, is_hand_made=False), Thing("new", 105, 50)
INSIDE = Thing("inside", 110, 10)


def answer(*things, at=1, name="1", author="ann", truth=False):
    return SavedAnswer(name, author, at, things, truth)


def correction(*things, at=2, given=(GOOD, POOR), doubtful=(POOR,), knows_states=True, **more):
    doubts = [Doubt(each.key, each.label, 0.3, "box", "polygon") for each in doubtful]
    states = {each.key: each.state if knows_states else None for each in given}
    return Correction([answer(*things, at=at, name=f"fix{at}", author="bob")], "1", "ann", doubts, states, **more)


def outcome(answers, *corrections):
    """The objects of the one final answer, and how many warnings it has."""
    (final,) = final_answers(answers, corrections)
    return set(final.objects), len(final.warnings)


@pytest.mark.parametrize("knows_states", [True, False])
@pytest.mark.parametrize(
    ("corrected", "expected", "warnings"),
    [
        pytest.param([GOOD, NEW], {GOOD, NEW}, 0, id="replaced"),
        pytest.param([GOOD, POOR, NEW], {GOOD, NEW}, 0, id="drawn over"),
        pytest.param([GOOD, POOR, INSIDE], {GOOD, INSIDE}, 1, id="drawn inside a far too large mask"),
        pytest.param([GOOD, POOR, around := Thing("around", 90, 200)], {GOOD, around}, 1, id="drawn around it"),
        pytest.param([GOOD, POOR, cup := replace(INSIDE, label="Cup")], {GOOD, POOR, cup}, 0, id="a cup on a table"),
        pytest.param([GOOD, POOR, more := Thing("more", 50)], {GOOD, POOR, more}, 0, id="one more object"),
        pytest.param([GOOD, POOR], {GOOD, POOR}, 0, id="left as it is"),
        pytest.param([GOOD], {GOOD}, 0, id="no object"),
        pytest.param([POOR], {POOR}, 0, id="the other was none"),
        pytest.param([], set(), 0, id="everything deleted"),
        pytest.param([dog := replace(GOOD, label="Dog"), POOR], {dog, POOR}, 0, id="another class"),
        pytest.param([GOOD, table := replace(POOR, label="Table"), NEW], {GOOD, NEW}, 1, id="reclassed and drawn over"),
        pytest.param([GOOD, table, INSIDE], {GOOD, table, INSIDE}, 0, id="a cat on what proved to be a table"),
    ],
)
def test_a_correction_holds(corrected, expected, warnings, knows_states):
    assert outcome([answer(GOOD, POOR)], correction(*corrected, knows_states=knows_states)) == (expected, warnings)


def test_a_redrawn_mask_does_not_take_a_larger_doubtful_one_with_it():
    small = Thing("small", 112, 10, is_hand_made=False)
    redrawn = correction(POOR, INSIDE, given=(POOR, small), doubtful=(POOR, small))
    assert outcome([answer(POOR, small)], redrawn) == ({POOR, INSIDE}, 0)


def test_what_a_follow_up_failed_to_show_is_not_taken_for_deleted():
    assert outcome([answer(GOOD, POOR)], correction(NEW, was_shown=False)) == ({GOOD, NEW}, 0)
    again = Thing("again", 1)
    assert outcome([answer(GOOD, POOR)], correction(NEW, again, was_shown=False)) == ({again, NEW}, 1)


DOG, MOVED, OWN = replace(POOR, label="Dog"), replace(POOR, left=102, is_hand_made=True), Thing("own", 104, 52, "Dog")


@pytest.mark.parametrize(
    ("edited", "expected", "warnings"),
    [
        pytest.param([GOOD, POOR], {GOOD, NEW}, 0, id="saved again"),
        pytest.param([GOOD], {GOOD, NEW}, 0, id="the poor mask tidied away"),
        pytest.param([POOR], {NEW}, 0, id="the other deleted"),
        pytest.param([GOOD, POOR, more := Thing("more", 50)], {GOOD, NEW, more}, 0, id="one more object"),
        pytest.param([dog := replace(GOOD, label="Dog"), POOR], {dog, NEW}, 0, id="the other renamed"),
        pytest.param([GOOD, DOG], {GOOD, DOG}, 1, id="the poor mask renamed"),
        pytest.param([GOOD, MOVED], {GOOD, MOVED}, 1, id="the poor mask edited"),
        pytest.param([GOOD, OWN], {GOOD, OWN}, 1, id="redrawn under another class"),
    ],
)
def test_a_later_edit_of_the_original_holds(edited, expected, warnings):
    assert outcome([answer(*edited, at=3)], correction(GOOD, NEW)) == (expected, warnings)


@pytest.mark.parametrize("edit", [DOG, MOVED, OWN])
def test_an_earlier_edit_of_the_same_object_gives_way_with_a_warning(edit):
    assert outcome([answer(GOOD, edit, at=1.5)], correction(GOOD, NEW)) == ({GOOD, NEW}, 1)


def test_a_correction_stands_in_for_a_deleted_answer_until_its_author_answers_again():
    (final,) = final_answers([], [correction(GOOD, POOR, NEW)])
    assert (final.id, final.author, set(final.objects)) == ("1", "ann", {GOOD, NEW})
    assert outcome([answer(OWN, at=3, name="2")], correction(GOOD, NEW)) == ({OWN}, 1)


@pytest.mark.parametrize("at", [0, 2])
def test_a_mask_that_was_reclassed_and_drawn_over_is_not_doubled_once_its_answer_is_deleted(at):
    assert outcome([], correction(GOOD, DOG, NEW, at=at)) == ({GOOD, NEW}, 1)


def test_a_second_follow_up_builds_on_the_first():
    second = correction(GOOD, OWN, at=3, given=(GOOD, NEW), doubtful=(NEW,))
    for answers in [answer(GOOD, POOR)], []:
        assert outcome(answers, correction(GOOD, NEW), second) == ({GOOD, OWN}, 0)


def test_one_persons_latest_answer_counts_in_either_order():
    older, newer = answer(GOOD), answer(NEW, at=2, name="2")
    assert outcome([older, newer]) == outcome([newer, older]) == ({NEW}, 1)
    assert len(final_answers([replace(older, author=""), replace(newer, author="")])) == 2


def test_ground_truth_is_never_superseded():
    truth = answer(GOOD, POOR, truth=True)
    assert outcome([truth, answer(NEW, at=2, name="2")]) == ({GOOD, POOR}, 1)
    assert outcome([truth], correction(GOOD, NEW)) == ({GOOD, POOR}, 1)


def test_a_pasted_copy_is_an_object_of_its_own():
    pasted = replace(GOOD, left=50)
    assert outcome([answer(GOOD, POOR)], correction(GOOD, pasted, POOR)) == ({GOOD, pasted, POOR}, 0)


def changes(side):
    """For each of four places, what one side does to the object that a follow-up opened with."""

    def change(place, how):
        old = Thing(str(place), 100 * place, is_hand_made=False)
        edited = replace(old, side=21 + side, is_hand_made=True)
        return {"keeps": [old], "deletes": [], "edits": [edited], "redraws": [replace(edited, key=f"{place}{side}")]}[
            how
        ]

    return st.tuples(*(st.sampled_from(["keeps", "deletes", "edits", "redraws"]) for _ in range(4))).map(
        lambda hows: [thing for place, how in enumerate(hows) for thing in change(place, how)]
    )


@given(changes(0), changes(1), st.sampled_from([1, 3]), st.integers(1, 4))
def test_no_object_is_doubled_the_later_hand_wins_and_none_vanishes_unsaid(original, corrected, at, doubts):
    base = [Thing(str(place), 100 * place, is_hand_made=False) for place in range(4)]
    things, warnings = outcome([answer(*original, at=at)], correction(*corrected, given=base, doubtful=base[:doubts]))
    assert len({each.left for each in things}) == len(things)
    assert {each for each in (original if at == 3 else corrected) if each.is_hand_made} <= things
    assert warnings == sum(each.is_hand_made and each not in things for each in original + corrected)
