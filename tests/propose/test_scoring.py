"""Matching, chances and the choice of what to learn from. No network runs here."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from suffice.consensus.truth import true_objects
from suffice.domain.odds import logistic
from suffice.domain.proposals import CheckPrices
from suffice.domain.submissions import FinishedImage, MarkedObject, Region, Submission
from suffice.imaging.patches import PackedPatch, Patch
from suffice.imaging.shapes import Box, box_iou, box_ious
from suffice.propose import examples
from suffice.propose.outlining import Outliner
from suffice.propose.scoring import Calibration, Outcome, Scorecard, worth_showing
from suffice.runtime.progress import silent
from suffice.segment.grabcut import GrabCut
from tests.support.models import Filler

PRICES = CheckPrices(check=2, draw=7)
BOXES = st.builds(lambda x, y, w, h: Box(x, y, x + w, y + h), *[st.integers(0, 30)] * 2, *[st.integers(1, 20)] * 2)
OBJECTS = st.lists(st.builds(MarkedObject, BOXES.map(Patch.filling), st.sampled_from("ab"), st.booleans()), max_size=6)


def square(x, side=10, label="a", **more):
    return MarkedObject(Patch(0, x, np.ones((side, side), bool)), label, **more)


@given(st.lists(BOXES, max_size=4), st.lists(BOXES, max_size=4))
def test_the_ious_of_many_boxes_are_those_of_each_pair(first, second):
    expected = np.reshape([box_iou(one, other) for one in first for other in second], (len(first), len(second)))
    assert np.allclose(box_ious(first, second), expected)


@given(BOXES, st.randoms(use_true_random=False))
def test_a_packed_patch_comes_back_whole(box, random):
    place = Patch.filling(box)
    mask = np.reshape([random.random() < 0.5 for _ in range(place.mask.size)], place.mask.shape)
    unpacked = PackedPatch.of(Patch(place.top, place.left, mask)).unpack()
    assert unpacked.bounds == place.bounds and np.array_equal(unpacked.mask, mask)


@given(OBJECTS, OBJECTS)
def test_a_true_object_is_hit_once_at_most_and_only_by_its_class(predicted, true):
    outcome = Outcome.of(predicted, true)
    hit = [(predicted[row], column) for row, column in enumerate(outcome.matches) if column is not None]
    assert len({column for _, column in hit}) == len(hit) == sum(iou >= 0.5 for iou in outcome.ious)
    assert all(found.label == true[column].label for found, column in hit)
    assert Outcome.of(true, true).ious == [1] * len(true)


def test_masks_are_compared_as_masks_and_a_box_as_a_box():
    diagonal = MarkedObject(Patch(0, 0, np.eye(10, dtype=bool)), "a")
    assert Outcome.of([square(0)], [diagonal]).ious == [0]
    assert Outcome.of([square(0, is_box=True)], [diagonal]).ious == [1]


def simulated(random, images, empty_share):
    """A model whose scores are twice too sure, and which never finds one object in five."""
    outcomes = []
    for _ in range(images):
        is_empty = random.random() < empty_share
        odds = random.normal(-4, 1, random.poisson(1)) if is_empty else random.normal(1, 2, 1 + random.poisson(8))
        hits = (random.random(len(odds)) < logistic(odds)) & (not is_empty)
        objects = hits.sum() + (0 if is_empty else max(random.poisson(hits.sum() / 4), not hits.any()))
        outcomes.append(Outcome((2 * odds + 30).tolist(), hits.astype(float).tolist(), [], int(objects)))
    return outcomes


@pytest.mark.parametrize("empty_share", [0, 0.3])
def test_chances_counts_and_the_chance_of_an_empty_image_come_true_on_new_images(empty_share):
    random = np.random.default_rng(0)
    calibration, new = Calibration.fit(simulated(random, 150, empty_share)), simulated(random, 1500, empty_share)
    scorecard = Scorecard.of(new, calibration)
    chances, hits = np.array(scorecard.chances), np.array(scorecard.hits)
    for low in 0, 0.25, 0.5, 0.75:
        within = (chances >= low) & (chances < low + 0.25)
        assert chances[within].mean() == pytest.approx(hits[within].mean(), abs=0.05)
    by_image = [calibration.chances(outcome.scores) for outcome in new]
    assert sum(map(calibration.expected, by_image)) == pytest.approx(scorecard.objects, rel=0.05)
    empty, is_empty = np.array(list(map(calibration.empty_chance, by_image))), np.array([not o.objects for o in new])
    assert empty[~is_empty].mean() < 0.03 and (not empty_share or empty[is_empty].mean() > 0.85)


def test_a_model_without_scores_or_without_a_miss_gets_chances_all_the_same():
    perfect = Scorecard.of([Outcome([None] * 3, [1, 1, 1], [], 3)] * 6)
    assert 0.9 < perfect.chances[0] < 1 and perfect.rating(PRICES).saving == 15
    blind = Scorecard.of([Outcome([], [], [], 3)] * 6)
    assert blind.rating(PRICES).saving == 0 and blind.calibration.expected([]) == pytest.approx(3, abs=0.5)


def test_only_sources_that_save_time_are_shown_and_an_unscored_one_comes_first():
    def rated(right):
        return Scorecard.of([Outcome([None] * 10, [1] * right + [0] * (10 - right), [], 10)] * 5).rating(PRICES, True)

    assert worth_showing({"server": rated(4), "learned": rated(6), "file": None}) == ["file", "learned"]
    assert worth_showing({"server": rated(9), "learned": rated(6)}) == ["server", "learned"]


def test_unlikely_objects_and_unknown_classes_are_not_proposed(caplog):
    calibration = Calibration(centre=0, slope=1, shift=0, found=1, missed=0.5, empty_shift=0)
    found = [square(0, score=-1), square(10, score=1, is_box=True), square(20, score=3), square(30, 10, "Z", score=3)]
    outliner = Outliner("file", "v", calibration, PRICES, classes=["A"])
    made = outliner.proposals(found, np.zeros((10, 40, 3), np.uint8), Filler)
    assert [(each.label, each.box.x0, each.confidence) for each in made.objects] == [("A", 20, None), ("A", 10, 0.5)]
    assert made.expected == pytest.approx(0.269 + 0.731 + 2 * 0.953 + 0.5, abs=0.01) and made.empty_chance < 0.01
    assert "no class 'Z'" in caplog.text


@pytest.mark.parametrize(("source", "outlined"), [("learned", Box(20, 20, 80, 80)), ("file", Box(23, 23, 77, 77))])
def test_only_a_learned_box_is_fitted_to_an_object_that_sticks_out_of_it(source, outlined):
    image = np.full((100, 100, 3), 30, np.uint8)
    image[20:80, 20:80] = 220, 40, 40
    found = [MarkedObject(Patch.filling(Box(23, 23, 77, 77)), "a", is_box=True, score=3)]
    (made,) = Outliner(source, "v", None, PRICES, None).proposals(found, image, GrabCut).objects
    assert made.box == outlined and box_iou(made.mask.unpack().box, outlined) > 0.9


def test_no_model_learns_from_a_mask_or_a_class_that_nobody_has_seen():
    dot = Patch(4, 4, np.ones((2, 2), bool))
    appended = Region(dot, "a", "box", 0.9, drawn_box=Box(0, 0, 10, 10), has_guessed_class=True)
    accepted = Region(Patch(20, 20, dot.mask), "b", "box", 0.9)
    found = true_objects([Submission([appended, accepted])], "instances", (30, 30))
    assert {(each.label, each.patch.area, each.is_box) for each in found} == {(None, 100, True), ("b", 4, False)}
    assert true_objects([Submission([accepted], is_human=False)], "instances", (30, 30)) is None


def test_a_large_project_is_learned_from_a_bounded_sample_that_holds_its_rare_class():
    def finished(number):
        label = "rare" if number == 7 else "usual"
        picture = np.full((16, 16, 3), number % 256, np.uint8)
        return FinishedImage(str(number), lambda: picture, lambda *_: [square(0, label=label)], (label,))

    chosen = examples.on_canvases(examples.in_order_of_use(list(map(finished, range(5000)))), "instances", 1, silent)
    names = [example.source.name for example in chosen]
    assert len(names) == examples.MOST_IMAGES and {"7", "4999"} <= set(names)


def test_small_objects_in_large_photographs_are_looked_at_in_tiles():
    def zoom(side):
        image = FinishedImage("", lambda: np.zeros((1500, 2000, 3), np.uint8), lambda *_: [square(1990 - side, side)])
        (example,) = examples.on_canvases([image], "instances", examples.zoom_for([image], "instances"), silent)
        return example.tiles, example.objects[0].patch.mask.shape[1]

    assert zoom(200) == (1, 45) and zoom(20) == (6, 13)
