"""GrabCut beside `cv2.grabCut`, on the test half of the mask sets, on one core.

Usage: python benchmarks/masks.py DATA [IMAGES_A_SET]
"""

import sys
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import suffice
from suffice.evaluate.datasets import read_examples
from suffice.shapes import fill


def peer(image, prompt):
    """Five iterations, started from the prompt's inside."""
    inside = fill(prompt, *image.shape[:2])
    labels = np.where(inside, cv2.GC_PR_FGD, cv2.GC_BGD).astype(np.uint8)
    if inside.all():  # it needs some background
        labels[[0, -1]] = labels[:, [0, -1]] = cv2.GC_BGD
    cv2.setRNGSeed(0)
    cv2.grabCut(image, labels, None, np.zeros((1, 65)), np.zeros((1, 65)), 5, cv2.GC_INIT_WITH_MASK)
    return labels == cv2.GC_PR_FGD


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def measure(engine, example):
    image, truth = example.load()
    for prompt in example.prompts(truth) if truth else ():
        (ours, our_time), (theirs, their_time) = (timed(engine.segment, image, prompt), timed(peer, image, prompt))
        yield truth.iou(ours.mask), truth.iou(theirs), our_time, their_time, ours.confidence


def main(data, most):
    cv2.setNumThreads(1)
    engine = suffice.load_engine("grabcut")
    sets = defaultdict(list)
    for example in read_examples([data]):
        if example.mask_path and example.is_test:
            sets[example.dataset].append(example)
    print("| Set | Images | Prompt | IoU | Peer's IoU | ms | Peer's ms | Confidence: error | AUC |")
    print("|---|---|---|---|---|---|---|---|---|")
    for name, examples in sets.items():
        sample = [examples[i] for i in np.linspace(0, len(examples) - 1, min(most, len(examples)), dtype=int)]
        results = np.array([rows for example in sample if (rows := list(measure(engine, example)))])
        for tool, rows in zip(("box", "contour"), results.transpose(1, 2, 0), strict=True):
            ours, theirs, our_time, their_time, confidence = rows
            print(
                f"| {name} | {len(ours)} | {tool} | {ours.mean():.3f} | {theirs.mean():.3f} "
                f"| {np.median(our_time) * 1000:.0f} | {np.median(their_time) * 1000:.0f} "
                f"| {np.abs(confidence - ours).mean():.3f} | {roc_auc_score(ours >= 0.8, confidence):.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    with threadpool_limits(1):
        main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 60)
