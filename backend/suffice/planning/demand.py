"""The work that there is to buy, and what a choice among it is expected to give: docs/methods.md."""

from dataclasses import dataclass

import numpy as np

READINGS = 3  # an ambiguous image is taken to have this many interpretations, equally likely
UNPLACED = np.iinfo(np.int32).max


@dataclass(frozen=True)
class Outcome:
    """Expected of the masks that are drawn or funded. None where there are none."""

    seconds: float  # of the answers still to buy
    iou: float | None  # the mean over objects
    sufficient: float | None  # the share of the new masks that are good enough
    coverage: float | None  # the mean share of an image's interpretations that someone draws


@dataclass(frozen=True)
class Demand:
    """N tasks, as arrays. Those that are N x 3 have a column for each tool."""

    chance: np.ndarray  # N x 3: of a mask that is good enough
    iou: np.ndarray  # N x 3: expected
    seconds: np.ndarray  # N x 3: the price of one answer
    usable: np.ndarray  # N x 3
    objects: np.ndarray  # to draw in one answer
    ambiguity: np.ndarray
    answered: np.ndarray  # people who have answered
    fewest: np.ndarray  # further answers, without which the task is withheld
    most: np.ndarray  # further answers that it may have
    pinned: np.ndarray  # funded before others when the budget is short
    place: np.ndarray  # in the queue, for tasks at its head; otherwise UNPLACED
    replaced: np.ndarray  # the mean IoU of the doubtful masks that an answer would replace; otherwise 0
    kept: np.ndarray  # the IoU of each mask that exists and stays, over all tasks

    @property
    def rows(self) -> np.ndarray:
        return np.arange(len(self.objects))

    @property
    def new_objects(self) -> np.ndarray:
        """Those that no answer has drawn yet. A second opinion adds interpretations, and no IoU."""
        return np.asarray(self.objects * (self.answered == 0))

    @property
    def quickest(self) -> np.ndarray:
        return np.asarray(np.where(self.usable, self.seconds, np.inf).argmin(axis=1))

    @property
    def likely(self) -> np.ndarray:
        """Jain & Grauman's cascade: the first usable tool that is likely to suffice, or else the last."""
        last = 2 - self.usable[:, ::-1].argmax(axis=1)
        return np.asarray((self.usable & ((self.chance >= 0.5) | (np.arange(3) == last[:, None]))).argmax(axis=1))

    def cost(self, tool: np.ndarray, added: np.ndarray) -> np.ndarray:
        return np.asarray(added * self.seconds[self.rows, tool])

    def outcome(self, tool: np.ndarray, added: np.ndarray) -> Outcome:
        drawn, people = self.new_objects * (added > 0), self.answered + added
        return Outcome(
            float(self.cost(tool, added).sum()),
            _mean(drawn @ self.iou[self.rows, tool] + self.kept.sum(), drawn.sum() + len(self.kept)),
            _mean(drawn @ self.chance[self.rows, tool], drawn.sum()),
            _mean(coverage(self.ambiguity, people).sum(), np.count_nonzero(people)),
        )


def coverage(ambiguity: np.ndarray, people: np.ndarray) -> np.ndarray:
    """The share of an image's interpretations that so many people are expected to draw.

    >>> coverage(np.array([0, 1, 1, 1]), np.array([1, 0, 1, 2])).round(3).tolist()
    [1.0, 0.0, 0.333, 0.556]
    """
    missed = (1 - 1 / READINGS) ** np.arange(people.max(initial=0) + 1)
    return np.asarray((people > 0) * (1 - ambiguity * missed[people]))


def _mean(total: float, count: float | np.integer) -> float | None:
    return float(total / count) if count else None
