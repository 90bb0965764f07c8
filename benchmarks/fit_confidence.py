"""Fit GrabCut's confidence on the tune half of the mask sets, and write it into the package.

Usage: python benchmarks/fit_confidence.py DATA
"""

import json
import sys
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from suffice.evaluate.datasets import read_examples
from suffice.parallel import in_threads
from suffice.segment import confidence, grabcut


def trial(example):
    """The cues and the IoU, from a box and from a contour."""
    image, truth = example.load()
    if truth is None:
        return None
    solved = [grabcut.solve(image, prompt) for prompt in example.prompts(truth)]
    return [[*cues, truth.iou(mask)] for mask, cues in solved]


def fit(rows):
    """Logistic regression on a fraction: each mask is a success in proportion to its IoU."""
    cues, scores = rows[:, :-1], rows[:, -1]
    mean, deviation = cues.mean(axis=0), cues.std(axis=0)
    model = LogisticRegression().fit(
        np.tile((cues - mean) / deviation, (2, 1)),
        np.repeat([1, 0], len(cues)),
        sample_weight=np.concatenate([scores, 1 - scores]),
    )
    weights = model.coef_[0] / deviation
    return np.round([*weights, model.intercept_[0] - weights @ mean], 6).tolist()


def main(folders):
    examples = [each for each in read_examples(folders) if each.mask_path and not each.is_test]
    rows = np.array([row for row in in_threads(trial, examples) if row])
    models = {"box": fit(rows[:, 0]), "contour": fit(rows[:, 1])}
    confidence.COEFFICIENTS.write_text(json.dumps(models, indent=1) + "\n")
    print(f"Fitted on {len(rows)} images.")


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
