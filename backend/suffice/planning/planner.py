"""The one planner, which decides what to buy with what is left. It does no I/O, so a replay decides the same.

Here are three images, at 7 s a box, 20 s a contour and 54 s a polygon. A box will do for the first. The second needs a
contour, and for the third only a polygon is any good:

>>> from suffice.domain.forecasts import ChanceScale, Forecast
>>> from suffice.domain.tasks import Task
>>> from suffice.settings import Settings
>>> from suffice.sources.batch import Batch
>>> forecasts = {
...     Task("1", "ball", ""): Forecast(0.1, {"box": 0.95, "contour": 0.96}, {"box": 0.95, "contour": 0.96}),
...     Task("2", "cat", ""): Forecast(0.1, {"box": 0.2, "contour": 0.9}, {"box": 0.6, "contour": 0.92}),
...     Task("3", "bicycle", ""): Forecast(0.1, {"box": 0.05, "contour": 0.1}, {"box": 0.4, "contour": 0.5}),
... }
>>> scale = ChanceScale(chances=np.array([0, 1]), ious=np.array([0.4, 1]))
>>> estimates = Estimates.of(Batch.of(list(forecasts), forecasts), {}, Settings(), scale)
>>> def show(seconds):
...     plan = make_plan(estimates, Budget(seconds))
...     print([(work.task, work.tool) for work in plan.queue], round(plan.outcome.iou, 2))

Every task gets a first answer before any gets a better tool. With too little for three boxes, the worst is left out,
and counts 0 in the mean IoU:

>>> show(14)
[('1', 'box'), ('2', 'box')] 0.52
>>> show(21)
[('1', 'box'), ('2', 'box'), ('3', 'box')] 0.65

A little more is best set aside, for clicks on the masks that turn out worst. Then come the cat's contour, which adds
0.32 IoU for 13 s, and the bicycle's polygon, which adds 0.6 for 47 s:

>>> show(30)
[('1', 'box'), ('2', 'box'), ('3', 'box')] 0.74
>>> show(81)
[('1', 'box'), ('2', 'contour'), ('3', 'polygon')] 0.96
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from suffice.domain.budget import Budget
from suffice.domain.tasks import FollowUp
from suffice.errors import OutOfReach
from suffice.planning import in_hand
from suffice.planning.audit import Audit, progress_of
from suffice.planning.checks import Time, checks_due, promised
from suffice.planning.corrections import DoubtfulMasks
from suffice.planning.demand import Allocation, Demand
from suffice.planning.estimates import Estimates
from suffice.planning.history import History
from suffice.planning.needs import demand_of, margin
from suffice.planning.plan import Goal, Plan, Target
from suffice.planning.reviews import Reviews
from suffice.planning.strategies import Joint, Strategy, strategy_of
from suffice.planning.upgrades import SLACK, UpgradeSteps
from suffice.settings import Settings
from suffice.store.applied_plan import Work

LAST = np.iinfo(np.int32).max  # the place of the tasks that only their value a second puts in order


def check_goal(goal: Goal, settings: Settings) -> None:
    """Refuse settings that contradict the goal, before any image is read."""
    if isinstance(goal, Budget):
        strategy_of(settings).check()


def make_plan(estimates: Estimates, goal: Goal, history: History | None = None) -> Plan:
    """Plan the rest of the work. Holding back the unlikely proposals is the first thing that spare time buys."""
    history, outlook = history or History(), estimates.batch.outlook
    if goal is None or not (outlook and outlook.likely):
        return _plan(estimates, goal, history)
    estimates, choosy = (replace(estimates, is_choosy=each) for each in (False, True))
    if isinstance(goal, Target):
        return min((_plan(each, goal, history) for each in (estimates, choosy)), key=lambda plan: plan.total)
    needed = demand_of(choosy, DoubtfulMasks.none(choosy).existing(), foresees=True).minimum
    return _plan(choosy if needed <= _left(estimates, goal, history) else estimates, goal, history)


def _spent(estimates: Estimates, history: History) -> float:
    return sum({**history.paid, **estimates.charges}.values())


def _left(estimates: Estimates, goal: Goal, history: History) -> float:
    if not isinstance(goal, Budget):
        return math.inf
    return max(0, goal.seconds - _spent(estimates, history) - history.elsewhere)


def _plan(estimates: Estimates, goal: Goal, history: History) -> Plan:
    """Fund, in this order: work in hand, each task's fewest answers with a margin, the checks, and what pays best.

    The checks come before those answers as far as the lead has promised them a share of the budget.
    """
    settings, left = estimates.settings, _left(estimates, goal, history)
    strategy = strategy_of(settings)

    doubtful = DoubtfulMasks.of(estimates, history.declined)
    demand = demand_of(estimates, doubtful.existing(), foresees=isinstance(goal, Target))
    reviews = Reviews.of(estimates, history.declined) if strategy.looks_again else Reviews(estimates, {}, {}, [])
    holds = partial(_holds, doubtful, reviews)
    held = in_hand.held_work(estimates, demand, holds, history.queue, left)
    demand = in_hand.with_fixed_work(demand, estimates, held.kept)
    sent_back = [work for work in held.kept if work.follow_up]
    promise = promised(estimates, history, goal) if isinstance(goal, Budget) else 0
    if strategy.looks_again:
        spare = max(left - demand.minimum, min(left, promise)) - sum(map(estimates.price, sent_back))
        sent_back += in_hand.standing_follow_ups(estimates, holds, history.queue, held, spare)
    sent = {estimates.rows[work.task]: work.follow_up for work in sent_back if work.follow_up}
    if sent:
        doubtful, gain = doubtful.without(list(sent.values()))
        demand = replace(in_hand.with_fixed_work(demand, estimates, sent_back), masks=doubtful.existing(gain))
        left -= sum(map(estimates.price, sent_back))
        promise -= sum(estimates.prices.of_follow_up(each) for each in sent.values() if each.review)

    promise = min(promise, left - float(demand.cost(demand.quickest, demand.held).sum()))
    checks, kept_free, free = Audit(history.audits), 0.0, left - demand.minimum
    if isinstance(goal, Budget) and strategy.looks_again and (free >= -SLACK or promise > 0):
        kept_free = float(np.clip(free - max(0, promise), 0, margin(estimates, demand)))
        checks = checks_due(estimates, demand, reviews, history, goal, sent, Time(left, free - kept_free, promise))
        ordered = {estimates.rows[work.task]: work.follow_up for work in checks.queue if work.follow_up}
        sent, left = sent | ordered, left - sum(map(estimates.prices.of_follow_up, ordered.values()))
        reviews = reviews.without({*sent, *(estimates.rows[work.task] for work in checks.queue)})
        demand = reviews.offered_in(in_hand.with_fixed_work(demand, estimates, checks.queue))
    # A check keeps its place from round to round, or the work in hand would push it back for ever.
    earlier = {work.task: place for place, work in enumerate(history.queue)}
    certain = sorted([*held.kept, *sent_back, *checks.queue], key=lambda work: earlier.get(work.task, LAST))
    fixed = [estimates.rows[work.task] for work in certain]

    if is_short := left - checks.reserve + SLACK < demand.minimum:
        allocation = _ration(estimates, demand, strategy, left - checks.reserve)
    elif isinstance(goal, Budget):
        allocation = strategy.allocate(demand, left - checks.reserve - kept_free)
    elif isinstance(goal, Target):
        allocation = _attain(demand, strategy, goal)
    else:
        allocation = demand.answers_only(demand.likely, demand.fewest)
    allocation = replace(allocation, tool=np.where(allocation.added > 0, allocation.tool, demand.likely))

    # A follow-up shows someone's answer, so it waits until the task's opinions are in.
    spare = left - checks.reserve - kept_free - float(demand.cost(allocation.tool, allocation.added).sum())
    wanted = reviews.best_first(allocation.reviewed)
    if wanted:
        progress = progress_of(estimates, demand, history.queue)
        wanted = estimates.fitting(wanted, reviews.due_by(progress, sent.values(), spare))
    wanted |= doubtful.follow_ups(allocation.redrawn_with) | wanted
    new = {row: follow_up for row, follow_up in wanted.items() if not allocation.added[row] and row not in sent}
    new = estimates.fitting(new, spare)  # a strategy only foresees how they share their overhead
    asked = sum(map(estimates.prices.of_follow_up, new.values()))
    foreseen = checks.reserve + max(0, demand.correction_seconds(allocation) - asked)
    ranking = strategy if isinstance(goal, Budget) else Joint(settings.updated({"balance": 0}))
    order = _order(demand, allocation, ranking, fixed, new, [*estimates.batch.pilot, *estimates.batch.favoured])
    return Plan(
        estimates=estimates,
        goal=goal,
        strategy=strategy,
        demand=demand,
        allocation=allocation,
        order=order,
        follow_ups=sent | new,
        held=held,
        audit=checks,
        spent=_spent(estimates, history),
        became_truth=sum(history.paid.get(each.id, 0) for task in estimates.tasks for each in task.truths),
        elsewhere=history.elsewhere,
        foreseen=foreseen,
        margin=kept_free,
        is_short=is_short,
    )


def _holds(doubtful: DoubtfulMasks, reviews: Reviews, work: Work) -> bool:
    """Tell whether a follow-up that is waiting is still called for. The audit looks after its own."""
    if work.follow_up and work.follow_up.review:
        return reviews.holds(reviews.estimates.rows[work.task], work.follow_up)
    return work.follow_up is not None and doubtful.holds(work.follow_up)


def _ration(estimates: Estimates, demand: Demand, strategy: Strategy, budget: float) -> Allocation:
    """Buy the quickest answers for as many tasks as fit: those with a draft, the pilot, the pinned, and the best."""
    tool = demand.quickest
    if estimates.settings.when_spent == "warn":
        return replace(demand.answers_only(tool, demand.fewest), could_use_more=True)
    drafted = [row for row, task in enumerate(estimates.tasks) if task.begun]
    place = _places(len(demand), [*drafted, *estimates.batch.pilot, *estimates.batch.favoured])
    order = np.lexsort((-strategy.returns(demand, tool, demand.fewest), ~demand.pinned, place))
    missing, certain = demand.fewest - demand.held, float(demand.cost(tool, demand.held).sum())
    steps = UpgradeSteps.in_order(
        order[missing[order] > 0], demand.held, demand.fewest, certain, demand.cost(tool, missing)
    )
    return replace(demand.answers_only(tool, steps.greedy_fill(budget)), could_use_more=True)


def _attain(demand: Demand, strategy: Strategy, target: Target) -> Allocation:
    """Buy a mean IoU for the fewest seconds. Second opinions add no IoU, so none are bought."""
    found = strategy.attain(demand, target.iou * demand.mask_count - demand.masks.iou)
    reached = demand.outcome(found).iou
    if reached is not None and reached < target.iou - 1e-7:
        most = math.floor(reached * 1000 + 1e-6) / 1000
        raise OutOfReach(
            f"No plan reaches an IoU of {target.iou:g}. The pinned tools and the masks that exist allow "
            f"{most} at most.",
            most,
        )
    return found


def _order(
    demand: Demand,
    allocation: Allocation,
    strategy: Strategy,
    fixed: Sequence[int],
    follow_ups: Mapping[int, FollowUp],
    early: Sequence[int],
) -> np.ndarray:
    """Order the rows: the fixed work, opinions, follow-ups, the `early` ones, and then the most value a second.

    Opinions and follow-ups come early so that the estimates keep up. With the rest in that order, stopping at any
    point leaves the most value.
    """
    returns = strategy.returns(demand, allocation.tool, allocation.added)
    (opinions,) = np.nonzero((demand.answered > 0) & (allocation.added > 0))
    opinions = opinions[np.argsort(-returns[opinions], kind="stable")]
    is_served = allocation.added > 0
    is_served[[*fixed, *follow_ups]] = True
    return np.lexsort((-returns, _places(len(demand), [*fixed, *opinions, *follow_ups, *early]), ~is_served))


def _places(count: int, head: Sequence[int]) -> np.ndarray:
    """Return each row's first place in `head`, or else LAST."""
    rows, places = list(dict.fromkeys(head)), np.full(count, LAST)
    places[rows] = np.arange(len(rows))
    return places
