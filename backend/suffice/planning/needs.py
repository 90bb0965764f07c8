"""What each task needs and may have, given its answers, its pre-labels and the admin's pins."""

import math
from statistics import fmean, stdev

import numpy as np

from suffice.domain.prices import CONVINCING_ANSWERS
from suffice.domain.tasks import Task
from suffice.planning import disagreement
from suffice.planning.demand import Demand, ExistingMasks
from suffice.planning.estimates import Estimates
from suffice.tools import CHECK, TOOLS

DEVIATIONS = 2  # of the objects still to come, for which time is kept free
CROWDED = 50  # the objects that an image may hold, until someone has said or answers have shown how many


def demand_of(estimates: Estimates, masks: ExistingMasks, foresees: bool = False) -> Demand:
    """Return the work that there is to buy, before anything is known to be in hand.

    Only if it `foresees` are tasks priced by proposals that are not made yet.
    """
    batch, settings, stated = estimates.batch, estimates.settings, estimates.batch.overrides
    is_foreground, has_count = settings.kind == "foreground", ~np.isnan(stated.annotators)
    ambiguity = np.nan_to_num(batch.forecasts.ambiguity) if is_foreground else np.zeros(len(batch))
    answered, replaced = np.zeros(len(batch), int), np.zeros(len(batch))
    free = np.full(len(batch), estimates.team)
    # The fewest and the most people that each task is to have, those who have answered included.
    needed = np.where(has_count, stated.annotators, 1).astype(int)
    allowed = np.where(has_count, needed, min(settings.annotators, 1 + settings.extra_annotators))

    for row, task in enumerate(batch.tasks):
        answered[row], free[row] = task.answered, estimates.free(task.answers)
        if task.prelabels is not None and not has_count[row]:  # its masks are shown, so it gets no opinions
            doubtful = estimates.doubtful_prelabels(task)
            needed[row] = allowed[row] = 1 if doubtful else 0
            ambiguity[row] = 0
        if task.prelabels is not None and not task.answered:
            replaced[row] = fmean(estimates.doubtful_prelabels(task) or [0])
        if task.answered and _is_past_opinions(task, estimates):
            needed[row] = allowed[row] = task.answered
        if _is_left_out(task, estimates):
            needed[row] = allowed[row] = task.answered + 1

    for row in estimates.offers:  # its proposals may be shown, so nobody else draws it at the same time
        allowed[row] = min(allowed[row], 1)

    usable, has_tool = _usable(estimates, foresees)
    may_go_back = ~has_tool  # a pinned tool is never replaced by another, and nor is a mask that has no confidence
    for row, offer in estimates.offers.items():
        may_go_back[row] &= any(offer.confidences) or not usable[row, TOOLS.index(CHECK.name)]
    possible = np.where(batch.forecasts.is_readable, free, 0)
    return Demand(
        chance=estimates.chance,
        iou=estimates.iou,
        seconds=estimates.seconds,
        usable=usable,
        objects=estimates.objects,
        replaced=replaced,
        ambiguity=ambiguity,
        dispute=_disputes(estimates, ambiguity),
        answered=answered,
        held=np.zeros(len(batch), int),
        fewest=np.minimum(needed - answered, possible).clip(0),
        most=np.minimum(allowed - answered, possible).clip(0),
        may_go_back=may_go_back,
        has_pinned_tool=has_tool,
        has_pinned_count=has_count,
        masks=masks,
    )


def margin(estimates: Estimates, demand: Demand) -> float:
    """Return the seconds to keep free, in case the images that still wait are more crowded than those so far."""
    if estimates.settings.kind != "instances":
        return 0
    counts = [answer.objects for task in estimates.tasks for answer in task.answers if not answer.skipped]
    is_uncounted = (demand.new_objects > 0) & (demand.replaced == 0) & np.isnan(estimates.batch.overrides.objects)
    waiting, objects = np.count_nonzero(is_uncounted), 0.0
    if len(counts) > 1:  # both their sum and the mean so far may stray
        objects += DEVIATIONS * stdev(counts) * math.sqrt(waiting + waiting**2 / len(counts))
    if len(counts) < CONVINCING_ANSWERS and not estimates.settings.knows_objects:
        is_uncounted[list(estimates.offers)] = False
        objects += np.count_nonzero(is_uncounted) * max([CROWDED, *counts]) * (1 - len(counts) / CONVINCING_ANSWERS)
    return float(objects * estimates.prices.per_object(TOOLS.quickest.name))


def _disputes(estimates: Estimates, ambiguity: np.ndarray) -> np.ndarray:
    findings = {estimates.rows[task]: found for task, found in estimates.findings.items()}
    if estimates.settings.kind == "foreground":
        return disagreement.of_main_objects(ambiguity, findings)
    mistakes = {estimates.rows[task]: risks.total for task, risks in estimates.measurement.risks.items()}
    return disagreement.of_instances(len(ambiguity), findings, mistakes)


def _usable(estimates: Estimates, foresees: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return by task and tool what an answer may use, and tell which tasks have a pin that rules out other tools."""
    offered = np.isin(TOOLS.names, list(estimates.tools))
    check, quickest = TOOLS.index(CHECK.name), TOOLS.index(TOOLS.quickest.name)
    columns, pinned = np.arange(len(TOOLS)), estimates.batch.overrides.tool
    usable = np.tile(offered & [spec.may_start for spec in TOOLS], (len(pinned), 1))
    for row, task in enumerate(estimates.tasks):
        if task.prelabels is not None and not task.answered:
            usable[row] = offered & [spec.may_correct for spec in TOOLS]
    usable[:, check] = estimates.may_check & (foresees | ~estimates.checking.is_foreseen)

    for row, offer in estimates.offers.items():
        # Suffice cannot tell how good the team's own masks are, so it does not pay to have them drawn again.
        if offer.source != "learned" and usable[row, check]:
            is_always_shown = offer.source == "server" and not estimates.settings.propose
            is_drawn = not is_always_shown and estimates.seconds[row, quickest] < estimates.seconds[row, check]
            usable[row] = columns == (quickest if is_drawn and offered[quickest] else check)

    (rows,) = np.nonzero(np.isin(pinned, columns[offered]))
    wanted = pinned[rows, None] == columns
    is_possible = (wanted & (usable[rows] | [spec.draws for spec in TOOLS])).any(axis=1, keepdims=True)
    usable[rows] = np.where(is_possible, wanted, usable[rows] & (usable[rows].cumsum(axis=1) == 1))
    return usable, np.isin(pinned, columns[offered & (columns != check)])


def _is_left_out(task: Task, estimates: Estimates) -> bool:
    """Tell whether all of the task's answers are by people whose work does not count."""
    answers, left_out = [answer for answer in task.answers if not answer.skipped], estimates.batch.roster.left_out
    return bool(answers) and all(answer.annotator in left_out and not answer.is_truth for answer in answers)


def _is_past_opinions(task: Task, estimates: Estimates) -> bool:
    """Tell whether the task has ground truth, or a follow-up shows its answer to those who might give an opinion."""
    answers = {answer.id for answer in task.answers}
    has_been_shown = task.is_corrected or any(follow_up.corrects in answers for follow_up in task.follow_ups)
    return has_been_shown or (task.id in estimates.findings and estimates.findings[task.id].has_truth)
