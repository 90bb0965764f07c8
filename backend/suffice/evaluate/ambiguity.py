"""The ambiguity forecast against Gurari et al.'s methods, by cross-validation."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from suffice.datasets.example import Example
from suffice.errors import SufficeError
from suffice.evaluate.comparison import OURS, Comparison, Guesses
from suffice.evaluate.folds import Rows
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

WINDOWS, COUNT = "Saliency windows", "Salient objects"


def compare(examples: Sequence[Example], side: str, folds: int, settings: Settings, track: Track) -> Comparison:
    """As in the paper, a yes is an image with one clear object. Images that have only a mask train the saliency."""
    backbone = Backbone(settings.backbone)
    with one_core_a_thread():
        samples = Sampler(backbone, {}, track).samples(examples)
    rows = Rows.of([each for each in samples if each.ambiguous is not None], side, "ambiguity labels")
    clear = np.array([not each.ambiguous for each in rows.samples])
    for members in rows.sets:
        if len(set(clear[members & rows.scored])) < 2:
            raise SufficeError(f"Every scored image of {rows.datasets[members][0]} has the same ambiguity label.")
    features = {
        "SVM on deep features": np.array([describe_content(each.view.tokens) for each in rows.samples]),
        "SVM on HOG": np.array([baselines.gradients(each.view.small) for each in rows.samples]),
    }
    found: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((len(clear), 2)))  # a score and a chance
    for out in rows.folds(folds):
        unseen, kept_out = rows.pick(out), set(rows.groups[out])
        with one_core_a_thread():
            model = fit_ambiguity([s for s in samples if s.example.group not in kept_out], None, backbone, track)
            found[OURS][out] = 1 - forecast_ambiguity(model, unseen, backbone, track)[:, None]
        found["Fine-tuned last block"][out] = fine_tuned(backbone, rows.pick(~out), clear[~out], unseen)
        for name, each in features.items():
            found[name][out] = baselines.cubic_svm(each[~out], clear[~out], rows.groups[~out], each[out])
        maps = [read_scene(model.networks, each.view.tokens).saliency for each in unseen]
        found[WINDOWS][out, 0] = [baselines.window_lead(each) for each in maps]
        found[COUNT][out, 0] = [-baselines.salient_objects(each) for each in maps]
    methods = {
        n: Guesses(each[:, 0]) if n in (WINDOWS, COUNT) else Guesses.of(each, clear) for n, each in found.items()
    }
    return Comparison("one clear object", rows.datasets, rows.groups, clear, methods).rows(rows.scored)
