from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import suffice
from suffice.datasets.example import Example, Marks, Truth
from suffice.evaluate.papers import ambiguity, descriptors, difficulty, effort, imagenet, superpixels
from suffice.evaluate.papers.fine_tuning import LastBlock
from suffice.evaluate.papers.svm import Svm
from suffice.evaluate.papers.tools import global_features, separability
from suffice.forecast.backbone import Backbone
from suffice.forecast.foreground import shrink
from suffice.imaging.shapes import Box, fill, iou
from suffice.segment.graph import PixelGraph
from suffice.settings import Settings


def patch(*box, size=64):
    return fill(Box(*box), size, size)


@given(arrays(np.uint8, (3, 3, 3)), arrays(float, 9, elements=st.floats(-6, 6)))
def test_min_marginals_are_those_of_brute_force(image, odds):
    graph = PixelGraph(image, np.ones((3, 3), bool), np.zeros((3, 3), bool), smoothness=2)
    first, second, ties, _ = graph._edges
    labellings = np.array(list(product((False, True), repeat=9)))
    energies = (labellings[:, first] != labellings[:, second]) @ ties - labellings @ odds
    wanted = [abs(energies[label].min() - energies[~label].min()) for label in labellings.T]
    assert graph.flip_costs(odds, np.arange(9)) == pytest.approx(wanted, abs=1e-4)


def test_the_seventeen_features_tell_a_flower_from_a_piece_of_foliage(photos):
    image = shrink(suffice.load_image(photos["flower"]))
    segments = superpixels.superpixels(image)

    def describe(box, mask):
        return difficulty.describe(image, fill(box, *image.shape[:2]), mask, segments)

    around, aside = Box(55, 24, 160, 134), Box(5, 60, 50, 140)
    easy = describe(around, suffice.load_engine("grabcut").segment(image, around).mask)
    hard = describe(aside, fill(Box(15, 80, 40, 120), *image.shape[:2]))
    assert len(easy) == 17 and np.isfinite([*easy.values(), *hard.values()]).all()
    for name in ("colour_rgb", "colour_lab", "colour_nearby", "colour_kl", "alignment", "uncertainty_5"):
        assert easy[name] > hard[name], name
    for histogram in ("orientation", "uncertainty"):
        assert sum(value for name, value in easy.items() if name.startswith(histogram)) == pytest.approx(1)


def test_smoothing_snaps_to_the_object_and_related_images_mend_a_miss():
    square, shifted, missed = (patch(a, a, b, b, size=224) for a, b in ((60, 160), (75, 175), (0, 40)))
    image = np.full((224, 224, 3), (20, 60, 200), np.uint8)
    image[square], image[missed] = (220, 40, 40), (30, 90, 40)
    segments = superpixels.superpixels(image)
    (smoothed,), (alone,) = (superpixels.estimate([image], [segments], [each]) for each in (shifted, missed))
    assert iou(smoothed, square) > 0.85 > iou(shifted, square) and iou(alone, square) == 0
    assert iou(superpixels.estimate([image] * 5, [segments] * 5, [shifted] * 4 + [missed])[-1], square) > 0.85


def test_otsu_separability_is_the_share_of_variance_between_two_classes():
    grey = np.array([[0, 20, 200, 220]], np.uint8)[..., None].repeat(3, axis=2)
    assert separability(grey) == pytest.approx(10_000 / 10_100)
    assert global_features(grey * 0).tolist() == [1, 0, 0, 0] * 3 + [0, 0]


def test_a_second_salient_object_lowers_the_windows_lead():
    one = patch(8, 20, 24, 40).astype(np.float32)
    two = one + 0.8 * patch(40, 20, 56, 40)
    assert ambiguity.window_lead(one) > 0.5 and ambiguity.window_lead(two) == pytest.approx(0.2, abs=0.01)
    assert (ambiguity.salient_objects(one), ambiguity.salient_objects(two)) == (1, 2)


