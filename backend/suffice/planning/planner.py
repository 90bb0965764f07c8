"""What to buy next with what is left. No I/O, so a replay runs the very same decisions."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from suffice.domain.budget import Budget
from suffice.planning.audit import Audit
from suffice.planning.corrections import Candidates, has_been_shown
from suffice.planning.estimates import Estimates
from suffice.planning.options import Bought, Market
from suffice.planning.pacing import just_ahead
from suffice.planning.upgrades import SLACK, UpgradeSteps
from suffice.store.applied_plan import AppliedPlan, Work
from suffice.store.follow_up_log import Origin
from suffice.tools import TOOLS


@dataclass(frozen=True)
class History:
    """What earlier rounds did, as far as the project cannot tell."""

    ledger: AppliedPlan = field(default_factory=AppliedPlan)
    audits: Mapping[str, float] = field(default_factory=dict)
    declined: Collection[Origin] = frozenset()  # their follow-ups were deleted


@dataclass(frozen=True)
class Decision:
    queue: list[Work]  # first served first
    audits: dict[str, float]
    foreseen: float  # seconds set aside for opinions and corrections that are not asked for yet
    bought: Bought
    withholds: bool  # some task gets no first answer from the budget


def decide(estimates: Estimates, history: History, budget: Budget, spent: float) -> Decision:
    """Funds, in this order: work in hand, the audit, a quickest first answer for each task, and what pays best."""
    settings, demand, ledger = estimates.settings, estimates.demand, history.ledger
    candidates, room = Candidates.of(estimates, history.declined), _room(estimates)
    is_fresh = (demand.answered == 0) & (demand.fewest > 0) & [estimates.free(t.answers) > 0 for t in estimates.tasks]
    left = max(0, budget.seconds - spent)

    begun = list(filter(estimates.price, ledger.begun(estimates.tasks)))  # which stays, even if the budget has shrunk
    kept = {work.task for work in begun}
    after_begun = left - sum(map(estimates.price, begun))
    held = begun + _fitting(
        [w for w in _in_hand(estimates, ledger, candidates) if w.task not in kept], estimates, after_begun
    )
    may_audit = (room > 0) & ~(_among(estimates, held) & (demand.answered > 0))
    share, progress = settings.audit_share * budget.seconds, _progress(estimates, ledger.queue, is_fresh)
    audit = Audit.of(estimates, may_audit, history.audits, share, progress)
    fixed = held + _fitting(audit.queue, estimates, left - sum(map(estimates.price, held)))
    spare = max(0, left - sum(map(estimates.price, fixed)))
    reserve = min(spare, audit.reserve)

    pilot = ledger.pilot_rows(estimates.tasks)
    funded, unfunded = _ration(estimates, is_fresh & ~_among(estimates, fixed), pilot, spare - reserve)
    expecting = (demand.answered > 0) | _among(estimates, fixed) | np.isin(demand.rows, funded)
    market = Market.of(estimates, fixed, funded, room * expecting, candidates)
    bought = market.buy(0 if len(unfunded) else spare - reserve)
    asked = _asked(estimates, bought, _among(estimates, fixed), pilot)

    warns = settings.when_spent == "warn"
    opens = warns or not len(unfunded) or budget != ledger.budget
    queue = just_ahead([*fixed, *asked], ledger.queue, estimates, left, opens)
    for row in unfunded[~_among(estimates, queue)[unfunded]] if warns else ():
        queue.append(Work(estimates.tasks[row].id, TOOLS.names[demand.quickest[row]], 1))
    foreseen = max(0, reserve + bought.seconds - sum(map(estimates.price, asked)))
    return Decision(queue, audit.chosen, foreseen, bought, bool(len(unfunded)))


def _asked(estimates: Estimates, bought: Bought, is_busy: np.ndarray, pilot: Sequence[int]) -> list[Work]:
    """One opinion at a time, since each may settle the matter, and a correction only once they are in.

    Both come before the first answers, so that the estimates keep up.
    """
    tasks, likely, further = estimates.tasks, estimates.demand.likely, {}
    for row in (row for row in bought.opinions if tasks[row].answered):
        further[row] = Work(tasks[row].id, TOOLS.names[likely[row]], tasks[row].answered + 1)
    for row, follow_up in bought.follow_ups.items():
        further.setdefault(row, Work(tasks[row].id, follow_up.doubts[0].tool, tasks[row].answered, follow_up))
    places = {row: place for place, row in enumerate(pilot)}
    return [work for row, work in further.items() if not is_busy[row]] + [
        Work(tasks[row].id, bought.tools[row], 1, may_grow=row in bought.opinions)
        for row in sorted(bought.tools, key=lambda row: places.get(row, len(places)))
    ]


def _among(estimates: Estimates, queue: Sequence[Work]) -> np.ndarray:
    return np.isin(estimates.demand.rows, [estimates.rows[each.task] for each in queue])


def _room(estimates: Estimates) -> np.ndarray:
    """How many further opinions each task may have, beyond a first."""
    panel = min(estimates.settings.annotators, 1 + estimates.settings.extra_annotators)
    room = np.zeros(len(estimates.tasks), int)
    for row, (task, found) in enumerate(zip(estimates.tasks, estimates.findings, strict=True)):
        if task.proposed is None and not has_been_shown(task) and not (found and found.has_truth):
            room[row] = min(panel - task.answered, estimates.free(task.answers)) - (task.answered == 0)
    return np.asarray(room.clip(0) * estimates.is_readable)


def _in_hand(estimates: Estimates, ledger: AppliedPlan, candidates: Candidates) -> list[Work]:
    """Unless the server can tell, each annotator is taken to hold one answer from the head of the queue.

    Someone who has been to a task passes over it, so such a task may be waiting while they hold a later one.
    """

    def is_due(work: Work) -> bool:
        return bool(estimates.price(work)) and (not work.follow_up or candidates.holds(work.follow_up))

    if (reported := ledger.reported(estimates.tasks)) is not None:
        return list(filter(is_due, reported))
    held, people, passed = [], estimates.team, 0
    for work in filter(is_due, ledger.queue):
        if people <= 0:
            break
        task = estimates.tasks[estimates.rows[work.task]]
        answers = min(people, work.outstanding(task))
        held.append(work if work.follow_up else replace(work, annotators=task.answered + answers))
        passed += (is_passed := bool(task.answers) and not work.follow_up)
        people -= 0 if is_passed and passed <= estimates.team else answers
    return held


def _fitting(queue: Sequence[Work], estimates: Estimates, left: float) -> list[Work]:
    totals = np.cumsum([estimates.price(each) for each in queue])
    return [each for each, total in zip(queue, totals, strict=True) if total <= left + SLACK]


def _progress(estimates: Estimates, queue: Sequence[Work], is_fresh: np.ndarray) -> float:
    """The share of the first answers that are in, of those that were asked for."""
    asked = [estimates.rows[each.task] for each in queue if each.task in estimates.rows]
    done, waiting = np.count_nonzero(estimates.demand.answered), is_fresh[asked].sum() if queue else is_fresh.sum()
    return float(done / (done + waiting)) if done else 0


def _ration(
    estimates: Estimates, wanted: np.ndarray, pilot: Sequence[int], budget: float
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that get a quickest answer, and those that do not.

    Tasks with a draft come first, then the pilot, and then the most IoU a second.
    """
    demand, rows = estimates.demand, np.flatnonzero(wanted)
    iou, seconds = (each[demand.rows, demand.quickest] for each in (demand.iou, demand.seconds))
    returns = demand.objects * (iou - demand.replaced) / seconds
    is_untouched = np.array([task.begun == 0 for task in estimates.tasks])[rows]
    rows = rows[np.lexsort((-returns[rows], ~np.isin(rows, pilot), is_untouched))]
    is_funded = UpgradeSteps.through(rows, 0 * demand.rows, np.ones_like(demand.rows), seconds).climb(budget)[rows] > 0
    return rows[is_funded], rows[~is_funded]
