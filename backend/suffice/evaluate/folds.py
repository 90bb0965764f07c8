"""Which images are kept from which models."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from suffice.errors import SufficeError
from suffice.train.samples import Sample, assign_folds

FEWEST_IMAGES, FEWEST_GROUPS = 20, 5  # scored, in each set


@dataclass(frozen=True)
class Rows:
    """The samples that are compared, as columns. A fold is a mask of those that it keeps from training."""

    samples: list[Sample]
    scored: np.ndarray  # the others only train
    datasets: np.ndarray
    groups: np.ndarray

    @classmethod
    def of(cls, samples: Sequence[Sample], side: str, what: str) -> "Rows":
        examples = [each.example for each in samples]
        scored = np.array([each.is_on(side) for each in examples], bool)
        datasets, groups = np.array([each.dataset for each in examples]), np.array([each.group for each in examples])
        for name in dict.fromkeys(datasets.tolist()) or ["The data"]:
            found = [each for each in examples if each.dataset == name and each.is_on(side)]
            images, related = len(set(found)), len({each.group for each in found})
            if images < FEWEST_IMAGES or related < FEWEST_GROUPS:
                raise SufficeError(
                    f"{name} has {images} images with {what} to score, in {related} groups. "
                    f"A comparison needs {FEWEST_IMAGES} in {FEWEST_GROUPS} groups."
                )
        return cls(list(samples), scored, datasets, groups)

    @property
    def sets(self) -> list[np.ndarray]:
        return [self.datasets == name for name in dict.fromkeys(self.datasets.tolist())]

    def folds(self, count: int) -> list[np.ndarray]:
        """Each holds a share of every set's scored groups, whole."""
        dealt = assign_folds(self.pick(self.scored), count)
        return [np.isin(self.groups, self.groups[self.scored][dealt == fold]) for fold in np.unique(dealt)]

    def pick(self, wanted: np.ndarray) -> list[Sample]:
        return [self.samples[index] for index in np.flatnonzero(wanted)]
