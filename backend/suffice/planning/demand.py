"""The work that there is to buy, a choice among it, and what that choice is expected to give."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property

import numpy as np

from suffice.domain.forecasts import LIKELY
from suffice.tools import CHECK, TOOLS

INTERPRETATIONS = 3  # an ambiguous image is taken to have this many, equally likely
NO_TOOL = -1  # in place of a tool's column, for a mask that stays as it is


@dataclass(frozen=True)
class Outcome:
    """What to expect of all the tasks, among which a withheld one counts 0. A figure is None if it has no masks."""

    seconds: float  # of the answers still to buy, without corrections
    iou: float | None  # the mean over objects, after corrections
    sufficient: float | None  # the share of the new masks that are good enough at the first try
    coverage: float | None  # the mean share of an image's interpretations that someone draws


@dataclass(frozen=True)
class Allocation:
    """What a strategy buys. Tools are given by their columns."""

    tool: np.ndarray  # for each task
    added: np.ndarray  # for each task, the further answers
    redrawn_with: np.ndarray  # for each doubtful mask that exists, a tool or NO_TOOL
    later_gain: float = 0  # the summed IoU to expect from correcting masks that are not drawn yet
    later_seconds: float = 0  # set aside for that
    gap: float | None = None  # proven; None where a rule decided, and no optimisation
    price: float = 0  # the value that one more second would buy
    could_use_more: bool = False  # whether a larger budget would buy more
    reviewed: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))  # for each review on offer


@dataclass(frozen=True)
class Reviewable:
    """The reviews on offer."""

    gains: np.ndarray = field(default_factory=lambda: np.zeros(0))  # in summed IoU, of the objects that each mends
    seconds: np.ndarray = field(default_factory=lambda: np.zeros(0))


@dataclass(frozen=True)
class ExistingMasks:
    """The masks that exist, and what sending a mask back costs."""

    count: float
    iou: float  # their sum
    gains: np.ndarray  # by doubtful mask and tool: the IoU that sending it back would add
    seconds: np.ndarray  # by tool: the price of sending one mask back; infinite where the tool may not correct
    sure: float  # the confidence from which a mask never goes back

    @property
    def cheapest(self) -> float:
        """Return the least price of a correction that improves an outline."""
        return float(np.delete(self.seconds, TOOLS.index(CHECK.name)).min())


@dataclass(frozen=True)
class Demand:
    """Tasks as arrays, so that a million of them are planned in seconds. Each array has a row for each task."""

    chance: np.ndarray  # by tool: of a mask that is good enough
    iou: np.ndarray  # by tool: expected
    seconds: np.ndarray  # by tool: the price of one more answer
    usable: np.ndarray  # by tool
    objects: np.ndarray  # to draw in a first answer
    replaced: np.ndarray  # the mean IoU of the doubtful pre-labels that a first answer would replace; otherwise 0
    ambiguity: np.ndarray  # as forecast
    dispute: np.ndarray  # the chance that people differ, given the answers so far
    answered: np.ndarray  # people who have answered
    held: np.ndarray  # further answers that people may have in hand, which are paid for first
    fewest: np.ndarray  # further answers, without which the task counts as withheld
    most: np.ndarray  # further answers that it may have
    may_go_back: np.ndarray  # whether the masks of its first answer could be sent back
    has_pinned_tool: np.ndarray
    has_pinned_count: np.ndarray
    masks: ExistingMasks
    reviews: Reviewable = field(default_factory=Reviewable)

    def __len__(self) -> int:
        return len(self.objects)

    @cached_property
    def rows(self) -> np.ndarray:
        return np.arange(len(self))

    @property
    def pinned(self) -> np.ndarray:
        return np.asarray(self.has_pinned_tool | self.has_pinned_count)

    @cached_property
    def new_objects(self) -> np.ndarray:
        """Count the objects that a first answer is to draw. A second opinion adds interpretations, and no IoU."""
        return np.where((self.answered == 0) & (self.fewest > 0), self.objects, 0)

    @cached_property
    def quickest(self) -> np.ndarray:
        """Return each task's cheapest usable tool."""
        return np.asarray(np.where(self.usable, self.seconds, np.inf).argmin(axis=1))

    @cached_property
    def likely(self) -> np.ndarray:
        """Return the first usable tool that is likely to suffice, or else the likeliest: Jain & Grauman's cascade.

        Proposals that are worth showing come first, unless several people may answer.
        """
        merits = self.chance.clip(max=LIKELY)
        merits[:, TOOLS.index(CHECK.name)] = np.where(self.most > 1, -0.5, 1)
        return np.asarray(np.where(self.usable, merits, -1).argmax(axis=1))

    @property
    def minimum(self) -> float:
        """Return the least budget that withholds nothing."""
        return float(self.cost(self.quickest, self.fewest).sum())

    def cost(self, tool: np.ndarray, added: np.ndarray) -> np.ndarray:
        """Return each task's price for so many further answers with that tool."""
        return np.asarray(added * self.seconds[self.rows, tool])

    def improvement(self, tool: np.ndarray) -> np.ndarray:
        """Return the summed IoU that each task's first answer adds with that tool."""
        return np.asarray(self.new_objects * (self.iou[self.rows, tool] - self.replaced))

    @property
    def improvements(self) -> np.ndarray:
        """Return the same for every tool, with minus infinity where it is not usable."""
        return np.where(self.usable, self.new_objects[:, None] * (self.iou - self.replaced[:, None]), -np.inf)

    def answers_only(self, tool: np.ndarray, added: np.ndarray) -> Allocation:
        """Return the allocation that buys those answers and corrects nothing."""
        return Allocation(tool, added, redrawn_with=np.full(len(self.masks.gains), NO_TOOL))

    def correction_seconds(self, allocation: Allocation) -> float:
        """Return the price of all of an allocation's corrections, those of masks that are not drawn yet too."""
        tools = allocation.redrawn_with[allocation.redrawn_with != NO_TOOL]
        reviews = self.reviews.seconds[np.flatnonzero(allocation.reviewed)]
        return float(self.masks.seconds[tools].sum() + reviews.sum()) + allocation.later_seconds

    def outcome(self, allocation: Allocation) -> Outcome:
        tool, added = allocation.tool, allocation.added
        drawn, people = self.new_objects * (added > 0), self.answered + added
        (redrawn,) = np.nonzero(allocation.redrawn_with != NO_TOOL)
        corrections = self.masks.gains[redrawn, allocation.redrawn_with[redrawn]].sum() + allocation.later_gain
        total = self.masks.iou + self.improvement(tool) @ (added > 0) + corrections
        return Outcome(
            seconds=float(self.cost(tool, added).sum()),
            iou=_mean(total, self.mask_count),
            sufficient=_mean(drawn @ self.chance[self.rows, tool], self.new_objects.sum()),
            coverage=_mean(coverage(self.ambiguity, people).sum(), np.count_nonzero(people + self.fewest)),
        )

    @property
    def mask_count(self) -> float:
        """Count the masks that there will be, once every task has its first answer."""
        return float(self.masks.count + self.new_objects[self.replaced == 0].sum())

    def among(self, rows: np.ndarray | slice) -> "Demand":
        """Return the demand of those tasks alone. The masks that exist stay as they are."""
        names = {each.name for each in fields(self)} - {"masks", "reviews"}
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    def sample(self, stride: int) -> "Demand":
        """Return a smaller demand of the same make-up: one task in `stride`, and as large a share of the masks."""
        masks = self.masks
        share = replace(masks, count=masks.count / stride, iou=masks.iou / stride, gains=masks.gains[::stride])
        # At random, since a table that repeats itself could fall in step with a regular pattern.
        rows = np.sort(np.random.default_rng(0).permutation(len(self))[::stride])
        reviews = Reviewable(self.reviews.gains[::stride], self.reviews.seconds[::stride])
        return replace(self.among(rows), masks=share, reviews=reviews)


def coverage(ambiguity: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Return the share of an image's interpretations that so many people are expected to draw.

    >>> coverage(np.array([0, 1, 1, 1]), np.array([1, 0, 1, 2])).round(3).tolist()
    [1.0, 0.0, 0.333, 0.556]
    """
    missed = (1 - 1 / INTERPRETATIONS) ** np.arange(people.max(initial=0) + 1)
    return np.where(people > 0, 1 - ambiguity * missed[people], 0)


def _mean(total: float, count: float | np.integer) -> float | None:
    return float(total / count) if count else None
