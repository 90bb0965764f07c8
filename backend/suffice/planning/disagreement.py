"""The chance that people differ on a task, from its forecast, its own answers, and those of the whole project."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, median

import numpy as np

from suffice.consensus.findings import Findings
from suffice.consensus.matching import SAME_OBJECT
from suffice.domain.odds import log_odds, logistic
from suffice.imaging.images import Mask
from suffice.imaging.masks import scale_mask
from suffice.imaging.shapes import bounding_box, fill, iou, main_pieces
from suffice.planning.demand import READINGS, coverage
from suffice.settings import Kind

# Weights in log odds, from the tune half of MSRA-B under forecasts that had not seen it.
FORECAST, SURPRISE, DISTANCE = 0.6, 0.35, 0.75
AGREEING = 0.6  # by which the usual distance between people lies below one that would be no evidence
SEEN = 3  # for two interpretations that have been drawn
USUAL = 0.13  # the surprise and the distance to expect, until a project has shown its own
HEAD_START = 4  # answers, which each such assumption counts as
RARELY = 0.1  # how often two people are expected to differ on instances
LEVELS = 0.2, 0.35, 0.5, 0.65, 0.8  # of the highest saliency, each of which gives a plausible object


def surprise(mask: Mask, saliency: np.ndarray) -> float:
    """One less the IoU with the nearest plausible object. Bounding boxes are compared, so the tool plays no part."""
    if not mask.any():
        return 1
    plausible = (np.any(main_pieces(saliency >= level * saliency.max()), axis=0) for level in LEVELS)
    drawn, *expected = (
        fill(bounding_box(each), *each.shape) for each in (scale_mask(mask, *saliency.shape), *plausible)
    )
    return round(1 - max(iou(drawn, each) for each in expected), 4)


def chances(forecast: np.ndarray, findings: Sequence[Findings | None], kind: Kind) -> np.ndarray:
    return _of_main_objects(forecast, findings) if kind == "foreground" else _of_instances(findings)


def worth(chance: np.ndarray, people: np.ndarray, counts: np.ndarray, kind: Kind) -> np.ndarray:
    """N x C, in objects found: what each count of further opinions adds to those of `people`."""
    if kind == "instances":  # one settles a dispute, with an even chance of leaving another
        return np.asarray(chance[:, None] * 2 * (1 - 0.5**counts))
    return np.asarray(coverage(chance[:, None], people[:, None] + counts) - coverage(chance, people)[:, None])


def _of_main_objects(forecast: np.ndarray, findings: Sequence[Findings | None]) -> np.ndarray:
    odds, evidence = np.log((forecast + 1e-3) / (1 + 1e-3 - forecast)), np.zeros(len(forecast))
    known = {row: each for row, each in enumerate(findings) if each}
    surprises = {row: log_odds(each.surprise) for row, each in known.items() if each.surprise is not None}
    evidence[list(surprises)] = SURPRISE * (np.array(list(surprises.values())) - _usual(list(surprises.values())))

    pairs = {row: each for row, each in known.items() if each.agreement}
    differ = np.array([each.agreement[0] < SAME_OBJECT for each in pairs.values()], bool)
    shift, slope = _calibration(odds[list(pairs)], evidence[list(pairs)], differ)
    usual = _usual([log_odds(1 - each.agreement[0]) for each in pairs.values() if each.agreement[0] >= SAME_OBJECT])
    for row, each in pairs.items():
        people, distance = len(each.annotators), max(log_odds(1 - fmean(each.agreement)) - usual, -1.5) - AGREEING
        observed = DISTANCE * (people - 1) ** 0.7 * distance + SEEN * (min(each.agreement) < SAME_OBJECT)
        evidence[row] = evidence[row] / people + observed
    return logistic(shift + slope * odds + evidence)


def _usual(odds: Sequence[float]) -> float:
    return float(np.clip(median([*odds, *[log_odds(USUAL)] * HEAD_START]), log_odds(0.04), None))


def _calibration(odds: np.ndarray, evidence: np.ndarray, differ: np.ndarray) -> tuple[float, float]:
    """The forecast's shift and slope in this project: their posterior means, given whose first two answers differ."""
    shifts, slopes = np.meshgrid(np.linspace(-4, 4, 33), FORECAST + np.linspace(-0.6, 0.6, 7))
    chance = (1 - 1 / READINGS) * logistic(shifts[..., None] + slopes[..., None] * odds + evidence).clip(1e-6)
    fit = (
        np.log(np.where(differ, chance, 1 - chance)).sum(axis=-1) - shifts**2 / 2 - ((slopes - FORECAST) / 0.2) ** 2 / 2
    )
    weights = np.exp(fit - fit.max())
    return float(np.average(shifts, weights=weights)), float(np.average(slopes, weights=weights))


def _of_instances(findings: Sequence[Findings | None]) -> np.ndarray:
    """A lone answer is as doubtful as the checked ones by the same person, or with one of its classes."""

    def traits(each: Findings) -> list[tuple[str, str]]:
        return [("by", each.annotators[0]), *(("with", label) for label in each.first_classes)]

    checked = [each for each in findings if each and each.agreement]
    seen: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for each in checked:
        for trait in traits(each):
            seen[trait].append(each.first_two_differ)
    overall = fmean([*(each.first_two_differ for each in checked), *[RARELY] * HEAD_START])
    rates = {trait: fmean([*differ, *[overall] * HEAD_START]) for trait, differ in seen.items()}

    def chance(each: Findings | None) -> float:
        if not (each and each.annotators):
            return overall
        return each.is_undecided if each.agreement else max(rates.get(trait, overall) for trait in traits(each))

    return np.array([chance(each) for each in findings], float)
