"""Which masks could go back for another tool, and the follow-ups that send them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from suffice.consensus.findings import BestMask
from suffice.domain.tasks import Doubt, FollowUp, Task
from suffice.planning import quality
from suffice.planning.demand import NO_TOOL, ExistingMasks
from suffice.planning.estimates import Estimates
from suffice.store.follow_up_log import Origin
from suffice.tools import CHECK, POLYGON, TOOLS

MOST_DOUBTS, LONGEST = 10, 300  # the masks of one follow-up, and its seconds at the table's prices
MOST_FOLLOW_UPS = 2  # that are made for one task, not counting those which are as large as that
LEAST_RISK = 0.03  # of being wrong, below which a kept proposal is not checked again
SHARING = 0.2  # of an image's objects, which are expected to share a follow-up's overhead


@dataclass(frozen=True)
class DoubtfulMasks:
    """The masks that would gain by going back. Each array has a row for each mask."""

    estimates: Estimates
    rows: np.ndarray  # its task's
    masks: list[BestMask]
    gains: np.ndarray  # by tool

    @classmethod
    def of(cls, estimates: Estimates, declined: Collection[Origin]) -> "DoubtfulMasks":
        found = [(row, mask) for row in range(len(estimates.tasks)) for mask in _unchecked(estimates, row, declined)]
        rows, masks = np.array([row for row, _ in found], int), [mask for _, mask in found]
        confidences = np.array(list(map(estimates.measurement.iou, masks)), float)
        drawn_with = np.array([TOOLS.index(mask.tool) for mask in masks], int)
        gains = quality.redrawing(confidences, drawn_with, estimates.iou[rows], _sure(estimates))
        # Whatever the tool, a second look removes a wrong proposal that was waved through.
        risks = np.array([estimates.risk(estimates.tasks[row], mask) for row, mask in found], float)
        is_looked_at = (gains > 0) | (np.arange(len(TOOLS)) == TOOLS.index(CHECK.name))
        gains += is_looked_at * (confidences * risks * (risks >= LEAST_RISK))[:, None]
        pinned = estimates.batch.overrides.tool[rows, None]
        is_free = np.isnan(pinned) | (pinned == TOOLS.index(CHECK.name))
        is_allowed = np.isfinite(_seconds(estimates)) & (is_free | (pinned == np.arange(len(TOOLS))))
        gains = np.where(is_allowed, gains, 0)
        return cls(estimates, rows, masks, gains).among(gains.sum(axis=1) > 0)

    @classmethod
    def none(cls, estimates: Estimates) -> "DoubtfulMasks":
        return cls(estimates, np.zeros(0, int), [], np.zeros((0, len(TOOLS))))

    def among(self, is_wanted: np.ndarray) -> "DoubtfulMasks":
        masks = [mask for mask, wanted in zip(self.masks, is_wanted, strict=True) if wanted]
        return DoubtfulMasks(self.estimates, self.rows[is_wanted], masks, self.gains[is_wanted])

    def holds(self, follow_up: FollowUp) -> bool:
        """Tell whether all of a follow-up's masks are still doubtful. Someone may have edited or deleted one."""
        return _origins([follow_up]) <= {(mask.answer, mask.region) for mask in self.masks}

    def without(self, follow_ups: Sequence[FollowUp]) -> tuple["DoubtfulMasks", float]:
        """Return the masks that those follow-ups leave, and the summed IoU that the follow-ups will gain."""
        sent = {
            (follow_up.corrects, doubt.region): doubt.tool for follow_up in follow_ups for doubt in follow_up.doubts
        }
        tools = [sent.get((mask.answer, mask.region)) for mask in self.masks]
        gain = sum(gains[TOOLS.index(tool)] for gains, tool in zip(self.gains, tools, strict=True) if tool)
        return self.among(np.array([tool is None for tool in tools], bool)), float(gain)

    def existing(self, promised: float = 0) -> ExistingMasks:
        """Sum up all of the batch's masks for a strategy. `promised` is the gain of the corrections in hand."""
        ious = self.estimates.mask_ious(with_bare_prompts=True)
        return ExistingMasks(
            len(ious), sum(ious) + promised, self.gains, _seconds(self.estimates), _sure(self.estimates)
        )

    def follow_ups(self, tools: np.ndarray) -> dict[int, FollowUp]:
        """Return by task row the follow-ups that send each mask back for its tool, the one that gains most first.

        A task has one follow-up at a time, which corrects one of its answers.
        """
        doubts: dict[tuple[int, str], list[Doubt]] = defaultdict(list)
        for place in sorted(np.flatnonzero(tools != NO_TOOL), key=lambda place: -self.gains[place, tools[place]]):
            mask = self.masks[place]
            doubt = Doubt(mask.region, mask.label, mask.confidence or 0, mask.tool, TOOLS.names[tools[place]])
            if not _is_full(of_answer := doubts[int(self.rows[place]), mask.answer]):
                of_answer.append(doubt)
        chosen: dict[int, FollowUp] = {}
        for (row, answer), found in doubts.items():
            if follow_up := self._reusing(row, FollowUp(answer, tuple(found))):
                chosen.setdefault(row, follow_up)
        return chosen

    def _reusing(self, row: int, wanted: FollowUp) -> FollowUp | None:
        """Prefer a follow-up that the server has already, if it asks for a part of the same work at no higher price.

        Otherwise return the new one, or None if the task has had enough.
        """
        price = self.estimates.prices.of_follow_up
        for old in reversed(self.estimates.tasks[row].follow_ups):
            if old.doubts and _origins([old]) <= _origins([wanted]) and price(old) <= price(wanted):
                return FollowUp(old.corrects, old.doubts)
        return None if _has_had_enough(self.estimates.tasks[row]) else wanted


