"""What each strategy counts as value: docs/methods.md."""

from dataclasses import dataclass

import numpy as np

from suffice.planning.demand import READINGS, Demand, coverage
from suffice.settings import Strategy


@dataclass(frozen=True)
class Objective:
    strategy: Strategy = "joint"
    balance: float = 0.5  # from 0, all quality, to 1, all coverage

    def values(self, demand: Demand, added: np.ndarray) -> np.ndarray:
        """N x C x 3: what each of N x C counts of further answers would add, with each tool."""
        if self.strategy == "tools":
            return np.asarray((added > 0)[..., None] * demand.chance[:, None])
        answered, ambiguity = demand.answered[:, None], demand.ambiguity[:, None]
        gain = self._worth(ambiguity, answered + added) - self._worth(ambiguity, answered)
        if self.strategy == "redundancy":
            return np.repeat(gain[..., None], 3, axis=2)
        improvement = demand.objects[:, None] * (demand.iou - demand.replaced[:, None]).clip(0)
        return np.asarray(gain[..., None] * improvement[:, None])

    def _worth(self, ambiguity: np.ndarray, people: np.ndarray) -> np.ndarray:
        """Of so many people's perfect masks."""
        if self.strategy == "redundancy":  # the number of different interpretations
            return np.asarray((people > 0) * (1 - ambiguity) + ambiguity * READINGS * coverage(np.ones(1), people))
        return np.asarray((1 - self.balance) * (people > 0) + self.balance * coverage(ambiguity, people))
