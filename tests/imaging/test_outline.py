import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from suffice.imaging.outline import outline
from suffice.imaging.shapes import Contour, fill, iou


@given(arrays(bool, st.tuples(st.integers(1, 7), st.integers(1, 7))), st.sampled_from([1, 3, 20, 150]))
def test_one_ring_holds_any_pieces_and_holes(blocks, size):
    assume(blocks.any())
    mask = blocks.repeat(size, axis=0).repeat(size, axis=1)
    filled = fill(Contour([outline(mask)]), *mask.shape)
    assert (filled[size // 2 :: size, size // 2 :: size] == blocks).all()
    assert iou(filled, mask) > 0.97


def test_a_round_object_needs_few_points():
    disc = np.hypot(*(np.indices((2000, 2000)) - 1000)) < 900
    ring = outline(disc)
    assert len(ring) < 80 and iou(fill(Contour([ring]), 2000, 2000), disc) > 0.99
