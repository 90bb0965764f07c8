import json
import subprocess
import sys

import cv2
import numpy as np
import PIL.Image
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import suffice
from suffice import Box, Click, Contour
from suffice.imaging.shapes import fill, iou

FLOWER = Box(160, 75, 455, 380)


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
def test_a_box_gives_a_sharp_mask_at_any_size(engine, photos, height):
    width = height * 4 // 3
    truth = star(height, width)
    result = engine.segment(collage(photos, truth), Box(0.1 * width, 0.1 * height, 0.9 * width, 0.9 * height))
    assert result.mask.dtype == bool
    assert iou(result.mask, truth) > 0.985


def test_each_ring_gives_its_piece(engine, photos):
    left, right = two_discs()
    image = collage(photos, left | right)
    rings = [[(x - 65, 35), (x + 65, 35), (x + 65, 165), (x - 65, 165)] for x in (100, 300)]
    assert iou(engine.segment(image, Contour(rings)).mask, left | right) > 0.97
    assert iou(engine.segment(image, Contour(rings[:1])).mask, left) > 0.97


def test_a_thin_part_survives_in_a_large_photograph(engine, photos):
    body, line = star(1800, 2400), np.zeros((1800, 2400), np.uint8)
    stalk = (cv2.line(line, (1200, 900), (2040, 270), 1, thickness=3) > 0) & ~body
    image = collage(photos, body | stalk)
    masks = [engine.segment(image, Box(240 - by, 180 - by, 2160 + by, 1620 + by)).mask for by in (-8, 0, 2, 8)]
    assert np.mean([mask[stalk] for mask in masks]) > 0.8
    assert min(iou(mask, body | stalk) for mask in masks) > 0.99


def test_a_glow_in_the_sky_between_scattered_objects_is_left_out():
    rows, columns = np.indices((300, 400))
    centres = [(80, 90), (80, 310), (220, 90), (220, 310), (150, 200)]
    balloons = np.any([np.hypot(rows - y, columns - x) < 45 for y, x in centres], axis=0)
    glow = 20 * np.exp(-(np.hypot((rows - 150) / 70, (columns - 200) / 100) ** 2))
    sky = np.random.default_rng(0).normal((90, 130, 180), 2, (300, 400, 3)) + glow[..., None]
    image = np.where(balloons[..., None], (200, 40, 30), sky).astype(np.uint8)
    assert iou(suffice.load_engine("grabcut").segment(image, Box(42, 32, 358, 268)).mask, balloons) > 0.97


def test_a_faint_cell_is_not_reduced_to_its_bright_fibres():
    rows, columns = np.indices((160, 160)) - 80
    cell = np.hypot(rows, columns) < 50
    fibres = cell & (np.minimum(abs(rows), abs(columns)) <= 1)
    grey = np.random.default_rng(0).normal(110, 3, cell.shape) + 6 * cell + 60 * fibres
    image = np.dstack([grey] * 3).astype(np.uint8)
    assert iou(suffice.load_engine("grabcut").segment(image, Box(28, 28, 133, 133)).mask, cell) > 0.9


def test_a_hole_stays_open(engine, photos):
    radius = np.hypot(*(np.indices((400, 400)) - 200))
    ring = (radius < 150) & (radius > 70)
    assert iou(engine.segment(collage(photos, ring), Box(45, 45, 355, 355)).mask, ring) > 0.95


@pytest.mark.parametrize("prompt", [Box(40, 40, 360, 160), Contour([[(35, 35), (365, 35), (365, 165), (35, 165)]])])
def test_a_negative_click_removes_what_it_is_on_and_spares_the_rest(engine, prompt):
    left, right = two_discs()
    image = np.full((200, 400, 3), (90, 120, 170), np.uint8)
    image[left], image[right] = (230, 120, 20), (220, 200, 40)
    before = engine.segment(image, prompt, [Click(100, 100), Click(300, 100)]).mask
    after = engine.segment(image, prompt, [Click(100, 100), Click(300, 100, positive=False)]).mask
    assert before[right].mean() > 0.9 and after[right].mean() < 0.1 and after[left].mean() > 0.9


