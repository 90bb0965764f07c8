"""Corrective clicks on masks from anywhere."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import suffice
from suffice import Box, Click
from suffice.domain.clicks import after_clicks, before_clicks
from suffice.evaluate.clicks import next_click
from suffice.imaging.shapes import fill, iou, label_pieces
from suffice.segment.clicks import corrected
from tests.segment.test_segment import FLOWER, collage, star


class Plain:
    """An engine from another package, which knows nothing of corrections."""


@settings(max_examples=40)
@given(st.integers(1, 60), st.integers(1, 60), st.integers(0, 999), st.floats(0, 1), st.floats(0, 1))
def test_a_click_changes_one_piece_under_it_and_only_in_its_own_direction(height, width, seed, x, y):
    random = np.random.default_rng(seed)
    image, mask = (
        random.integers(0, 256, (height, width, 3), np.uint8),
        random.random((height, width)) < random.random(),
    )
    pixel = min(int(y * height), height - 1), min(int(x * width), width - 1)
    click, before = Click(x * width, y * height, not mask[pixel]), mask.copy()
    try:
        after = corrected(Plain(), image, mask, [click])
    except suffice.SufficeError:
        assert label_pieces(mask).max() <= 1
        return
    changed = after != before
    assert (mask == before).all() and changed[pixel] and label_pieces(changed).max() == 1
    assert (after[changed] == click.positive).all()


def test_a_click_that_agrees_with_the_mask_changes_nothing(engine, photos):
    image = suffice.load_image(photos["flower"])
    start = engine.segment(image, FLOWER)
    assert (engine.segment(image, FLOWER, [Click(310, 230), Click(5, 5, False)]).mask == start.mask).all()


def test_clicks_mend_a_lost_and_a_spare_part_and_keep_a_stroke_of_the_brush(engine, photos):
    truth = star(300, 400)
    stroke, spare = fill(Box(10, 10, 60, 18), 300, 400), fill(Box(215, 200, 290, 270), 300, 400)
    mask = (truth & ~fill(Box(275, 0, 400, 190), 300, 400)) | spare | stroke
    before, image = iou(mask, truth | stroke), collage(photos, truth)
    for _ in range(3):
        mask = corrected(engine, image, mask, [next_click(truth | stroke, mask, np.ones_like(truth))])
    assert before < 0.8 and iou(mask, truth | stroke) > 0.92 and mask[stroke].all()


def test_a_later_click_spares_an_earlier_one_of_the_other_kind(engine, photos):
    image, off, on = suffice.load_image(photos["flower"]), Click(310, 230, False), Click(318, 230)
    mask = engine.segment(image, FLOWER, [off, on]).mask
    assert not mask[230, 310] and mask[230, 318]


@given(st.floats(0, 1), st.integers(0, 30))
def test_the_confidence_before_clicks_can_be_read_from_the_one_after(confidence, clicks):
    assert confidence - 1e-9 <= after_clicks(confidence, clicks) <= 1
    assert before_clicks(after_clicks(confidence, clicks), clicks) == pytest.approx(confidence, abs=1e-9)
