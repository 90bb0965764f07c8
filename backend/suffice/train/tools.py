"""Training the models of each tool's IoU, and the saliency that they read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from suffice.forecast import tool_features
from suffice.forecast.linear import ToolModel, grade, levels
from suffice.forecast.manifest import PROMPTED, ToolModelKey
from suffice.forecast.network import SceneNetwork, read_scene
from suffice.runtime.progress import Track
from suffice.runtime.threads import in_threads
from suffice.train.networks import fit_networks
from suffice.train.regression import cross_fit, untrained
from suffice.train.samples import Sample, assign_folds

NETWORKS = 3
FOLDS = 5
# The prior variance that each sort of feature shares. Chosen on the tune halves, leaving one set out.
VARIANCES = {"trials": 0.1, "shape": 0.02, "early": 0.1, "late": 0.15}
HEAD_START = 30  # a starting model's errors count as those of this many objects

Readers = Callable[[Sample], Sequence[SceneNetwork]]  # gives the networks that are to read a sample


@dataclass(frozen=True)
class FeatureTable:
    """A row for each object that the engines were tried on."""

    samples: list[Sample]
    features: dict[ToolModelKey, np.ndarray]
    ious: dict[ToolModelKey, np.ndarray]

    def rows(self, wanted: np.ndarray) -> "FeatureTable":
        """Return the table of the rows that are marked."""
        return FeatureTable(
            samples=[self.samples[index] for index in np.flatnonzero(wanted)],
            features={key: features[wanted] for key, features in self.features.items()},
            ious={key: ious[wanted] for key, ious in self.ious.items()},
        )


def fit_saliency(
    samples: Sequence[Sample], start: Sequence[SceneNetwork] | None, track: Track
) -> tuple[list[SceneNetwork], Readers]:
    """Train the saliency networks. Return them, and what gives for each sample the one that has not seen it."""
    networks, unseen_by = fit_networks(samples, start or NETWORKS, judging=False, track=track)
    return networks, lambda sample: [unseen_by[sample]]


def tabulate(samples: Sequence[Sample], readers: Readers, track: Track) -> FeatureTable:
    """Return the features that each tool model reads, and the IoU that it should predict, for every object."""

    def describe(sample: Sample) -> list[dict[ToolModelKey, tuple[np.ndarray, float]]]:
        untouched = tool_features.describe(sample.view, read_scene(readers(sample), sample.view.tokens))
        rows = []
        for trial in sample.trials:
            near = trial.box_view.view
            scene = read_scene(readers(sample), near.tokens)
            boxed = {
                engine: tool_features.describe(near, scene, made)
                for engine, made in trial.box_view.segmentations.items()
            }
            rows.append(
                {
                    ToolModelKey(engine, tool, known): (boxed[engine] if known else untouched, trial.ious[engine, tool])
                    for engine in boxed
                    for known in (False, True)
                    for tool in PROMPTED
                }
            )
        return rows

    rows = [row for found in track(in_threads(describe, samples), "Trying the tools", len(samples)) for row in found]
    features = {key: np.array([row[key][0] for row in rows]) for key in rows[0]}
    ious = {key: np.array([row[key][1] for row in rows]) for key in rows[0]}
    return FeatureTable([sample for sample in samples for _ in sample.trials], features, ious)


def fit_tools(table: FeatureTable, start: Mapping[ToolModelKey, ToolModel]) -> dict[ToolModelKey, ToolModel]:
    """Fit every tool model of the table, each from its model in `start` if it has one there."""
    folds = assign_folds(table.samples, FOLDS)
    return {
        key: _fit_tool(table.features[key], grade(table.ious[key]), folds, start.get(key)) for key in table.features
    }


def _fit_tool(features: np.ndarray, grades: np.ndarray, folds: np.ndarray, start: ToolModel | None) -> ToolModel:
    variances = np.concatenate(
        [np.full(count, VARIANCES[sort] / count) for sort, count in tool_features.GROUPS.items()]
    )
    regression, unseen = cross_fit(
        start.regression if start else untrained(features), features, grades, variances, folds
    )
    errors = np.quantile(grades - unseen, levels())
    if start:
        errors = np.average([errors, start.errors], axis=0, weights=[len(grades), HEAD_START])
    return ToolModel(regression, errors)
