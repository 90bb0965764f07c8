"""Cross-validation: which images are kept from which models."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from suffice.errors import SufficeError
from suffice.train.samples import Sample, assign_folds

FEWEST_IMAGES, FEWEST_GROUPS = 20, 5  # scored, in each set


@dataclass(frozen=True)
class ComparedSamples:
    """The samples of a comparison, with a row for each in every array.

    A fold is a boolean array that marks the rows which it holds out of training.
    """

    samples: list[Sample]
    scored: np.ndarray  # the others only train
    datasets: np.ndarray
    groups: np.ndarray  # related images share one

    @classmethod
    def of(cls, samples: Sequence[Sample], side: str, labelled_with: str) -> "ComparedSamples":
        """Score the samples on that side of the split, and refuse a set that has too few of them."""
        examples = [sample.example for sample in samples]
        scored = np.array([example.is_on(side) for example in examples], bool)
        datasets = np.array([example.dataset for example in examples])
        groups = np.array([example.group for example in examples])
        for name in dict.fromkeys(datasets.tolist()) or ["The data"]:
            found = {example for example in examples if example.dataset == name and example.is_on(side)}
            group_count = len({example.group for example in found})
            if len(found) < FEWEST_IMAGES or group_count < FEWEST_GROUPS:
                raise SufficeError(
                    f"{name} has {len(found)} images with {labelled_with} to score, in {group_count} groups. "
                    f"A comparison needs {FEWEST_IMAGES} in {FEWEST_GROUPS} groups."
                )
        return cls(list(samples), scored, datasets, groups)

    @property
    def sets(self) -> list[np.ndarray]:
        """Return, for each data set, a boolean array that marks its rows."""
        return [self.datasets == name for name in dict.fromkeys(self.datasets.tolist())]

    def folds(self, count: int) -> list[np.ndarray]:
        """Return up to `count` folds. Each holds out a share of every set's scored groups, and splits no group."""
        assigned = assign_folds(self.pick(self.scored), count)
        return [np.isin(self.groups, self.groups[self.scored][assigned == fold]) for fold in np.unique(assigned)]

    def pick(self, wanted: np.ndarray) -> list[Sample]:
        """Return the samples whose rows are marked."""
        return [self.samples[index] for index in np.flatnonzero(wanted)]
