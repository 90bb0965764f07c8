"""Comparing the ambiguity forecast with Gurari et al.'s methods, by cross-validation."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from suffice.datasets.example import Example
from suffice.errors import SufficeError
from suffice.evaluate.comparison import OURS, Comparison, Guesses
from suffice.evaluate.folds import ComparedSamples
from suffice.evaluate.papers import ambiguity as baselines
from suffice.evaluate.papers.fine_tuning import fine_tuned
from suffice.forecast.ambiguity import describe_content
from suffice.forecast.backbone import Backbone
from suffice.forecast.network import read_scene
from suffice.runtime.progress import Track
from suffice.runtime.threads import one_core_a_thread
from suffice.settings import Settings
from suffice.train.ambiguity import fit_ambiguity, forecast_ambiguity
from suffice.train.samples import Sampler


def compare(examples: Sequence[Example], side: str, folds: int, settings: Settings, track: Track) -> Comparison:
    """Train every method on each fold, and return its guesses on the images that were held out.

    As in the paper, a yes is an image with one clear object. Images that have only a mask train the saliency.
    """
    backbone = Backbone(settings)
    with one_core_a_thread():
        samples = Sampler(backbone, {}, track).samples(examples)
    rows = ComparedSamples.of([sample for sample in samples if sample.ambiguous is not None], side, "ambiguity labels")
    is_clear = np.array([not sample.ambiguous for sample in rows.samples])
    _require_both_labels(rows, is_clear)
    svm_features = {
        "SVM on deep features": np.array([describe_content(sample.view.tokens) for sample in rows.samples]),
        "SVM on HOG": np.array([baselines.gradients(sample.view.small) for sample in rows.samples]),
    }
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
        guessed["Fine-tuned last block"][held_out] = fine_tuned(backbone, rows.pick(seen), is_clear[seen], unseen)
        for name, features in svm_features.items():
            guessed[name][held_out] = baselines.cubic_svm(
                features[seen], is_clear[seen], rows.groups[seen], features[held_out]
            )
        maps = [read_scene(model.networks, sample.view.tokens).saliency for sample in unseen]
        scores["Saliency windows"][held_out] = [baselines.window_lead(saliency) for saliency in maps]
        scores["Salient objects"][held_out] = [-baselines.salient_objects(saliency) for saliency in maps]
    methods = {name: Guesses.of(columns, is_clear) for name, columns in guessed.items()}
    methods |= {name: Guesses(column) for name, column in scores.items()}
    return Comparison("one clear object", rows.datasets, rows.groups, is_clear, methods).subset(rows.scored)


def _require_both_labels(rows: ComparedSamples, labels: np.ndarray) -> None:
    for members in rows.sets:
        if len(set(labels[members & rows.scored])) < 2:
            raise SufficeError(f"Every scored image of {rows.datasets[members][0]} has the same ambiguity label.")
