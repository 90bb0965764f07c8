"""Comparing the ambiguity forecast with Gurari et al.'s methods, by cross-validation."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from torch import Tensor, nn

from suffice.datasets.example import Example
from suffice.errors import SufficeError
from suffice.evaluate.comparison import OURS, Comparison, Guesses
from suffice.evaluate.folds import ComparedSamples
from suffice.evaluate.papers import ambiguity as baselines
from suffice.evaluate.papers import descriptors
from suffice.evaluate.papers.fine_tuning import LastBlock, fine_tuned
from suffice.evaluate.papers.imagenet import ImageNetNetworks
from suffice.forecast.ambiguity import describe_content
from suffice.forecast.backbone import Backbone
from suffice.forecast.network import read_scene
from suffice.runtime.progress import Track
from suffice.runtime.threads import one_core_a_thread
from suffice.settings import Settings
from suffice.train.ambiguity import fit_ambiguity, forecast_ambiguity
from suffice.train.samples import Sampler

log = logging.getLogger(__name__)

AT_ONCE = 8  # images that go through the ImageNet networks together


def compare(
    examples: Sequence[Example], side: str, folds: int, with_cnn: bool, settings: Settings, track: Track
) -> tuple[Comparison, list[Example]]:
    """Train every method on each fold, and return its guesses on the images that were held out, and those images.

    As in the paper, a yes is an image with one clear object. Images that have only a mask train the saliency.
    """
    backbone = Backbone(settings)
    with one_core_a_thread():
        samples = Sampler(backbone, {}, track).samples(examples)
    rows = ComparedSamples.of([sample for sample in samples if sample.ambiguous is not None], side, "ambiguity labels")
    is_clear = np.array([not sample.ambiguous for sample in rows.samples])
    _require_both_labels(rows, is_clear)
    pictures = [sample.view.small for sample in rows.samples]
    patches = list(map(descriptors.patches, pictures))
    svm_features = {
        "SVM on deep features": np.array([describe_content(sample.view.tokens) for sample in rows.samples]),
        "SVM on HOG": np.array(list(map(descriptors.gradients, pictures))),
        "SVM on GIST": np.array(list(map(descriptors.gist, pictures))),
    }
    tops: dict[str, tuple[Callable[[], nn.Module], list[Tensor]]] = {  # that are fine-tuned, and what they read
        "Fine-tuned last block": (lambda: LastBlock(backbone), [sample.view.tokens[:, -1] for sample in rows.samples])
    }
    if with_cnn and (networks := _imagenet_networks(settings)):
        batches = [pictures[start : start + AT_ONCE] for start in range(0, len(pictures), AT_ONCE)]
        found = [each for batch in track(batches, "Running VGG16", len(batches)) for each in networks.read(batch)]
        svm_features["SVM on VGG16"] = np.array([each.fc7.numpy() for each in found])
        svm_features["SVM on ResNet-18"] = np.array([each.resnet.numpy() for each in found])
        tops["Fine-tuned VGG16"] = networks.vgg_top, [each.fc6 for each in found]
    guessed: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((len(is_clear), 2)))  # a score and a chance
    scores: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(is_clear)))  # of the methods without a chance
    for held_out in rows.folds(folds):
        seen = ~held_out
        unseen = rows.pick(held_out)
        unseen_groups = set(rows.groups[held_out])
        with one_core_a_thread():
            training = [sample for sample in samples if sample.example.group not in unseen_groups]
            model = fit_ambiguity(training, None, backbone, track)
            guessed[OURS][held_out] = 1 - forecast_ambiguity(model, unseen, backbone, track)[:, None]
        for name, (top, inputs) in tops.items():
            guessed[name][held_out] = fine_tuned(top(), inputs, rows.samples, is_clear, seen)
        svm_features["SVM on Fisher vectors"] = descriptors.fisher_vectors(patches, seen)
        for name, features in svm_features.items():
            guessed[name][held_out] = baselines.cubic_svm(
                features[seen], is_clear[seen], rows.groups[seen], features[held_out]
            )
        maps = [read_scene(model.networks, sample.view.tokens).saliency for sample in unseen]
        scores["Saliency windows"][held_out] = [baselines.window_lead(saliency) for saliency in maps]
        scores["Salient objects"][held_out] = [-baselines.salient_objects(saliency) for saliency in maps]
    methods = {name: Guesses.of(columns, is_clear) for name, columns in guessed.items()}
    methods |= {name: Guesses(column) for name, column in scores.items()}
    comparison = Comparison("one clear object", rows.datasets, rows.groups, is_clear, methods)
    return comparison.subset(rows.scored), [sample.example for sample in rows.pick(rows.scored)]


def _imagenet_networks(settings: Settings) -> ImageNetNetworks | None:
    try:
        return ImageNetNetworks(settings)
    except SufficeError as error:
        log.warning("%s They are left out of the comparison, as with --no-cnn.", error)
        return None


def _require_both_labels(rows: ComparedSamples, labels: np.ndarray) -> None:
    for members in rows.sets:
        if len(set(labels[members & rows.scored])) < 2:
            raise SufficeError(f"Every scored image of {rows.datasets[members][0]} has the same ambiguity label.")
