import json
import subprocess
import sys

import cv2
import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

import suffice
from suffice import Box, Click, Contour
from suffice.shapes import fill, iou

ENGINE = suffice.load_engine("grabcut")


def collage(photos, truth):
    """The orange heart of one photograph, cut to the shape of `truth` and laid on another's blue sky."""
    size = truth.shape[::-1]
    petals = cv2.resize(suffice.load_image(photos["flower"])[150:320, 230:390], size)
    sky = cv2.resize(suffice.load_image(photos["rocket"])[:110, 120:300], size)
    return np.where(truth[..., None], petals, sky)


def star(height, width):
    angles = np.linspace(0, 2 * np.pi, 14, endpoint=False)
    radii = np.resize([0.38, 0.17], 14)
    points = np.stack([width * (0.5 + radii * np.cos(angles)), height * (0.5 + radii * np.sin(angles))], axis=1)
    return fill(Contour([points]), height, width)


def two_discs():
    rows, columns = np.indices((200, 400))
    return np.hypot(rows - 100, columns - 100) < 50, np.hypot(rows - 100, columns - 300) < 50


@pytest.mark.parametrize("height", [120, 480, 1800])
def test_a_box_gives_a_sharp_mask_at_any_size(photos, height):
    width = height * 4 // 3
    truth = star(height, width)
    result = ENGINE.segment(collage(photos, truth), Box(0.1 * width, 0.1 * height, 0.9 * width, 0.9 * height))
    assert result.mask.dtype == bool
    assert iou(result.mask, truth) > 0.985


def test_each_ring_gives_its_piece(photos):
    left, right = two_discs()
    image = collage(photos, left | right)
    rings = [[(x - 65, 35), (x + 65, 35), (x + 65, 165), (x - 65, 165)] for x in (100, 300)]
    assert iou(ENGINE.segment(image, Contour(rings)).mask, left | right) > 0.97
    assert iou(ENGINE.segment(image, Contour(rings[:1])).mask, left) > 0.97


def test_clicks_overrule_the_colours_and_the_prompt(photos):
    left, right = two_discs()
    clicks = [Click(100, 100, positive=False), Click(300, 100)]
    mask = ENGINE.segment(collage(photos, left | right), Box(40, 40, 160, 160), clicks=clicks).mask
    assert not mask[100, 100] and mask[100, 300]


def test_confidence_is_higher_for_a_distinct_object_than_for_a_patch_of_background(photos):
    image = suffice.load_image(photos["flower"])
    flower, leaves = ENGINE.segment(image, Box(160, 75, 455, 380)), ENGINE.segment(image, Box(470, 20, 630, 200))
    assert flower.confidence > 0.8 > leaves.confidence


def test_the_same_prompt_gives_the_same_mask(photos):
    image = suffice.load_image(photos["coffee"])
    first, second = (ENGINE.segment(image, Box(70, 10, 490, 395)).mask for _ in range(2))
    assert (first == second).all()


@given(
    st.tuples(st.integers(1, 300), st.integers(1, 300)),
    st.sampled_from([1, 2, 256]),
    st.lists(st.tuples(st.floats(-0.5, 1.5), st.floats(-0.5, 1.5)), min_size=2, max_size=6),
)
def test_any_prompt_gives_a_mask_inside_it_or_a_message(shape, colours, points):
    image = np.random.default_rng(0).integers(0, colours, (*shape, 3), np.uint8)
    points = np.array(points) * shape[::-1]
    prompt = Box(*points.ravel()) if len(points) == 2 else Contour([points])
    region = fill(prompt, *shape)
    if not region.any():
        with pytest.raises(suffice.SufficeError, match="encloses no pixel"):
            ENGINE.segment(image, prompt)
        return
    result = ENGINE.segment(image, prompt)
    assert result.mask.any() and region[result.mask].all()
    assert 0 <= result.confidence <= 1


def test_other_arrays_are_refused():
    with pytest.raises(suffice.SufficeError, match="H x W x 3 uint8"):
        ENGINE.segment(np.zeros((9, 9)), Box(1, 1, 5, 5))


def test_the_command_writes_the_mask_that_the_api_gives(run, photos):
    ring = [(160, 200), (300, 60), (460, 200), (320, 390)]
    image = suffice.load_image(photos["flower"])
    for flag, text, prompt in [
        ("--box", "160, 75, 455, 380", Box(160, 75, 455, 380)),
        ("--contour", " ".join(f"{x},{y}" for x, y in ring), Contour([ring])),
    ]:
        printed = json.loads(run("segment", photos["flower"], flag, text, "-o", "mask.png", "--json").out)
        expected = ENGINE.segment(image, prompt).mask
        assert (np.array(PIL.Image.open("mask.png")) == expected * 255).all()
        assert printed["pixels"] == expected.sum()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give either --box"),
        (["--box", "1,2,3"], "pairs of numbers"),
        (["--box", "1,2,3,4,5,6"], "four numbers"),
        (["--box", "900,900,950,950"], "no pixel of this 640 x 427 image"),
        (["--box", "1,2,30,40", "--engine", "magic"], "Choose from: grabcut"),
    ],
)
def test_the_command_names_mistakes(run, photos, arguments, message):
    assert message in run("segment", photos["flower"], "-o", "mask.png", *arguments, check=False).refusal


def test_the_api_and_the_command_line_start_without_heavy_imports():
    script = "import sys, suffice.cli; suffice.load_engine(); print({'torch', 'sklearn', 'flask'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
