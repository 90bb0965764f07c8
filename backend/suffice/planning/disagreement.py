"""The chance that people differ on a task, from its forecast, its own answers, and those of the whole project."""

from collections.abc import Mapping, Sequence
from statistics import fmean, median

import numpy as np

from suffice.consensus.findings import Findings
from suffice.consensus.matching import SAME_OBJECT
from suffice.domain.odds import log_odds, logistic
from suffice.imaging.images import Mask
from suffice.imaging.masks import scale_mask
from suffice.imaging.shapes import bounding_box, fill, iou, main_pieces
from suffice.planning.demand import INTERPRETATIONS, coverage
from suffice.settings import Kind

# Weights in log odds, from the tune half of MSRA-B under forecasts that had not seen it.
FORECAST, SURPRISE, DISTANCE = 0.8, 0.35, 0.5
AGREEING = 0.3  # by which the usual distance between people lies below one that would be no evidence
CLOSEST = 3  # below the usual distance, beyond which closer agreement is no further evidence
SEEN = 3  # for two interpretations that have been drawn
USUAL = 0.13  # the surprise and the distance to expect, until a project has shown its own
HEAD_START = 4  # answers, which each such assumption counts as
RARELY = 0.1  # how often two people are expected to differ on instances
MOST_MISTAKES = 30  # of one task, which its chance can still tell
LEVELS = 0.2, 0.35, 0.5, 0.65, 0.8  # of the highest saliency, each of which gives a plausible object


def surprise(mask: Mask, saliency: np.ndarray) -> float:
    """Return one less the IoU with the nearest plausible object. It compares bounding boxes, so no tool matters."""
    if not mask.any():
        return 1
    plausible = (np.any(main_pieces(saliency >= level * saliency.max()), axis=0) for level in LEVELS)
    drawn = fill(bounding_box(scale_mask(mask, *saliency.shape)), *saliency.shape)
    return round(1 - max(iou(drawn, fill(bounding_box(region), *saliency.shape)) for region in plausible), 4)


def least_chance(ambiguity_threshold: float, kind: Kind) -> float:
    """Return the chance from which a task may have further opinions: that of a forecast on the threshold."""
    if kind == "foreground" and ambiguity_threshold > 0:
        return float(of_main_objects(np.array([ambiguity_threshold]), {})[0])
    return ambiguity_threshold


def worth(chance: np.ndarray, people: np.ndarray, opinions: np.ndarray, kind: Kind) -> np.ndarray:
    """Return what so many further opinions add to those of `people` on each task, counted in objects found."""
    if kind == "instances":  # each removes half of the mistakes that the chance stands for
        return np.asarray(-np.log1p(-chance) * 2 * (1 - 0.5**opinions))
    return np.asarray(coverage(chance, people + opinions) - coverage(chance, people))


def of_main_objects(forecast: np.ndarray, findings: Mapping[int, Findings]) -> np.ndarray:
    """Return each task's chance that people differ. `findings` are by row, for the tasks that have answers.

    It adds up, in log odds, the forecast, how surprising the first answer is, and how far the answers lie apart.
    """
    odds, evidence = np.log((forecast + 1e-3) / (1 + 1e-3 - forecast)), np.zeros(len(forecast))
    surprises = {row: log_odds(found.surprise) for row, found in findings.items() if found.surprise is not None}
    evidence[list(surprises)] = SURPRISE * (np.array(list(surprises.values())) - _usual(list(surprises.values())))

    compared = {row: found for row, found in findings.items() if found.agreement}
    first_two = np.array([found.agreement[0] for found in compared.values()])
    shift, slope = _calibration(odds[list(compared)], evidence[list(compared)], differ=first_two < SAME_OBJECT)
    usual = _usual([log_odds(1 - agreement) for agreement in first_two if agreement >= SAME_OBJECT])
    for row, found in compared.items():
        people = len(found.annotators)
        distance = max(log_odds(1 - fmean(found.agreement)) - usual, -CLOSEST) - AGREEING
        evidence[row] = evidence[row] / people + DISTANCE * (people - 1) ** 0.7 * distance
        if min(found.agreement) < SAME_OBJECT:
            evidence[row] += SEEN
    return logistic(shift + slope * odds + evidence)


def _usual(odds: Sequence[float]) -> float:
    """Return the project's median of those log odds, which starts from what is usual elsewhere."""
    return float(np.clip(median([*odds, *[log_odds(USUAL)] * HEAD_START]), log_odds(0.04), None))


def _calibration(odds: np.ndarray, evidence: np.ndarray, differ: np.ndarray) -> tuple[float, float]:
    """Return the posterior means of the forecast's shift and slope, given where the first two answers differ."""
    shifts, slopes = np.meshgrid(np.linspace(-4, 4, 33), FORECAST + np.linspace(-0.6, 0.6, 7))
    chance = (1 - 1 / INTERPRETATIONS) * logistic(shifts[..., None] + slopes[..., None] * odds + evidence).clip(1e-6)
    log_prior = -(shifts**2) / 2 - ((slopes - FORECAST) / 0.2) ** 2 / 2
    log_posterior = np.log(np.where(differ, chance, 1 - chance)).sum(axis=-1) + log_prior
    weights = np.exp(log_posterior - log_posterior.max())
    # Rounded, so that without any evidence a forecast that lies on a threshold stays on it.
    return round(np.average(shifts, weights=weights), 9), round(np.average(slopes, weights=weights), 9)


def of_instances(count: int, findings: Mapping[int, Findings], mistakes: Mapping[int, float]) -> np.ndarray:
    """Return each task's chance that people differ, given by row the mistakes to expect in those that have answers."""
    chance = np.full(count, RARELY)
    for row, found in findings.items():
        expected = max(mistakes.get(row, 0), found.is_undecided) if found.agreement else mistakes.get(row, RARELY)
        chance[row] = 1 - np.exp(-min(expected, MOST_MISTAKES))
    return chance
