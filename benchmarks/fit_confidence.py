"""Fit both engines' confidence on the tune side of the mask sets, and write it into the package.

Then print how it does on unseen sets: each set's test side, under a fit to the tune sides of the others.

Usage: python benchmarks/fit_confidence.py DATA INSTANCES
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from mask_sets import degraded, mask_sets, scored_objects
from sklearn.metrics import roc_auc_score

import suffice
from suffice.datasets.prompts import random_box, random_contour
from suffice.domain.odds import logistic
from suffice.evaluate.clicks import next_click
from suffice.evaluate.masks import POOR
from suffice.segment import confidence

PENALTY = 10  # on the square of each slope


def trials(engine, example, number):
    """Return (set, kind of prompt, cues, IoU) for the scored prompts, and on the tune side for others too."""
    image, objects = scored_objects(example)
    chance, rows = np.random.default_rng(number), []

    def attempt(truth, prompt, clicks=()):
        mask, cues = engine.solve(image, prompt, clicks)
        rows.append((example.dataset, confidence.curve_name(prompt), cues, truth.iou(mask)))
        return mask

    for truth, prompts in objects:
        for prompt in prompts:
            attempt(truth, prompt)
    if example.is_test or not objects:
        return rows
    if number % 8 == 1:
        image = degraded(image, chance)
    truth = objects[0][0]
    drawn = [random_box(truth.mask, chance), random_contour(truth.mask, chance)]
    for prompt in drawn:
        attempt(truth, prompt)
    if number % 6 == 0:
        mask, clicks = np.zeros_like(truth.mask), []
        for _ in range(3):
            clicks.append(next_click(truth.mask, mask, truth.scored))
            mask = attempt(truth, None, clicks)
    return rows


def fit(rows):
    """Fit a logistic curve to the IoUs, so that it gives their mean. A large set counts by the root of its size."""
    sets, _, measured, scores = zip(*rows, strict=True)
    cues, sizes = np.array([list(each.values()) for each in measured], float), Counter(sets)
    weights = np.array([sizes[name] ** -0.5 for name in sets])
    weights /= weights.mean()
    centres, spreads = cues.mean(axis=0), cues.std(axis=0) + 1e-3
    terms = np.column_stack([confidence.terms(cues, centres, spreads), np.ones(len(rows))])
    slopes, prior = np.zeros(terms.shape[1]), np.diag([PENALTY] * (terms.shape[1] - 1) + [0])
    for _ in range(12):  # Newton's method
        expected = logistic(terms @ slopes)
        curvature = (terms.T * weights * expected * (1 - expected)) @ terms + prior
        slopes += np.linalg.solve(curvature, terms.T @ (weights * (scores - expected)) - prior @ slopes)
    table = np.column_stack([centres, spreads, *slopes[:-1].reshape(2, -1)]).round(5).tolist()
    return {"intercept": round(slopes[-1], 5), "cues": dict(zip(measured[0], table, strict=True))}


def fit_kinds(rows, kinds=("box", "contour", "clicks")):
    return {kind: fit([row for row in rows if row[1] == kind]) for kind in kinds}


def write(models):
    text = re.sub(r"\[[^\]]*\]", lambda row: json.dumps(json.loads(row[0])), json.dumps(models, indent=1))
    confidence.SHIPPED_FILE.write_text(text + "\n")


def cell(pairs):
    """Return the mean IoU, the mean confidence, and the confidence's AUC for finding the poor masks."""
    ious, confidences = np.array(pairs).T
    auc = f"{roc_auc_score(ious >= POOR, confidences):.2f}" if ious.min() < POOR else "none poor"
    return f"{ious.mean():.3f}, {confidences.mean():.3f}, {auc}"


def report(engine, tune, test):
    print(f"\n| `{engine}` | Box | Contour |\n|---|---|---|")
    pooled = {"box": [], "contour": []}
    for name in dict.fromkeys(row[0] for row in test):
        cells = []
        for kind, model in fit_kinds([row for row in tune if row[0] != name], pooled).items():
            pairs = [(row[3], confidence.Curve(**model).predict(row[2])) for row in test if row[:2] == (name, kind)]
            pooled[kind] += pairs
            cells.append(cell(pairs))
        print(f"| {name} ({len(pairs)}) | {' | '.join(cells)} |")
    print(f"| All together | {' | '.join(map(cell, pooled.values()))} |")


def main(data, instances):
    examples, models = list(enumerate(mask_sets(data, instances))), {}
    for name in "grabcut", "sam2":
        engine = suffice.load_engine(name)
        tune, test = (
            [row for number, each in examples if each.is_test == side for row in trials(engine, each, number)]
            for side in (False, True)
        )
        models[name] = fit_kinds(tune)
        report(name, tune, test)
    write(models)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
