import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file
from transformers import Sam2Config, Sam2Model

import suffice
from suffice import Box, Click
from suffice.imaging.images import resize
from suffice.imaging.shapes import fill, iou
from suffice.runtime import priority
from suffice.segment.sam import encoder, weights
from suffice.segment.sam.engine import closest_tile
from suffice.segment.sam.network import Hardware, SamNetwork

pytestmark = pytest.mark.slow
SIDE = 256  # needs padded windows, as 512 does


@pytest.fixture(scope="module")
def network():
    return SamNetwork(None, Hardware(torch.device("cpu"), torch.float32, SIDE))


@pytest.fixture
def encodings(monkeypatch):
    """Grows by one for each image that is encoded."""
    calls, encode = [], encoder.Encoder.encode
    monkeypatch.setattr(encoder.Encoder, "encode", lambda *arguments: (calls.append(1), encode(*arguments))[1])
    return calls


def whole(image):
    return Box(0, 0, *image.shape[1::-1])


def test_our_forward_pass_gives_what_transformers_does(network, photos):
    config = Sam2Config.from_pretrained(weights.NAME, revision=weights.REVISION)
    config.prompt_encoder_config.image_size = SIDE
    config.vision_config.backbone_feature_sizes = [[SIDE // stride] * 2 for stride in (4, 8, 16)]
    reference = Sam2Model.from_pretrained(weights.NAME, revision=weights.REVISION, config=config).eval()
    image = resize(suffice.load_image(photos["chelsea"]), height=SIDE, width=SIDE)
    guess = np.random.default_rng(0).normal(0, 2, (SIDE // 4, SIDE // 4)).astype(np.float32)

    ours = network.view(image, whole(image)).decode(Box(20, 10, 200, 250), [Click(90, 99), Click(9, 9, False)], guess)
    pixels = (torch.tensor(image) / 255 - torch.tensor(encoder.MEAN)) / torch.tensor(encoder.DEVIATION)
    with torch.inference_mode():
        theirs = reference(
            pixel_values=pixels.permute(2, 0, 1)[None],
            input_boxes=torch.tensor([[[20, 10, 200, 250]]]) - 0.5,  # it counts from the first pixel's centre
            input_points=torch.tensor([[[[90, 99], [9, 9]]]]) - 0.5,
            input_labels=torch.tensor([[[1, 0]]]),
            input_masks=torch.tensor(guess)[None, None],
        )
    np.testing.assert_allclose(ours.logits[1:], theirs.pred_masks[0, 0], atol=0.01)
    np.testing.assert_allclose(ours.scores[1:], theirs.iou_scores[0, 0], atol=0.001)


def test_an_image_is_encoded_once_by_its_content_however_many_ask_at_once(network, photos, encodings):
    images = [suffice.load_image(photos[name]) for name in ("coins", "rocket") * 3]
    with ThreadPoolExecutor(6) as pool:
        views = list(pool.map(lambda image: network.view(image, whole(image)), images))
    assert len(encodings) == 2
    assert views[0].embedding is views[2].embedding is not views[1].embedding

    images[0][:40] = 0
    network.view(images[0], whole(images[0]))
    assert len(encodings) == 3


def test_a_prepared_image_is_not_encoded_again(sam, photos, encodings):
    image = suffice.load_image(photos["china"])[7:]  # unlike any other test's
    sam.prepare(image)
    sam.segment(image.copy(), Box(60, 40, 340, 420))
    assert len(encodings) == 1


def test_background_encoding_stands_still_for_a_live_prompt_unless_that_needs_it(network, photos, monkeypatch):
    image, paused, sleep = suffice.load_image(photos["camera"]), threading.Event(), priority.time.sleep
    monkeypatch.setattr(priority.time, "sleep", lambda seconds: (paused.set(), sleep(seconds)))
    with ThreadPoolExecutor(1) as pool, priority.urgent():
        background = pool.submit(network.view, image, whole(image))
        assert paused.wait(60)
        network.view(image[::-1], whole(image))
        assert not background.done()
        assert network.view(image, whole(image)).embedding is background.result(60).embedding


def test_a_small_object_in_a_large_photograph_gets_a_closer_view(sam, photos):
    small = resize(suffice.load_image(photos["coffee"]), height=100, width=150)
    large = resize(suffice.load_image(photos["rocket"]), height=3000, width=4000)
    large[700:800, 2900:3050] = small
    found = sam.segment(large, Box(2949, 722, 2994, 750)).mask[700:800, 2900:3050]
    rows, columns = np.indices(found.shape)
    assert iou(found, np.hypot((columns - 71.5) / 20.5, (rows - 36) / 12.3) < 1) > 0.85


@given(st.integers(50, 9000), st.integers(50, 9000), st.floats(0, 1), st.floats(0, 1), st.integers(1, 50))
def test_a_tile_lies_in_the_image_and_holds_the_place(width, height, across, down, size):
    left, top = int(across * (width - size)), int(down * (height - size))
    tile = closest_tile(Box(0, 0, width, height), Box(left, top, left + size, top + size), size, 672)
    assert 0 <= tile.x0 <= left and left + size <= tile.x1 <= width
    assert 0 <= tile.y0 <= top and top + size <= tile.y1 <= height


def test_cpus_without_bfloat16_find_the_same_flower(sam, photos):
    image, box = suffice.load_image(photos["flower"]), Box(160, 75, 455, 380)
    mask = type(sam)(SamNetwork(None, Hardware(torch.device("cpu"), torch.float32, 512))).segment(image, box).mask
    assert iou(mask, sam.segment(image, box).mask) > 0.97 and iou(mask, fill(box, 427, 640)) < 0.7


@pytest.mark.parametrize("content", [None, "damaged", "another model"])
def test_a_missing_model_says_what_to_fetch_and_where_to_put_it(run, photos, monkeypatch, content):
    monkeypatch.setenv("SUFFICE_SAM2", ".")
    if content == "damaged":
        Path(weights.FILE).write_text("<html>")
    elif content:
        save_file({"weight": torch.zeros(1)}, weights.FILE)
    arguments = photos["flower"], "--box", "1,2,30,40", "--engine", "sam2", "-o", "mask.png"
    refusal = run("segment", *arguments, check=False).refusal
    assert "facebook/sam2.1-hiera-tiny" in refusal and "model.safetensors" in refusal and "SUFFICE_SAM2" in refusal
