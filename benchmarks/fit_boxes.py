"""Train both engines' box networks on the tune side of every mask set, and write them into the package.

Usage: python benchmarks/fit_boxes.py DATA INSTANCES
"""

import sys
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from mask_sets import degraded, mask_sets
from safetensors.numpy import save_file

import suffice
from suffice.datasets.example import Truth
from suffice.datasets.prompts import random_box
from suffice.forecast.foreground import shrink
from suffice.imaging.masks import scale_mask
from suffice.imaging.shapes import Box, bounding_box, box_area, whole_pixels
from suffice.runtime.threads import in_threads, one_core_a_thread
from suffice.segment.boxes.network import shipped_file
from suffice.train.box_network import fit_box_network
from suffice.train.outlines import MOST_OBJECTS, chances_of, training_windows

STEPS = 6000


def any_box(mask, random):
    """Return a box that is anywhere from tight to careless, or one whose sides are each off by about 2 %."""
    if random.random() < 0.6:
        return random_box(mask, random)
    box = bounding_box(mask)
    margins = random.normal(0.008, 0.02, 4) * np.tile([box.x1 - box.x0, box.y1 - box.y0], 2)
    return Box(*(np.array([box.x0, box.y0, box.x1, box.y1]) + margins * [-1, -1, 1, 1]).tolist())


def windows_of(engine, is_quick, example):
    """Return three or four windows of each object. A quick engine also sees it small, or as in a scan."""
    (image, marks), found = example.load(), []
    random, is_crowded = np.random.default_rng(list(example.name.encode())), bool(example.classes)
    for place in random.permutation(len(marks.truths))[:MOST_OBJECTS]:
        for turn in range(3 if is_crowded else 4):
            seen, truth = image, marks.truths[place]
            if is_quick and not is_crowded and (turn == 3 or (turn == 2 and random.random() < 0.3)):
                share = min(1, random.uniform(15, 70) / np.sqrt(truth.mask.sum()))
                seen = shrink(image, max(8, int(max(image.shape) * share)))
                truth = Truth(*(scale_mask(part, *seen.shape[:2]) for part in (truth.mask, truth.scored)))
            if is_quick and random.random() < 0.1:
                seen = degraded(seen, random)
            if box_area(whole_pixels(box := any_box(truth.mask, random), *seen.shape[:2])):
                found += training_windows(engine, seen, [(truth, box)])
    return found


def main(data, instances):
    examples = [each for each in mask_sets(data, instances) if not each.is_test]
    for name in "grabcut", "sam2":
        by_set, make = defaultdict(list), partial(windows_of, suffice.load_engine(name), name == "grabcut")
        with one_core_a_thread():
            for example, windows in zip(examples, in_threads(make, examples), strict=True):
                by_set[example.dataset] += [windows] if windows else []
        windows = np.stack([window for images in by_set.values() for image in images for window in image])
        chances = np.concatenate([chances_of(images) for images in by_set.values()]) / len(by_set)
        save_file(fit_box_network(windows, chances, range(STEPS), STEPS).stored, shipped_file(name))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