@pytest.mark.parametrize("prompt", [Box(40, 40, 125, 160), Contour([[(40, 40), (128, 40), (128, 160), (40, 160)]])])
def test_a_positive_click_reaches_past_the_prompt(engine, photos, prompt):
    left, right = two_discs()
    mask = engine.segment(collage(photos, left | right), prompt, [Click(140, 100)]).mask
    assert mask[92:108, 120:147].all() and not mask[right].any()


def test_clicks_alone_find_a_real_flower(engine, photos):
    image = suffice.load_image(photos["flower"])
    clicked = engine.segment(image, clicks=[Click(310, 230), Click(220, 200), Click(380, 300)])
    assert iou(clicked.mask, engine.segment(image, FLOWER).mask) > 0.9


@pytest.mark.parametrize(
    ("prompt", "clicks", "message"),
    [
        (None, [], "Give a box"),
        (None, [Click(5, 5, positive=False)], "a positive click"),
        (FLOWER, [Click(700, 5)], "outside this 640 x 427 image"),
        (Box(5, 5, 6, 6), [Click(5, 5, positive=False)], "leave nothing"),
        (Box(50, 50, 50, 90), [], "encloses no pixel"),
        (Box(700, 50, 900, 90), [], "encloses no pixel"),
    ],
)
def test_prompts_that_mark_nothing_get_a_message(engine, photos, prompt, clicks, message):
    with pytest.raises(suffice.SufficeError, match=message):
        engine.segment(suffice.load_image(photos["flower"]), prompt, clicks)


@pytest.mark.parametrize(
    "prompt",
    [
        Box(0, 0, 640, 427),
        Box(455, 380, 160, 75),
        Box(-500, 60, 470, 900),
        Contour([[(150, 70), (460, 70), (460, 390), (150, 390), (150, 60), (170, 60), (170, 90)]]),
    ],
    ids=["whole image", "backwards", "partly outside", "crossing itself"],
)
def test_odd_prompts_still_find_the_flower(engine, photos, prompt):
    image = suffice.load_image(photos["flower"])
    flower, mask = engine.segment(image, FLOWER).mask, engine.segment(image, prompt).mask
    assert mask[flower].mean() > 0.9 and iou(mask, flower) > 0.5


def test_an_object_three_pixels_wide(engine, photos):
    wire = fill(Box(200, 40, 203, 260), 300, 400)
    assert iou(engine.segment(collage(photos, wire), Box(197, 37, 206, 263)).mask, wire) > 0.6


@pytest.mark.parametrize(
    "prompt", [Box(50, 50, 200, 150), Box(0, 0, 300, 200), Contour([[(9, 9), (290, 9), (99, 190)]])]
)
def test_a_flat_image_gets_a_mask_that_is_not_trusted(engine, prompt):
    result = engine.segment(np.full((200, 300, 3), 90, np.uint8), prompt)
    assert result.mask.any() and result.confidence < 0.5


def test_confidence_is_higher_for_a_distinct_object_than_for_a_patch_of_background(engine, photos):
    flower = engine.segment(suffice.load_image(photos["flower"]), FLOWER)
    foliage = engine.segment(suffice.load_image(photos["china"]), Box(380, 330, 560, 400))
    assert flower.confidence > max(0.85, foliage.confidence + 0.1)


def test_the_same_prompt_gives_the_same_mask(engine, photos):
    image = suffice.load_image(photos["coffee"])
    first, second = (engine.segment(image, Box(70, 10, 490, 395)).mask for _ in range(2))
    assert (first == second).all()


PLACES = st.tuples(st.floats(-0.5, 1.5), st.floats(-0.5, 1.5))
# Few images, since SAM encodes each.
IMAGES = st.sampled_from([((1, 1), 256), ((2, 300), 256), ((90, 3), 2), ((120, 160), 1), ((300, 280), 256)])


