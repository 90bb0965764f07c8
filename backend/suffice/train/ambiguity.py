"""Training the ambiguity model."""

from collections.abc import Sequence

import numpy as np

from suffice.forecast.ambiguity import AmbiguityModel, describe_content, describe_signs
from suffice.forecast.backbone import Backbone
from suffice.runtime.progress import Track
from suffice.runtime.threads import in_threads
from suffice.train.networks import fit_networks
from suffice.train.regression import cross_fit, fit_logistic, untrained
from suffice.train.samples import Sample, assign_folds

NETWORKS = 5
CONTENT_VARIANCE = 1.0  # shared among all of its features
VERDICT_VARIANCE = 0.25  # for each sign


def fit_ambiguity(
    samples: Sequence[Sample], start: AmbiguityModel | None, backbone: Backbone, track: Track
) -> AmbiguityModel:
    """Samples without a label still show the networks what objects and their rivals look like."""
    useful = [each for each in samples if each.ambiguous is not None or each.maps is not None]
    networks, stranger = fit_networks(useful, start.networks if start else NETWORKS, judging=True, track=track)
    judged = [each for each in useful if each.ambiguous is not None]
    labels = np.array([each.ambiguous for each in judged], float)

    features = np.array([describe_content(each.view.tokens) for each in judged])
    variances = np.full(features.shape[1], CONTENT_VARIANCE / features.shape[1])
    first = start.content if start else untrained(features)
    content, unseen = cross_fit(first, features, labels, variances, assign_folds(judged, 10))

    def describe(sample: Sample) -> np.ndarray:
        return describe_signs([stranger[sample]], sample.example.read_image(), sample.view.tokens, backbone)

    signs = np.column_stack([list(track(in_threads(describe, judged), "Looking closer", len(judged))), unseen])
    variances = np.full(signs.shape[1], VERDICT_VARIANCE)
    verdict = fit_logistic(start.verdict if start else untrained(signs), signs, labels, variances)
    return AmbiguityModel(networks, content, verdict)


def forecast_ambiguity(
    model: AmbiguityModel, samples: Sequence[Sample], backbone: Backbone, track: Track
) -> np.ndarray:
    found = in_threads(lambda each: model.probability(each.example.read_image(), each.view.tokens, backbone), samples)
    return np.array(list(track(found, "Forecasting ambiguity", len(samples))))