def test_the_linear_svm_finds_the_telling_feature_and_the_cubic_one_a_ring():
    features, groups = np.random.default_rng(0).normal(size=(200, 2)), np.arange(200) // 4
    linear = Svm.linear(features, features[:, 1] < 0, groups)
    assert linear.weights[1] < -5 * abs(linear.weights[0])
    assert linear.guess(np.array([[0, -2], [0, 2]]))[:, 1].round().tolist() == [1, 0]
    cubic = Svm.cubic(features, np.hypot(*features.T) < 1, groups)
    assert cubic.guess(np.array([[0, 0], [0, 2], [-2, 0]]))[:, 1].round().tolist() == [1, 0, 0]
    with pytest.raises(suffice.SufficeError, match="same label"):
        Svm.linear(features, groups == 0, groups)


def test_the_shortened_last_block_gives_the_backbones_own_class_token(photos):
    backbone = Backbone(Settings(precision="float32"))
    tokens = backbone.tokens(suffice.load_image(photos["coffee"]))[None, :, -1].float()
    with torch.no_grad():
        whole = backbone.model.layernorm(backbone.model.encoder.layer[-1](tokens))[:, 0]
        assert torch.allclose(LastBlock(backbone).embed(tokens), whole, atol=1e-3)


def stripes(is_upright, period=8):
    waves = np.indices((128, 128))[int(is_upright)] // (period // 2) % 2
    return (waves[..., None].repeat(3, axis=2) * 200).astype(np.uint8)


def test_gist_finds_the_direction_and_the_scale_of_stripes():
    def strongest(image):
        return np.unravel_index(descriptors.gist(image).reshape(4, 8, 16).mean(axis=2).argmax(), (4, 8))

    assert strongest(stripes(True, 4)) == (0, 0) and strongest(stripes(False, 4)) == (0, 4)
    assert strongest(stripes(True, 20)) == (3, 0)


def test_fisher_vectors_are_normalised_and_put_an_image_nearest_its_own_crop(photos):
    images = [suffice.load_image(photos[name]) for name in ("coffee", "rocket", "flower", "chelsea")]
    found = list(map(descriptors.patches, [*images, images[0][4:, 4:]]))
    vectors = descriptors.fisher_vectors(found, np.arange(5) < 4)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1) and (vectors[:4] @ vectors[4]).argmax() == 0


def test_effort_prediction_learns_that_busy_images_take_longer():
    def example(number):
        image, mask = np.full((96, 96, 3), 30, np.uint8), np.zeros((96, 96), bool)
        for place in np.random.default_rng(number).permutation(16)[: 12 if number % 2 else 1]:
            mask[place // 4 * 24 + 4 :, place % 4 * 24 + 4 :][:16, :16] = True
        image[mask] = 220
        return Example("set", str(number), lambda: image, lambda *_: Marks([Truth(mask, mask | True)]), True)

    predictor, seen = effort.EffortPredictor.of(list(map(example, range(16)))), np.arange(16) < 12
    assert effort.corners(patch(8, 8, 40, 40)) == 4
    assert (predictor.ease(seen, ~seen) > 0.5).tolist() == [True, False, True, False]


@pytest.mark.slow
def test_our_pass_through_vgg16_recognises_a_cat_and_a_cup_of_coffee(photos):
    networks = imagenet.ImageNetNetworks(Settings())
    found = networks.read([suffice.load_image(photos[name]) for name in ("chelsea", "coffee")])
    weight, bias = networks._layer("head.fc")
    cat, coffee = (int((weight @ each.fc7 + bias).argmax()) for each in found)
    assert 281 <= cat <= 285 and coffee in (967, 968)  # ImageNet's five cats, and its espresso and cup
    assert torch.allclose(networks.vgg_top()[:2](found[0].fc6[None])[0], found[0].fc7, atol=1e-3)
