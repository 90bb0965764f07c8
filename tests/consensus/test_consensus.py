import math
import sys
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from suffice.consensus.diversity import boundary_distance, diversities, region_distance
from suffice.consensus.fusion import fuse
from suffice.consensus.verdict import decide
from suffice.domain.submissions import Region, Submission
from suffice.imaging.patches import Patch, overlaps
from suffice.imaging.shapes import Box, fill
from suffice_label_studio.demo import studio

SIZE = 100, 200
CAT, DOG, BALL = (10, 10, 60, 60), (100, 20, 180, 90), (70, 70, 80, 80)
masks = arrays(bool, (7, 9)).filter(np.any)


def box(*corners):
    return fill(Box(*corners), *SIZE)


def drew(corners, label=None, shift=0, **more):
    return Region(Patch.of(box(*np.add(corners, shift))), label, **more)


def verdict(kind, *answers, truth=None):
    return decide([Submission(each, is_ground_truth=index == truth) for index, each in enumerate(answers)], kind)


def outline(found, chosen=True):
    """Each object's class, support and corners."""
    listed = [each for each in found.objects if each.is_chosen == chosen]
    return [
        (each.region.label, each.support, tuple(np.take(each.region.patch.bounds, [1, 0, 3, 2]))) for each in listed
    ]


@given(st.lists(masks, min_size=1, max_size=5))
def test_patches_keep_their_pixels_and_count_what_they_share(drawn):
    patches = list(map(Patch.of, drawn))
    assert all(np.array_equal(patch.whole(7, 9), mask) for patch, mask in zip(patches, drawn, strict=True))
    assert np.array_equal(Patch.union(patches).whole(7, 9), np.any(drawn, axis=0))
    assert overlaps(patches)[0].tolist() == [[(a & b).sum() for b in drawn] for a in drawn]


@given(st.lists(masks, min_size=1, max_size=6))
def test_fusion_follows_the_majority_in_any_order(drawn):
    votes, regions = 2 * np.sum(drawn, axis=0), [Region(Patch.of(each)) for each in drawn]
    fused = fuse(regions).whole(7, 9)
    assert fused.any() and fused[votes > len(drawn)].all()
    if (votes > len(drawn)).any():
        assert not fused[votes < len(drawn)].any() and np.array_equal(fuse(regions[::-1]).whole(7, 9), fused)


def test_two_outlines_meet_halfway_and_a_hand_outweighs_doubtful_masks():
    fused = fuse([drew((10, 10, 60, 60)), drew((10, 10, 62, 60))])
    assert fused.bounds == (10, 10, 60, 61)
    doubtful = drew(CAT, shift=5, tool="box", confidence=0.7)
    assert fuse([doubtful, doubtful, drew(CAT)]).bounds == drew(CAT).patch.bounds


def test_other_objects_are_kept_apart_and_the_best_supported_is_chosen():
    found = verdict("foreground", [drew(DOG)], [drew(CAT, shift=-1)], [drew(CAT)], [drew(CAT, shift=1)], [drew(DOG)])
    assert (found.interpretations, outline(found), outline(found, False)) == (2, [(None, 3, CAT)], [(None, 2, DOG)])


def test_one_careless_outline_is_outvoted_but_two_who_agree_are_a_reading():
    cross = Region(Patch.of(box(10, 32, 60, 38) | box(32, 10, 38, 60)))
    careless = verdict("foreground", [cross], [cross], [drew(CAT)])
    assert careless.interpretations == 1 and np.array_equal(careless.objects[0].region.patch.mask, cross.patch.mask)
    assert verdict("foreground", [cross], [cross], [drew(CAT)], [drew(CAT)]).interpretations == 2
    assert verdict("foreground", [drew(CAT)], [drew(CAT)], [drew((10, 10, 30, 30))]).interpretations == 2  # a part


def test_an_object_in_two_strokes_is_one_and_two_objects_stay_two():
    halves = [drew((10, 10, 35, 60), "cat"), drew((35, 10, 60, 60), "cat")]
    assert outline(verdict("foreground", halves, [drew(CAT, "cat")])) == [("cat", 2, CAT)]
    extra = [drew(CAT, "cat"), drew(BALL, "ball")]
    assert outline(verdict("foreground", extra, extra[:1])) == [("cat", 2, CAT), ("ball", 1, BALL)]
    both = [drew(CAT, "cat"), drew(DOG, "dog")]
    assert outline(verdict("foreground", both, both[::-1])) == [("cat", 2, CAT), ("dog", 2, DOG)]


