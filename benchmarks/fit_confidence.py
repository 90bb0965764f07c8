"""Fit both engines' confidence on the tune half of the mask sets, and write it into the package.

Then print how it does on unseen sets: each set's test half, under a fit to the tune halves of the others.

Usage: python benchmarks/fit_confidence.py DATA
"""

import json
import re
import sys
from pathlib import Path

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression

import suffice
from suffice.datasets import read_examples
from suffice.evaluate.masks import MaskTrial, summarize
from suffice.evaluate.prompts import next_click, random_box, random_contour
from suffice.segment import confidence


def trials(engine, example, number):
    """(set, kind of prompt, cues, IoU) for the stored prompts, and on the tune half for others in many manners."""
    image, marks = example.load()
    if not marks.truths:
        return []
    truth, chance, rows = marks.truths[0], np.random.default_rng(number), []

    def attempt(image, prompt, clicks=()):
        mask, cues = engine.solve(image, prompt, clicks)
        rows.append((example.dataset, confidence.curve_name(prompt), cues, truth.iou(mask)))
        return mask

    for prompt in example.prompts(truth):
        attempt(image, prompt)
    if example.is_test:
        return rows
    if number % 4 == 1:
        image = degraded(image, chance)
    drawn = [random_box(truth.mask, chance), random_contour(truth.mask, chance)]
    starts = [(prompt, attempt(image, prompt)) for prompt in drawn] + [(None, np.zeros_like(truth.mask))] * 2
    if number % 3 == 0:
        (prompt, mask), clicks = starts[chance.integers(len(starts))], []
        for _ in range(3):
            clicks.append(next_click(truth.mask, mask, truth.scored))
            mask = attempt(image, prompt, clicks)
    return rows


def degraded(image, chance):
    """Grey, flat, blurred and noisy, as scans and microscopy are."""
    grey = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), None, chance.uniform(0.3, 2))
    grey = 128 + (grey - 128.0) * chance.uniform(0.3, 1) + chance.normal(0, chance.uniform(0, 8), grey.shape)
    return cv2.cvtColor(grey.clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2RGB)


def fit(rows):
    """Logistic regression on a fraction: each mask is a success in proportion to its IoU.

    Reweighting moves it from the mean IoU towards the median, which a few outright failures sway less.
    """
    cues, scores = np.array([list(row[0].values()) for row in rows], float), np.array([row[1] for row in rows])
    centres, spreads = cues.mean(axis=0), cues.std(axis=0) + 1e-3
    terms, weights = confidence.terms(cues, centres, spreads), np.ones(len(rows))
    for _ in range(4):
        model = LogisticRegression(C=0.2, max_iter=500).fit(
            np.tile(terms, (2, 1)), np.repeat([1, 0], len(rows)), np.r_[scores * weights, (1 - scores) * weights]
        )
        weights = 1 / (np.abs(model.predict_proba(terms)[:, 1] - scores) + 0.03)
        weights /= weights.mean()
    table = np.column_stack([centres, spreads, *model.coef_.reshape(2, -1)]).round(5).tolist()
    return {"intercept": round(model.intercept_[0], 5), "cues": dict(zip(rows[0][0], table, strict=True))}


def fit_kinds(rows):
    return {kind: fit([row[2:] for row in rows if row[1] == kind]) for kind in ("box", "contour", "clicks")}


def write(models):
    text = re.sub(r"\[[^\]]*\]", lambda row: json.dumps(json.loads(row[0])), json.dumps(models, indent=1))
    confidence.SHIPPED_FILE.write_text(text + "\n")


def on_unseen_sets(tune, test):
    for dataset in {row[0] for row in test}:
        models = fit_kinds([row for row in tune if row[0] != dataset])
        for _, kind, cues, score in (row for row in test if row[0] == dataset):
            yield MaskTrial(dataset, kind, score, confidence.Curve(**models[kind]).predict(cues), seconds=0)


def report(engine, tune, test):
    for each in summarize(on_unseen_sets(tune, test)):
        auc = "-" if each.confidence_auc is None else f"{each.confidence_auc:.3f}"
        print(
            f"| {engine} | {each.tool} | {each.dataset} | {each.images} | {each.iou:.3f} "
            f"| {auc} | {each.confidence_error:.3f} |"
        )


def main(data):
    examples = [each for each in read_examples([data]) if each.has_mask]
    halves = [each for each in examples if not each.is_test], [each for each in examples if each.is_test]
    models = {}
    print("| Engine | Prompt | Set | Images | IoU | AUC | Error |\n|---|---|---|---|---|---|---|")
    for name in "grabcut", "sam2":
        engine = suffice.load_engine(name)
        tune, test = ([row for n, each in enumerate(half) for row in trials(engine, each, n)] for half in halves)
        models[name] = fit_kinds(tune)
        report(name, tune, test)
    write(models)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
