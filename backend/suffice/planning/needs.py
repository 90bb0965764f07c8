"""What each task needs and may have, given its answers, its pre-labels and the admin's pins."""

from statistics import fmean

import numpy as np

from suffice.domain.tasks import Task
from suffice.planning import disagreement
from suffice.planning.demand import Demand, ExistingMasks
from suffice.planning.estimates import Estimates
from suffice.tools import TOOLS


def demand_of(estimates: Estimates, masks: ExistingMasks) -> Demand:
    """Return the work that there is to buy, before anything is known to be in hand."""
    batch, settings, stated = estimates.batch, estimates.settings, estimates.batch.overrides
    is_foreground, has_count = settings.kind == "foreground", ~np.isnan(stated.annotators)
    ambiguity = np.nan_to_num(batch.forecasts.ambiguity) if is_foreground else np.zeros(len(batch))
    usable = np.tile([spec.may_start and spec.name in batch.tools for spec in TOOLS], (len(batch), 1))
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
            usable[row] = [spec.may_correct and spec.name in batch.tools for spec in TOOLS]
        if task.answered and _is_past_opinions(task, estimates):
            needed[row] = allowed[row] = task.answered

    iou = estimates.iou.copy() if estimates.offers else estimates.iou
    for row, offer in estimates.offers.items():  # its proposals are shown, so nobody else draws it at the same time
        allowed[row] = min(allowed[row], 1)
        iou[row] += estimates.proposed_share(row) * (offer.iou - iou[row])

    has_tool = np.isin(stated.tool, [TOOLS.index(name) for name in batch.tools])
    usable[has_tool] = stated.tool[has_tool, None] == np.arange(len(TOOLS))
    possible = np.where(batch.forecasts.is_readable, free, 0)
    findings = {estimates.rows[task]: found for task, found in estimates.findings.items()}
    return Demand(
        chance=estimates.chance,
        iou=iou,
        seconds=estimates.seconds,
        usable=usable,
        objects=estimates.objects,
        replaced=replaced,
        ambiguity=ambiguity,
        dispute=disagreement.chances(ambiguity, findings, settings.kind),
        answered=answered,
        held=np.zeros(len(batch), int),
        fewest=np.minimum(needed - answered, possible).clip(0),
        most=np.minimum(allowed - answered, possible).clip(0),
        has_pinned_tool=has_tool,
        has_pinned_count=has_count,
        masks=masks,
    )


def _is_past_opinions(task: Task, estimates: Estimates) -> bool:
    """Tell whether the task has ground truth, or a follow-up shows its answer to those who might give an opinion."""
    answers = {answer.id for answer in task.answers}
    has_been_shown = task.is_corrected or any(follow_up.corrects in answers for follow_up in task.follow_ups)
    return has_been_shown or (task.id in estimates.findings and estimates.findings[task.id].has_truth)