def noise(shape, colours):
    return np.random.default_rng(0).integers(0, colours, (*shape, 3), np.uint8)


def drawn(points, shape):
    points = np.array(points) * shape[::-1]
    return Box(*points.ravel()) if len(points) == 2 else Contour([points])


@given(IMAGES, st.lists(PLACES, min_size=2, max_size=6))
def test_any_prompt_gives_a_mask_inside_it_or_a_message(engine, look, points):
    image, prompt = noise(*look), drawn(points, look[0])
    region = fill(prompt, *look[0])
    if not region.any():
        with pytest.raises(suffice.SufficeError, match="encloses no pixel"):
            engine.segment(image, prompt)
        return
    result = engine.segment(image, prompt)
    assert result.mask.any() and region[result.mask].all()
    assert 0 <= result.confidence <= 1


@given(
    IMAGES,
    st.sampled_from([None, [(0.2, 0.2), (0.7, 0.9)], [(0, 0), (1, 0.1), (0.3, 1)]]),
    st.lists(st.tuples(st.floats(0, 0.999), st.floats(0, 0.999), st.booleans()), min_size=1, max_size=4),
)
def test_every_click_is_obeyed_and_of_two_on_one_pixel_the_later(engine, look, points, marks):
    (height, width), prompt = look[0], points and drawn(points, look[0])
    clicks = [Click(x * width, y * height, positive) for x, y, positive in marks]
    wanted = {(int(click.y), int(click.x)): click.positive for click in clicks}
    assume(any(wanted.values()))
    result = engine.segment(noise(*look), prompt, clicks)
    assert {pixel: result.mask[pixel] for pixel in wanted} == wanted
    assert 0 <= result.confidence <= 1


@pytest.mark.parametrize("side", [512, 672])
def test_a_reversed_read_only_view_gives_the_same_mask(engine, photos, side):
    image, box = cv2.resize(suffice.load_image(photos["flower"]), (side, side)), Box(100, 80, 400, 500)
    view = image[..., ::-1].copy()[..., ::-1]  # as from OpenCV's BGR
    view.flags.writeable = False
    assert (engine.segment(view, box).mask == engine.segment(image, box).mask).all()


def test_other_arrays_are_refused(engine):
    with pytest.raises(suffice.SufficeError, match="H x W x 3 uint8"):
        engine.segment(np.zeros((9, 9)), Box(1, 1, 5, 5))


def test_the_command_writes_the_mask_that_the_api_gives(run, photos):
    ring = [(160, 200), (300, 60), (460, 200), (320, 390)]
    image = suffice.load_image(photos["flower"])
    for arguments, prompt, clicks in [
        (["--box", "160, 75, 455, 380"], FLOWER, []),
        (["--contour", " ".join(f"{x},{y}" for x, y in ring)], Contour([ring]), []),
        (["--click", "310,230", "--negative-click", "220,200"], None, [Click(310, 230), Click(220, 200, False)]),
    ]:
        printed = json.loads(run("segment", photos["flower"], *arguments, "-o", "mask.png", "--json").out)
        expected = suffice.load_engine().segment(image, prompt, clicks).mask
        assert (np.array(PIL.Image.open("mask.png")) == expected * 255).all()
        assert printed["pixels"] == expected.sum()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give either --box"),
        (["--box", "1,2,3"], "pairs of numbers"),
        (["--box", "1,2,3,4,5,6"], "four numbers"),
        (["--box", "900,900,950,950"], "no pixel of this 640 x 427 image"),
        (["--box", "1,2,30,40", "--engine", "magic"], "Choose from: grabcut, sam2"),
    ],
)
def test_the_command_names_mistakes(run, photos, arguments, message):
    assert message in run("segment", photos["flower"], "-o", "mask.png", *arguments, check=False).refusal


def test_the_api_and_the_command_line_start_without_heavy_imports():
    script = "import sys, suffice.cli; suffice.load_engine(); print({'torch', 'sklearn', 'flask'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
