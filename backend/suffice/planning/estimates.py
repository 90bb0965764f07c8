"""All that a round knows and expects before it decides anything: prices, each tool's quality, and who will differ."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

import numpy as np

from suffice.consensus.findings import BestMask, Findings
from suffice.domain.clicks import USUAL_CLICKS, after_clicks
from suffice.domain.forecasts import ChanceScale
from suffice.domain.prices import Prices
from suffice.domain.proposals import Offer, Outlook, risk_if_kept
from suffice.domain.tasks import Answer, FollowUp, Task
from suffice.measure.measurement import Measurement
from suffice.planning import pace, pilot, quality
from suffice.planning.checking import Checking
from suffice.settings import Settings
from suffice.sources.batch import Batch
from suffice.store.applied_plan import Work
from suffice.tools import CHECK, CLICKS, TOOLS, Tool


@dataclass(frozen=True)
class Estimates:
    """A batch, with what its answers so far say about the work to come. Arrays have a row for each image."""

    batch: Batch
    settings: Settings
    scale: ChanceScale
    findings: Mapping[str, Findings]  # by task id, for the tasks that have answers
    prices: Prices
    measurement: Measurement
    charges: Mapping[str, float]  # the seconds that each answer has taken from the budget, by its id
    is_choosy: bool = False  # whether the unlikely proposals are held back, so that their objects are drawn

    @classmethod
    def of(cls, batch: Batch, findings: Mapping[str, Findings], settings: Settings, scale: ChanceScale) -> "Estimates":
        if sampled := pilot.first_answers(batch):
            prices = pace.team_prices(batch.tasks, settings, convincing=1)
            if settings.kind == "instances":  # only a random sample is sure to hold as many objects as the rest
                prices = replace(prices, objects=fmean(answer.objects for answer in sampled.values()))
        else:
            prices = pace.team_prices(batch.tasks, settings)
        measurement, charges = Measurement(findings, batch.screened), pace.charges_by_answer(batch.tasks, settings)
        return cls(batch, settings, scale, findings, prices, measurement, charges)

    @property
    def tasks(self) -> Sequence[Task]:
        return self.batch.tasks

    @cached_property
    def rows(self) -> dict[str, int]:
        """Return each task's row, by its id."""
        return {task.id: row for row, task in enumerate(self.tasks)}

    @cached_property
    def people(self) -> set[str]:
        """Return those who have been seen at work. Giving ground truth makes nobody a part of the team."""
        return {answer.annotator for task in self.tasks for answer in task.work}

    @cached_property
    def team(self) -> int:
        """Return as many people as the setting says, or as have been seen."""
        return max(self.settings.annotators, len(self.people))

    def free(self, answers: Sequence[Answer]) -> int:
        """Count the people who could still be served a task that has those answers and skips."""
        return self.team - len({answer.annotator for answer in answers if not answer.is_postponed} & self.people)

    def can_be_done(self, task: Task, follow_up: FollowUp) -> bool:
        """Tell whether anyone is left who could be served the follow-up, and whose answer would count."""
        visits = [answer for sent in task.follow_ups if sent == follow_up for answer in sent.answers]
        if follow_up.review:
            return follow_up.review.free(self.team, [each.annotator for each in visits if not each.is_postponed]) > 0
        return self.free(visits) > 0

    @cached_property
    def tools(self) -> Collection[Tool]:
        """Return the tools that a plan may advise. The papers' strategies know only those that draw."""
        return [tool for tool in self.batch.tools if TOOLS[tool].draws or self.settings.strategy == "joint"]

    @cached_property
    def forecast_iou(self) -> np.ndarray:
        """Return each tool's IoU as forecast. Where it is not known, it follows from the tool's chance."""
        forecasts = self.batch.forecasts
        iou, is_unknown = forecasts.iou.copy(), np.isnan(forecasts.iou)
        iou[is_unknown] = self.scale.iou(np.nan_to_num(forecasts.chance[is_unknown]))
        return self._without_salient_objects(iou)

    @cached_property
    def usual_iou(self) -> np.ndarray:
        """Return each tool's IoU, as the project's own masks have corrected the forecast."""
        head_start = quality.HEAD_START_AFTER_PILOT if pilot.first_answers(self.batch) else quality.HEAD_START
        is_readable, per_object = self.batch.forecasts.is_readable, self.settings.kind == "instances"
        iou = quality.recalibrated(self.tasks, self.forecast_iou, is_readable, head_start, per_object)
        if not (outlines := self.measurement.evidence.trust.outlines).counts:
            return iou
        measured = (1 - (1 - iou) * outlines.ratio("drawn")).clip(0)
        return np.where([spec.is_exact for spec in TOOLS], self.measurement.hand_iou, measured)

    @cached_property
    def iou(self) -> np.ndarray:
        """Return each tool's expected IoU, given also a task's proposals or pre-labels."""
        prelabeled = {row: task for row, task in enumerate(self.tasks) if task.prelabels and not task.answered}
        if not (self.offers or self.batch.outlook or prelabeled):
            return self.usual_iou
        iou = self.usual_iou.copy()
        for row in self.offers if self.settings.kind == "instances" else ():
            iou[row] = quality.on_own_objects(iou[row], self.checking.from_box[row])
        iou[:, TOOLS.index(CHECK.name)] = self.checking.iou(self.usual_iou[:, TOOLS.index(TOOLS.quickest.name)])
        for row, task in prelabeled.items():
            iou[row, TOOLS.index(CLICKS.name)] = after_clicks(fmean(self.doubtful_prelabels(task) or [0]), USUAL_CLICKS)
        return iou

    @cached_property
    def chance(self) -> np.ndarray:
        """Return each tool's chance of sufficing, which moves with its expected IoU."""
        chance = self._without_salient_objects(np.nan_to_num(self.batch.forecasts.chance))
        has_moved = self.iou != self.forecast_iou
        chance[has_moved] += self.scale.chance(self.iou[has_moved]) - self.scale.chance(self.forecast_iou[has_moved])
        return np.asarray(chance.clip(0, 1))

    def _without_salient_objects(self, figures: np.ndarray) -> np.ndarray:
        """Level an instances project's forecasts in place, since they are of an object that it may not mark."""
        if self.settings.kind == "instances":
            is_general = self.batch.forecasts.is_readable.copy()
            is_general[[row for row, task in enumerate(self.tasks) if task.boxes_in_shares]] = False
            if is_general.any():
                figures[is_general] = figures[is_general].mean(axis=0).round(9)
        return figures

    @cached_property
    def wants_opinions(self) -> np.ndarray:
        """Tell which tasks are pinned to several people or may well get them. They open with no proposal."""
        pinned, ambiguity = self.batch.overrides.annotators, self.batch.forecasts.ambiguity
        buys_opinions = self.settings.kind == "foreground" and self.settings.annotators > 1
        is_ambiguous = buys_opinions & (ambiguity >= self.settings.ambiguity_threshold)
        return np.where(np.isnan(pinned), is_ambiguous, pinned > 1)

    @cached_property
    def offers(self) -> dict[int, Offer]:
        """Return by row the proposals that tasks can open with."""
        least = Prices.assumed(self.settings).of_checks.likely_chance if self.is_choosy else 0
        return {
            row: task.offer.from_chance(least)
            for row, task in enumerate(self.tasks)
            if task.offer and not (task.answered or self.wants_opinions[row]) and task.prelabels is None
        }

    @property
    def outlook(self) -> Outlook | None:
        outlook = self.batch.outlook
        return (outlook.likely or outlook) if outlook and self.is_choosy else outlook

    @cached_property
    def objects(self) -> np.ndarray:
        """Return the objects that one more answer will hold. An earlier answer has shown how many there are."""
        stated = self.batch.overrides.objects
        objects = np.where(np.isnan(stated), self.prices.objects, stated)
        for row, task in enumerate(self.tasks):
            if task.id in self.findings and self.settings.kind == "instances":
                found = self.findings[task.id]  # which has no annotators if they are all left out
                objects[row] = len(found.objects) if found.annotators or found.objects else self.prices.objects
            elif task.prelabels is not None and not task.answered:
                objects[row] = len(self.doubtful_prelabels(task))
            elif row in self.offers and self.settings.kind == "instances" and np.isnan(stated[row]):
                objects[row] = self.offers[row].expected
        return objects

    @cached_property
    def checking(self) -> Checking:
        is_waiting = ~self.wants_opinions & self.batch.forecasts.is_readable
        drawn = [row for row, task in enumerate(self.tasks) if task.answered or task.prelabels is not None]
        is_waiting[[*drawn, *self.batch.pilot]] = False
        outlook = self.outlook and self.outlook.over(int(is_waiting.sum()))
        from_box = self.usual_iou[:, TOOLS.index(TOOLS.quickest.name)]
        return Checking.of(self.offers, outlook, is_waiting, self.objects, from_box, self.findings.values())

    @cached_property
    def may_check(self) -> np.ndarray:
        """Tell on which tasks a plan may advise `check`, if their proposals are made or foreseen."""
        pinned = self.batch.overrides.tool
        is_free = np.isnan(pinned) | (pinned == TOOLS.index(CHECK.name))
        return np.asarray((self.checking.checks > 0) & is_free & (CHECK.name in self.tools))

    @cached_property
    def seconds(self) -> np.ndarray:
        """Return the price of one more answer with each tool."""
        stated, seconds = self.batch.overrides.seconds, self.prices.per_answer(self.objects)
        seconds[:, TOOLS.index(CHECK.name)] = self.checking.seconds(self.prices)
        np.copyto(seconds, stated, where=~np.isnan(stated))
        return seconds

    def tool_for(self, work: Work) -> Tool:
        """Return the tool with which the work would be done now. Where there is nothing to check, people draw."""
        has_nothing = work.tool == CHECK.name and not work.follow_up and self.rows[work.task] not in self.offers
        return TOOLS.quickest.name if has_nothing else work.tool

    def doubtful_prelabels(self, task: Task) -> list[float]:
        """Return the confidences of the pre-labeled masks that a first answer is to draw again."""
        return [confidence for confidence in task.prelabels or () if confidence < self.settings.low_confidence]

    def mask_ious(self, with_bare_prompts: bool) -> list[float]:
        """Return the IoU to expect of each mask so far, in which the risk of a wrong proposal counts.

        A prompt that still lacks its mask is left out, or else counts at its forecast.
        """
        ious: list[float] = []
        for row, task in enumerate(self.tasks):
            if not task.answered:
                ious += task.prelabels or ()
            for mask in self.findings[task.id].objects if task.id in self.findings else ():
                if mask.confidence != 0:
                    ious.append(self.measurement.iou(mask) * (1 - self.risk(task, mask)))
                elif with_bare_prompts:
                    ious.append(self.iou[row, TOOLS.index(mask.tool)])
        return ious

    def risk(self, task: Task, mask: BestMask) -> float:
        """Return the chance that a mask is a wrong proposal. One that has had a second look is taken to be right."""
        if mask.chance is None:
            return 0
        if any(sent.review and sent.is_done for sent in task.follow_ups):
            return 0
        looked_at = (doubt.region for sent in task.follow_ups if sent.is_done for doubt in sent.doubts)
        return 0 if mask.region in looked_at else risk_if_kept(mask.chance)

    @property
    def untimed(self) -> float:
        """Return the seconds that are charged at the tools' prices, since the server kept no time for them."""
        return sum(self.charges[answer.id] for task in self.tasks for answer in task.work if answer.seconds is None)

    def spent_on(self, task: Task) -> float:
        return sum(self.charges[answer.id] for answer in task.work)

    def price(self, work: Work) -> float:
        """Return the price of what the work still waits for, which is 0 if its task is gone or nobody can do it."""
        if (row := self.rows.get(work.task)) is None:
            return 0
        task = self.tasks[row]
        if work.follow_up:
            is_due = work.outstanding(task) and self.can_be_done(task, work.follow_up)
            return self.prices.of_follow_up(work.follow_up) if is_due else 0
        return self.answers_due(work) * float(self.seconds[row, TOOLS.index(self.tool_for(work))])

    def fitting(self, follow_ups: Mapping[int, FollowUp], seconds: float) -> dict[int, FollowUp]:
        """Return the first of those follow-ups that fit in so many seconds, by row."""
        fitting = {}
        for row, follow_up in follow_ups.items():
            if (price := self.prices.of_follow_up(follow_up)) <= seconds + 1e-6:
                fitting[row], seconds = follow_up, seconds - price
        return fitting

    def answers_due(self, work: Work) -> int:
        """Count the answers that the work still waits for, and that someone is left to give."""
        task = self.tasks[self.rows[work.task]]
        return min(work.outstanding(task), self.free(task.answers))
