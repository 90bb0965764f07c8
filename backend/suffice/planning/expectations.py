"""From a batch's forecasts, answers, pre-labels and pins to the work that there is to buy."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from suffice.domain.forecasts import ChanceScale
from suffice.domain.prices import Prices
from suffice.domain.tasks import Answer, InHand
from suffice.errors import SufficeError
from suffice.planning.demand import UNPLACED, Demand
from suffice.settings import Settings
from suffice.sources.batch import Batch
from suffice.tools import TOOLS

SURE = 0.99  # a tool with this chance of sufficing is not worth replacing


def expectations(batch: Batch, scale: ChanceScale, shift: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """N x 3 chances and IoUs. A missing IoU follows from its chance, and chances follow a `shift` of the IoUs."""
    chance, iou = np.nan_to_num(batch.forecasts.chance), batch.forecasts.iou
    iou = np.where(np.isnan(iou), scale.iou(chance), iou)
    if shift is not None:
        moved = (iou + shift).clip(0, 1)
        chance, iou = (chance + scale.chance(moved) - scale.chance(iou)).clip(0, 1), moved
    is_exact = [spec.is_exact for spec in TOOLS]
    return np.where(is_exact, 1, chance), np.where(is_exact, 1, iou)


def demand_of(batch: Batch, chance: np.ndarray, iou: np.ndarray, costs: Prices, settings: Settings) -> Demand:
    count, stated = len(batch), batch.overrides
    objects = np.where(np.isnan(stated.objects), costs.objects, stated.objects)
    answered, replaced, usable = np.zeros(count, int), np.zeros(count), np.ones((count, 3), bool)
    ambiguity = np.nan_to_num(batch.forecasts.ambiguity) * (settings.kind == "foreground")
    threshold = 0 if settings.strategy == "redundancy" else settings.ambiguity_threshold
    worth_more = (ambiguity >= threshold) & (settings.kind == "foreground") & (settings.strategy != "tools")
    panel = np.where(worth_more, min(settings.annotators, 1 + settings.extra_annotators), 1)

    kept: list[float] = []
    for row, task in enumerate(batch.tasks):
        answered[row] = task.answered
        if task.is_corrected or task.begun_follow_ups:  # others have seen its answer, and can give no opinion
            panel[row] = min(panel[row], answered[row])
        if answered[row]:
            drawn = [each for each in task.answers if not each.skipped] or [a for a in task.work if not a.skipped]
            kept += _ious(drawn[-1], iou[row], settings)
        elif task.proposed is not None:  # one person redraws the doubtful masks, for which a box has been tried
            doubtful = [each for each in task.proposed if each < settings.low_confidence]
            kept += [each for each in task.proposed if each >= settings.low_confidence]
            objects[row], replaced[row], panel[row] = len(doubtful), fmean(doubtful or [0]), bool(doubtful)
            usable[row, 0], ambiguity[row] = False, 0

    has_tool, has_count = ~np.isnan(stated.tool), ~np.isnan(stated.annotators)
    usable[has_tool] = stated.tool[has_tool, None] == np.arange(3)
    panel[has_count] = stated.annotators[has_count]
    for row in np.flatnonzero(panel > settings.annotators)[:1]:
        raise SufficeError(
            f"{batch.forecasts.names[row]} is pinned to {panel[row]} annotators, and the team has "
            f"{settings.annotators}. Give its size with --annotators."
        )
    most = (panel - answered).clip(0) * ~np.isnan(batch.forecasts.ambiguity)
    return Demand(
        chance=chance,
        iou=iou,
        seconds=np.where(np.isnan(stated.seconds), costs.per_answer(objects), stated.seconds),
        usable=usable,
        objects=objects,
        ambiguity=ambiguity,
        answered=answered,
        fewest=np.where(has_count, most, np.minimum(most, answered == 0)),
        most=most,
        pinned=has_tool | has_count,
        place=np.full(count, UNPLACED),
        replaced=replaced,
        kept=np.array(kept),
    )


def without_needless_tools(demand: Demand) -> Demand:
    sure = np.where(demand.usable & (demand.chance >= SURE), demand.seconds, np.inf).min(axis=1, keepdims=True)
    return replace(demand, usable=demand.usable & (demand.seconds <= sure))


def with_answers(demand: Demand, begun: Mapping[int, InHand]) -> Demand:
    """Make room for the answers that people have begun, even where the plan would want none."""
    most = demand.most.copy()
    for row, held in begun.items():
        most[row] = max(most[row], held.answers)
    return replace(demand, most=most)


def with_head(demand: Demand, in_hand: Mapping[int, InHand], pilot: Sequence[int]) -> Demand:
    """Tasks in hand keep their tool and come first. The pilot follows."""
    usable, fewest, place = demand.usable.copy(), demand.fewest.copy(), demand.place.copy()
    place[list(pilot)] = len(in_hand) + np.arange(len(pilot))
    for position, (row, held) in enumerate(in_hand.items()):
        place[row], fewest[row] = position, max(fewest[row], min(held.answers, demand.most[row]))
        if not demand.pinned[row] or usable[row, TOOLS.index(held.tool)]:
            usable[row] = [tool == held.tool for tool in TOOLS.names]
    return replace(demand, usable=usable, fewest=fewest, place=place)


def _ious(answer: Answer, forecast: np.ndarray, settings: Settings) -> list[float]:
    """What to expect of each object drawn: its confidence, or else its tool's forecast."""
    confidences = answer.confidences or (None,) * len(answer.tools)
    pairs = zip(answer.tools, confidences, strict=True)
    found = [forecast[TOOLS.index(tool)] if confidence is None else confidence for tool, confidence in pairs]
    return [fmean(found)] if found and settings.kind == "foreground" else found