def test_most_people_may_find_no_object():
    assert outline(verdict("foreground", [], [drew(CAT)])) == [(None, 1, CAT)]
    found = verdict("foreground", [], [drew(CAT)], [])
    assert (outline(found), outline(found, False)) == ([], [(None, 1, CAT)])


def test_instances_are_matched_one_by_one_with_misses_and_conflicts():
    found = verdict(
        "instances",
        [drew(CAT, "cat"), drew(DOG, "dog")],
        [drew(DOG, "wolf"), drew(CAT, "cat"), drew(BALL, "ball")],
        [drew(DOG, "dog")],
    )
    assert outline(found) == [("dog", 3, DOG), ("cat", 2, CAT)]
    assert outline(found, False) == [("wolf", 1, DOG), ("ball", 1, BALL)]
    assert (found.missed, found.conflicts) == ([("cat", 1), ("ball", 2)], [{"dog": 2, "wolf": 1}])


def test_one_persons_overlapping_objects_stay_apart_and_go_by_class():
    cup, coffee = drew(CAT, "cup"), drew(CAT, "coffee", shift=2)
    found = verdict("instances", [cup, coffee], [drew(CAT, "coffee"), drew(CAT, "cup", shift=2)])
    assert sorted(each[:2] for each in outline(found)) == [("coffee", 2), ("cup", 2)] and not found.conflicts


def test_a_place_that_everyone_reads_differently_gets_one_object():
    found = verdict("instances", [drew(DOG)], [drew((100, 20, 130, 50))], [drew((150, 60, 180, 90))])
    assert (outline(found), len(outline(found, False)), found.missed) == ([(None, 1, DOG)], 2, [])


@pytest.mark.parametrize("kind", ["foreground", "instances"])
def test_ground_truth_wins_to_the_pixel(kind):
    crowd = [[drew(DOG, "dog")]] * 3 + [[drew(CAT, "dog", shift=3)]] * 2
    found = verdict(kind, *crowd, [drew(CAT, "cat")], truth=5)
    assert outline(found) == [("cat", 3, CAT)] and ("dog", 3, DOG) in outline(found, False)
    assert outline(verdict(kind, *crowd, [], truth=5)) == []


def test_a_models_answer_gives_way_to_any_person():
    model = Submission([drew(DOG, "dog")], is_human=False)
    assert outline(decide([model], "instances")) == [("dog", 0, DOG)]
    assert outline(decide([model, Submission([drew(CAT, "cat")])], "instances")) == [("cat", 1, CAT)]


@given(st.lists(st.lists(masks, max_size=3), min_size=1, max_size=4))
def test_no_object_is_lost_or_counted_twice(answers):
    found = verdict("instances", *([Region(Patch.of(mask)) for mask in each] for each in answers))
    assert sum(each.support for each in found.objects) == sum(map(len, answers))
    assert all(0 < each.support <= len(answers) and each.region.patch.area for each in found.objects)


def test_distances_worked_by_hand():
    square, dot = box(10, 10, 20, 20), box(24, 15, 25, 16)
    assert region_distance(square, square) == boundary_distance(square, square) == 0
    # One false pixel five away counts 1.5 times: precision 100 / 101.5, recall 1.
    assert region_distance(square | dot, square) == pytest.approx(1 - 200 / 201.5)
    assert boundary_distance(box(0, 0, 1, 1), box(3, 4, 4, 5)) == 5
    # From the dot the line is 0 away, and from the line's three pixels the dot is 0, 1 and 2.
    assert boundary_distance(box(5, 5, 6, 6), box(5, 5, 8, 6)) == 0.5
    assert boundary_distance(square, square & dot) == math.hypot(*SIZE)
    assert diversities([square, square, dot], region_distance) == pytest.approx([0, 0, 1])


@pytest.mark.slow
def test_the_weighted_f_measure_is_that_of_pysodmetrics(monkeypatch):
    installed = studio.environment("pysodmetrics", ["--no-deps", "pysodmetrics==1.6.2"])  # it pins older libraries
    monkeypatch.setattr(sys, "path", [*sys.path, *map(str, installed.parent.glob("lib/*/site-packages"))])
    from py_sod_metrics import WeightedFmeasure

    random = np.random.default_rng(0)
    boxes = [fill(Box(*random.uniform(-5, 45, 4)), 30, 40) for _ in range(60)]
    shapes = boxes + [each ^ (random.random(each.shape) < 0.05) for each in boxes]
    for mask, reference in pairwise(shapes):
        if reference.any():
            expected = WeightedFmeasure().cal_wfm(mask.astype(float), reference)
            assert 1 - region_distance(mask, reference) == pytest.approx(expected, abs=1e-6)
