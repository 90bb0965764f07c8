"""First answers, further opinions and corrections as options of one knapsack, valued in IoU.

An option for work still to come includes what will be spent on looking again, which sets that much aside.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from suffice.domain.tasks import FollowUp
from suffice.planning import disagreement, quality
from suffice.planning.corrections import Candidates, masks_of
from suffice.planning.estimates import Estimates
from suffice.planning.upgrades import UpgradeSteps
from suffice.store.applied_plan import Work
from suffice.tools import TOOLS, Tool


@dataclass(frozen=True)
class Offers:
    """M x K. A value of minus infinity rules an option out."""

    rows: np.ndarray  # of the tasks
    values: np.ndarray
    costs: np.ndarray

    def of(self, table: np.ndarray, choice: np.ndarray) -> np.ndarray:
        return np.asarray(table[np.arange(len(choice)), choice])


@dataclass(frozen=True)
class Bought:
    """By task row, the best return first."""

    tools: dict[int, Tool]  # for first answers
    opinions: dict[int, int]  # how many more are foreseen
    follow_ups: dict[int, FollowUp]
    seconds: float
    gain: float  # in summed IoU
    objects: float
    could_use_more: bool


@dataclass(frozen=True)
class Market:
    estimates: Estimates
    firsts: Offers
    opinions: Offers
    candidates: Candidates
    is_held: np.ndarray  # of the first answers
    promised: float  # the gain of the corrections in hand

    @classmethod
    def of(
        cls, estimates: Estimates, held: Sequence[Work], fresh: np.ndarray, room: np.ndarray, candidates: Candidates
    ) -> "Market":
        """`held` is paid for already, and the rows `fresh` get a first answer in any case."""
        started = {estimates.rows[w.task]: w.tool for w in held if not estimates.tasks[estimates.rows[w.task]].answered}
        rows = np.array([*started, *fresh], int)
        follow_ups = [each.follow_up for each in held if each.follow_up]
        sent = {(each.corrects, doubt.region): doubt.tool for each in follow_ups for doubt in each.doubts}
        tools = np.array([TOOLS.index(sent.get((each.answer, each.region), "box")) for each in candidates.masks], int)
        promised = float(candidates.gains[np.arange(len(tools)), tools].sum())
        offers = _firsts(estimates, rows, list(started.values())), _opinions(estimates, room, held)
        return cls(estimates, *offers, candidates.among(tools == 0), np.arange(len(rows)) < len(started), promised)

    def buy(self, budget: float) -> Bought:
        """Each first answer gets its quickest tool, whatever the `budget`."""
        firsts, opinions, corrections = blocks = (
            self.firsts,
            self.opinions,
            _corrections(self.estimates, self.candidates),
        )
        (first, opinion, correction), could_use_more = _climb(blocks, budget)
        value, cost, tools = (
            firsts.of(firsts.values, first),
            firsts.of(firsts.costs, first),
            first // len(quality.PRICES),
        )
        ranked = [at for at in np.argsort(-value / cost.clip(1e-9), kind="stable") if not self.is_held[at]]
        keenest = np.argsort(-opinions.values[:, 1] / opinions.costs[:, 1], kind="stable")
        demand = self.estimates.demand
        return Bought(
            tools={int(firsts.rows[at]): TOOLS.names[tools[at]] for at in ranked},
            opinions={int(opinions.rows[at]): int(opinion[at]) for at in keenest if opinion[at]},
            follow_ups=self._reusing(self.candidates.follow_ups(correction)),
            seconds=float(cost.sum() + opinions.of(opinions.costs, opinion).sum())
            + float(corrections.of(corrections.costs, correction).sum()),
            gain=float(value.sum() + corrections.of(corrections.values, correction).sum() + self.promised),
            objects=float(demand.objects[firsts.rows] @ (demand.replaced[firsts.rows] == 0)),
            could_use_more=could_use_more,
        )

    def _reusing(self, chosen: dict[int, FollowUp]) -> dict[int, FollowUp]:
        """One that the server has already serves, if it asks for a part of the same work at no higher price."""
        for row, new in chosen.items():
            for old in self.estimates.tasks[row].follow_ups:
                is_part = old.doubts and masks_of([old]) <= masks_of([new])
                if is_part and self.estimates.costs.redrawing(old.doubts) <= self.estimates.costs.redrawing(new.doubts):
                    chosen[row] = FollowUp(old.corrects, old.doubts)
        return chosen


def _firsts(estimates: Estimates, rows: np.ndarray, held: Sequence[Tool]) -> Offers:
    """A column for each tool and each of `quality.PRICES`. The first rows are in hand, with those tools."""
    demand, settings = estimates.demand, estimates.settings
    gain, later = quality.prospects(demand.iou[rows], estimates.costs, settings.quality)
    usable, seconds = demand.usable[rows], demand.seconds[rows]
    for at, tool in enumerate(held):
        usable[at], seconds[at] = [each == tool for each in TOOLS.names], 0
    objects = demand.objects[rows, None, None]
    again = settings.strategy != "redundancy"
    values = objects * ((demand.iou[rows] - demand.replaced[rows, None])[..., None] + again * gain)
    values[~usable] = -np.inf
    costs, width = seconds[..., None] + again * objects * later, 3 * len(quality.PRICES)
    return Offers(rows, values.reshape(-1, width), costs.reshape(-1, width))


def _opinions(estimates: Estimates, room: np.ndarray, asked: Sequence[Work]) -> Offers:
    """Column k is for k more people."""
    demand, settings, people = estimates.demand, estimates.settings, estimates.demand.answered.clip(1)
    for work in asked:
        people[estimates.rows[work.task]] = work.annotators
    room = (room - (people - demand.answered.clip(1))) * (settings.strategy != "tools")
    threshold = 0 if settings.strategy == "redundancy" else settings.ambiguity_threshold
    rows, counts = (
        np.flatnonzero((room > 0) & (estimates.dispute >= threshold)),
        np.arange(settings.extra_annotators + 2),
    )
    worth = disagreement.worth(estimates.dispute[rows], people[rows], counts, settings.kind)
    balance = 1 if settings.strategy == "redundancy" else settings.balance
    values = np.where(counts <= room[rows, None], balance * worth, -np.inf)
    return Offers(rows, values, counts * estimates.seconds[rows, demand.likely[rows], None])


def _corrections(estimates: Estimates, candidates: Candidates) -> Offers:
    """A column for each tool, of which the box's stands for leaving the mask as it is."""
    costs = np.array([0, *(estimates.costs.overhead + each for each in estimates.costs.by_column[1:])])
    return Offers(candidates.rows, candidates.gains, np.tile(costs, (len(candidates.rows), 1)))


def _climb(blocks: Sequence[Offers], budget: float) -> tuple[list[np.ndarray], bool]:
    """Each block's choices, and whether a larger budget would change any."""
    width, ends = max(each.values.shape[1] for each in blocks), np.cumsum([len(each.rows) for each in blocks])
    if not ends[-1]:
        return [np.zeros(0, int) for _ in blocks], False
    values, costs = np.full((ends[-1], width), -np.inf), np.zeros((ends[-1], width))
    for each, end in zip(blocks, ends, strict=True):
        place = np.s_[end - len(each.rows) : end, : each.values.shape[1]]
        values[place], costs[place] = each.values, each.costs
    ladder = UpgradeSteps.of(values, costs)
    spare = max(0, budget - costs[np.arange(len(costs)), ladder.start].sum())
    return np.split(ladder.climb(spare), ends[:-1]), bool(ladder.cost.sum() > spare)
