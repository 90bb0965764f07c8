import numpy as np
import pytest

from suffice.imaging.shapes import Box
from suffice.segment import load_engine
from suffice.segment.prompts import segment_prompts


class SavedBox:
    def __init__(self, *corners):
        self.corners = corners

    def prompt(self, height, width):
        return Box(*self.corners)


def test_a_prompt_that_encloses_nothing_is_skipped_and_reported():
    image = np.zeros((40, 40, 3), np.uint8)
    image[10:30, 10:30] = 255
    slip, box = SavedBox(90, 90, 95, 95), SavedBox(8, 8, 32, 32)
    skipped = []
    found = list(segment_prompts([slip, box], lambda: image, load_engine, lambda saved, _: skipped.append(saved)))
    assert [saved for saved, _ in found] == [box]
    assert skipped == [slip]


def test_without_a_prompt_neither_image_nor_engine_is_loaded():
    assert list(segment_prompts([], pytest.fail, pytest.fail)) == []
