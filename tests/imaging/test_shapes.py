import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from suffice import Box, Click, Contour, SufficeError
from suffice.forecast.foreground import simulate_prompts
from suffice.imaging.shapes import bounding_box, fill

coordinates = st.floats(-10, 40)
masks = arrays(bool, st.tuples(st.integers(1, 12), st.integers(1, 12))).filter(np.any)


@given(coordinates, coordinates, coordinates, coordinates)
def test_a_box_fills_like_the_ring_of_its_corners_whichever_way_it_is_drawn(x0, y0, x1, y1):
    region = fill(Box(x0, y0, x1, y1), 20, 30)
    assert (region == fill(Box(x1, y1, x0, y0), 20, 30)).all()
    assert (region == fill(Contour([[(x0, y0), (x1, y0), (x1, y1), (x0, y1)]]), 20, 30)).all()


@given(st.lists(st.tuples(st.integers(-5, 25), st.integers(-5, 25)), min_size=3, max_size=8))
def test_a_ring_encloses_the_pixels_that_it_winds_around(corners):
    ring = np.array(corners) + np.array([0.0137, 0.0291])  # so that no edge meets a pixel's centre
    rows, columns = np.indices((20, 20)) + 0.5
    rays = (ring @ [1, 1j])[:, None, None] - (columns + 1j * rows)
    turned = np.angle(np.roll(rays, -1, axis=0) / rays).sum(axis=0)
    assert (fill(Contour([ring]), 20, 20) == (np.abs(turned) > math.pi)).all()


def test_rings_that_overlap_are_joined():
    rings = [[(0, 0), (3, 0), (3, 1), (0, 1)], [(2, 1), (4, 1), (4, 0), (2, 0)]]
    assert fill(Contour(rings), 1, 5).tolist() == [[True, True, True, True, False]]


@given(masks)
def test_a_bounding_box_is_tight(mask):
    region = fill(bounding_box(mask), *mask.shape)
    assert region[mask].all()
    assert region.sum() == (np.ptp(np.nonzero(mask), axis=1) + 1).prod()


@given(masks)
def test_simulated_prompts_enclose_part_of_any_mask(mask):
    for prompt in simulate_prompts(mask):
        assert (fill(prompt, *mask.shape) & mask).any()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Box(0, 0, math.nan, 1), "finite"),
        (lambda: Click(math.inf, 0), "finite"),
        (lambda: Contour([]), "needs a ring"),
        (lambda: Contour([[(0, 0), (1, 1)]]), "three points"),
        (lambda: Contour([(0, 0), (1, 1), (2, 0)]), "list of rings"),
    ],
)
def test_impossible_shapes_are_refused(make, message):
    with pytest.raises(SufficeError, match=message):
        make()
