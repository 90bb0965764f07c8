import pytest

from suffice.domain.bare_prompts import Footprint, bare_positions
from suffice.imaging.shapes import Box

OBJECT = Box(20, 20, 70, 70)


@pytest.mark.parametrize(
    ("box", "is_bare"),
    [
        (OBJECT, False),
        (Box(10, 10, 80, 80), False),  # loose, by a fifth on every side
        (Box(20, 20, 70, 45), True),  # half of it
        (Box(30, 30, 50, 50), True),  # a small thing in front of it
        (Box(0, 0, 100, 100), True),  # a large thing behind it
        (Box(40, 40, 40, 40), True),
    ],
)
def test_an_outline_answers_a_box_of_about_its_extent(box, is_bare):
    assert bool(bare_positions([Footprint(box, ["cat"])], [Footprint(OBJECT, ["cat"])])) == is_bare


@pytest.mark.parametrize(
    ("of_prompt", "of_outline", "bare"),
    [(["rider"], ["bicycle"], [0]), ([], ["cat"], []), (["cat"], [], []), (["cat", "pet"], ["pet"], [])],
)
def test_an_outline_of_another_class_answers_nothing(of_prompt, of_outline, bare):
    assert bare_positions([Footprint(OBJECT, of_prompt)], [Footprint(OBJECT, of_outline)]) == bare


def test_an_outline_answers_only_the_closer_of_two_overlapping_boxes():
    front, behind = Footprint(OBJECT, ["sheep"]), Footprint(Box(28, 20, 78, 70), ["sheep"])
    assert bare_positions([behind, front], [front]) == [0]
    assert bare_positions([behind, front], [front, behind]) == []
