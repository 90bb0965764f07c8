"""The sets on which masks are fitted and scored: those of one object an image, and those of many."""

from dataclasses import replace

import cv2
import numpy as np

from suffice.datasets import read_examples
from suffice.datasets.prompts import random_contour
from suffice.forecast.foreground import Prompts
from suffice.train.outlines import outlined

TUNED_ON = 60  # the first images of each multi-object set. The last are scored
SCORED = 40


def instance_sets(folder):
    found = []
    for path in sorted(folder.glob("*/instances.json")):
        examples = [replace(example, dataset=path.parent.name) for example in read_examples([path])]
        found += [replace(example, split="tune") for example in examples[:TUNED_ON]]
        found += [replace(example, split="test") for example in examples[TUNED_ON:][-SCORED:]]
    return found


def mask_sets(data, instances):
    return [each for each in [*instance_sets(instances), *read_examples([data])] if each.has_mask]


def scored_objects(example):
    """Return the image and its objects' prompts: the stored ones, or else anywhere from tight to careless."""
    if example.stored_prompts:
        image, marks = example.load()
        return image, [(truth, example.stored_prompts) for truth in marks.truths]
    image, objects = outlined(example, boxes=1)
    random = np.random.default_rng(0)
    return image, [(truth, Prompts(box, random_contour(truth.mask, random))) for truth, box in objects]


def degraded(image, random):
    """Return the image grey, flat, blurred and noisy, as scans and microscopy are."""
    grey = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), None, random.uniform(0.3, 2))
    grey = 128 + (grey - 128.0) * random.uniform(0.3, 1) + random.normal(0, random.uniform(0, 8), grey.shape)
    return cv2.cvtColor(grey.clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2RGB)