def _is_full(doubts: Sequence[Doubt]) -> bool:
    """Tell whether one more mask could make a follow-up too much for one sitting."""
    return len(doubts) >= MOST_DOUBTS or sum(TOOLS[doubt.tool].seconds for doubt in doubts) + POLYGON.seconds > LONGEST


def _has_had_enough(task: Task) -> bool:
    return sum(not _is_full(sent.doubts) for sent in task.follow_ups if not sent.review) >= MOST_FOLLOW_UPS


def _origins(follow_ups: Iterable[FollowUp]) -> set[Origin]:
    return {(follow_up.corrects, doubt.region) for follow_up in follow_ups for doubt in follow_up.doubts}


def _sure(estimates: Estimates) -> float:
    return max(quality.SURE, estimates.settings.quality)


def _seconds(estimates: Estimates) -> np.ndarray:
    """Return by tool the price of sending one mask back, with its share of the overhead."""
    prices, may_correct = estimates.prices, [spec.may_correct and spec.name in estimates.tools for spec in TOOLS]
    overhead = prices.overhead / np.clip(SHARING * prices.objects, 1, MOST_DOUBTS)
    return np.where(may_correct, overhead + np.array(list(map(prices.per_object, TOOLS.names))), np.inf)


def _unchecked(estimates: Estimates, row: int, declined: Collection[Origin]) -> list[BestMask]:
    """Return a task's masks from an engine that nobody has edited, or checked in a follow-up or as a pre-label."""
    task = estimates.tasks[row]
    found = estimates.findings.get(task.id)
    if not found or found.has_truth or np.isnan(estimates.batch.forecasts.ambiguity[row]):
        return []
    closed = [sent for sent in task.follow_ups if sent.is_done or estimates.free(sent.answers) <= 0]
    checked, asked = _origins(closed), _origins(task.follow_ups) if _has_had_enough(task) else None
    masks = {(mask.answer, mask.region): mask for mask in found.objects if mask.region}  # one a class, if disputed
    return [
        mask
        for origin, mask in masks.items()
        if mask.confidence is not None
        and mask.region not in task.prelabel_regions
        and not (origin in checked or origin in declined)
        and (asked is None or origin in asked)
    ]
