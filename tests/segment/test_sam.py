import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import hf_hub_download
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file
from transformers import Sam2Config, Sam2Model

import suffice
from suffice import Box, Click
from suffice.compute import pixels
from suffice.imaging.images import resize
from suffice.imaging.shapes import fill, iou
from suffice.runtime import priority
from suffice.segment.engines import build_engine
from suffice.segment.sam import encoder, variants
from suffice.segment.sam.engine import closest_tile
from suffice.segment.sam.network import SamNetwork
from suffice.settings import Settings, load_settings

pytestmark = pytest.mark.slow
SIDE = 256  # at which the attention windows overhang the grid
EXACT = {"device": "cpu", "precision": "float32", "sam_size": SIDE}


@pytest.fixture(scope="module")
def network():
    return SamNetwork(variants.TINY, load_settings().updated(EXACT))


@pytest.fixture
def encodings(monkeypatch):
    """Grows by one for each batch of images that is encoded."""
    calls, standardised = [], encoder.standardised
    monkeypatch.setattr(encoder, "standardised", lambda *arguments: (calls.append(1), standardised(*arguments))[1])
    return calls


@pytest.mark.parametrize("variant", [variants.TINY, variants.BASE], ids=lambda variant: variant.size)
def test_our_forward_pass_gives_all_four_masks_that_transformers_does(variant, photos):
    config = Sam2Config.from_pretrained(variant.name, revision=variant.revision)
    config.prompt_encoder_config.image_size = SIDE
    config.vision_config.backbone_feature_sizes = [[SIDE // stride] * 2 for stride in (4, 8, 16)]
    config.mask_decoder_config.dynamic_multimask_via_stability = False  # or it may put another in the place of mask 0
    reference = Sam2Model.from_pretrained(variant.name, revision=variant.revision, config=config).eval()
    image = resize(suffice.load_image(photos["chelsea"]), height=SIDE, width=SIDE)
    guess = np.random.default_rng(0).normal(0, 2, (SIDE // 4, SIDE // 4)).astype(np.float32)

    view = SamNetwork(variant, load_settings().updated(EXACT)).view(image)
    ours = view.decode(Box(20, 10, 200, 250), [Click(90, 99), Click(9, 9, False)], guess)
    standard = (torch.tensor(image) / 255 - torch.tensor(pixels.MEAN)) / torch.tensor(pixels.DEVIATION)
    for masks, is_multiple in (slice(0, 1), False), (slice(1, 4), True):
        with torch.inference_mode():
            theirs = reference(
                pixel_values=standard.permute(2, 0, 1)[None],
                input_boxes=torch.tensor([[[20, 10, 200, 250]]]) - 0.5,  # it counts from the first pixel's centre
                input_points=torch.tensor([[[[90, 99], [9, 9]]]]) - 0.5,
                input_labels=torch.tensor([[[1, 0]]]),
                input_masks=torch.tensor(guess)[None, None],
                multimask_output=is_multiple,
            )
        np.testing.assert_allclose(ours.logits[masks], theirs.pred_masks[0, 0], atol=0.02)
        np.testing.assert_allclose(ours.scores[masks], theirs.iou_scores[0, 0], atol=0.001)


def test_images_in_one_batch_get_the_embeddings_that_they_get_alone(network, photos):
    squares = [resize(suffice.load_image(photos[name]), height=SIDE, width=SIDE) for name in ("coins", "rocket")]
    together = network._embeddings._run(squares, lambda: None)
    for square, embedding in zip(squares, together, strict=True):
        for name, level in network.view(square).embedding.items():
            np.testing.assert_allclose(embedding[name], level, atol=0.01)


def test_boxes_that_go_together_get_the_masks_that_they_get_alone(sam, photos):
    image, random = suffice.load_image(photos["coins"]), np.random.default_rng(0)
    corners = random.uniform(0, 220, (12, 2)), random.uniform(15, 80, (12, 2))
    boxes = [Box(*corner, *corner + size) for corner, size in zip(*corners, strict=True)]
    for box, together in zip(boxes, sam.segment_boxes(image, boxes), strict=True):
        alone = sam.segment(image, box)
        assert iou(together.mask, alone.mask) > 0.99
        assert together.confidence == pytest.approx(alone.confidence, abs=0.01)


def test_an_image_is_encoded_once_by_its_content_however_many_ask_at_once(network, photos, encodings):
    images = [suffice.load_image(photos[name]) for name in ("coffee", "flower") * 3]
    with ThreadPoolExecutor(6) as pool:
        views = list(pool.map(lambda image: network.view(image), images))
    assert len(encodings) == 2
    assert views[0].embedding is views[2].embedding is not views[1].embedding

    images[0][:40] = 0
    network.view(images[0])
    assert len(encodings) == 3


def test_a_prepared_image_is_not_encoded_again_even_after_a_restart(sam, photos, encodings):
    image, box = suffice.load_image(photos["china"])[7:], Box(60, 40, 340, 420)  # unlike any other test's
    sam.prepare(image)
    before = sam.segment(image.copy(), box)
    after = suffice.load_engine("sam2").segment(image, box)
    assert len(encodings) == 1
    assert np.array_equal(before.mask, after.mask) and before.confidence == after.confidence


def test_background_encoding_stands_still_for_a_live_prompt_unless_that_needs_it(network, photos, monkeypatch):
    image, paused, sleep = suffice.load_image(photos["camera"]), threading.Event(), priority.time.sleep
    monkeypatch.setattr(priority.time, "sleep", lambda seconds: (paused.set(), sleep(seconds)))
    with ThreadPoolExecutor(1) as pool, priority.urgent():
        background = pool.submit(network.view, image)
        assert paused.wait(60)
        network.view(image[::-1])
        assert not background.done()
        assert network.view(image).embedding is background.result(60).embedding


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


@pytest.mark.parametrize(
    "choice", [{"precision": "float32"}, {"precision": "bfloat16", "sam_size": 320}, {"engine": "sam2-small"}], ids=str
)
def test_other_precisions_and_sizes_find_the_same_flower(sam, photos, choice):
    image, box = suffice.load_image(photos["flower"]), Box(160, 75, 455, 380)
    settings = load_settings().updated({"engine": "sam2"} | choice)
    mask = build_engine(settings.engine, settings).segment(image, box).mask
    assert iou(mask, sam.segment(image, box).mask) > 0.96 and iou(mask, fill(box, 427, 640)) < 0.7


def test_the_weights_of_another_size_are_refused_by_name():
    Path("small").mkdir()
    Path("small", variants.FILE).symlink_to(
        hf_hub_download(variants.TINY.name, variants.FILE, revision=variants.TINY.revision)
    )
    with pytest.raises(suffice.SufficeError, match=r"is not SAM 2\.1 small.*in the subfolder small"):
        build_engine("sam2-small", Settings(sam2=Path()))


@pytest.mark.parametrize("content", [None, "damaged", "another model"])
def test_a_missing_model_says_what_to_fetch_and_where_to_put_it(run, photos, monkeypatch, content):
    monkeypatch.setenv("SUFFICE_SAM2", ".")
    if content == "damaged":
        Path(variants.FILE).write_text("<html>")
    elif content:
        save_file({"weight": torch.zeros(1)}, variants.FILE)
    arguments = photos["flower"], "--box", "1,2,30,40", "--engine", "sam2", "-o", "mask.png"
    refusal = run("segment", *arguments, check=False).refusal
    assert "facebook/sam2.1-hiera-tiny" in refusal and "model.safetensors" in refusal and "SUFFICE_SAM2" in refusal
