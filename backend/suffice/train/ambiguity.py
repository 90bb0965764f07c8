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
    """Train the ambiguity model, from `start` or afresh.

    Samples without a label still show the networks what objects and their rivals look like.
    """
    useful = [sample for sample in samples if sample.ambiguous is not None or sample.maps is not None]
    networks, unseen_by = fit_networks(useful, start.networks if start else NETWORKS, judging=True, track=track)
    judged = [sample for sample in useful if sample.ambiguous is not None]
    labels = np.array([sample.ambiguous for sample in judged], float)

    features = np.array([describe_content(sample.view.tokens) for sample in judged])
    variances = np.full(features.shape[1], CONTENT_VARIANCE / features.shape[1])
    first = start.content if start else untrained(features)
    content, unseen = cross_fit(first, features, labels, variances, assign_folds(judged, 10))

    looks_closer = start is not None and start.looks_closer

    def describe(sample: Sample) -> np.ndarray:
        closer = (sample.example.read_image(), backbone) if looks_closer else None
        return describe_signs([unseen_by[sample]], sample.view.tokens, closer)

    signs = np.column_stack([list(track(in_threads(describe, judged), "Reading the signs", len(judged))), unseen])
    variances = np.full(signs.shape[1], VERDICT_VARIANCE)
    verdict = fit_logistic(start.verdict if start else untrained(signs), signs, labels, variances)
    return AmbiguityModel(networks, content, verdict, looks_closer)


def forecast_ambiguity(
    model: AmbiguityModel, samples: Sequence[Sample], backbone: Backbone, track: Track
) -> np.ndarray:
    """Return each sample's chance of being ambiguous."""
    found = in_threads(
        lambda sample: model.probability(sample.example.read_image(), sample.view.tokens, backbone), samples
    )
    return np.array(list(track(found, "Forecasting ambiguity", len(samples))))
