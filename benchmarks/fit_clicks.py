"""Train the network behind corrective clicks on the tune half of the mask sets, and write it into the package.

Usage: python benchmarks/fit_clicks.py DATA WINDOWS.npz

The training windows are kept in the second file, and are made only if it does not exist.
"""

import sys
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import save_file
from torch.nn.functional import binary_cross_entropy_with_logits

import suffice
from suffice.datasets import read_examples
from suffice.datasets.prompts import random_box, random_contour
from suffice.evaluate.clicks import next_click, random_click
from suffice.forecast.foreground import shrink
from suffice.imaging.masks import scale_mask
from suffice.imaging.shapes import depth, label_pieces
from suffice.runtime.threads import in_threads, one_core_a_thread
from suffice.segment.clicks import network
from suffice.segment.clicks.window import CHANGEABLE, HINTS, Window, pixel_of

CLICKS = 5  # on each mask
WITH_SAM = 2  # one image in so many, since it is slow
STEPS, BATCH, RATE = 8000, 24, 6e-3
OPINIONS = slice(-HINTS - 1, None)  # the planes that only an engine with hints fills


def windows(grabcut, sam, numbered):
    """Return (planes, wrong share of each cell, weight) for clicks on one image's masks."""
    number, example = numbered
    random, (image, marks) = np.random.default_rng(number), example.load()
    if not marks.truths:
        return []
    truth, scored = marks.truths[0].mask, marks.truths[0].scored
    if random.random() < 0.25:  # as a small object
        image = shrink(image, int(max(image.shape) * min(1, random.uniform(15, 60) / np.sqrt(truth.sum()))))
        truth, scored = (scale_mask(mask, *image.shape[:2]) for mask in (truth, scored))
    starts = [(grabcut, random_box(truth, random))]
    if number % WITH_SAM == 0:
        starts += [(sam, random_box(truth, random))]
    else:
        starts += [(grabcut, random_contour(truth, random))]

    found = []
    for engine, prompt in starts:
        mask = engine.segment(image, prompt).mask
        for _ in range(CLICKS if engine is sam else CLICKS - 2):
            if not (mask.any() and ((mask != truth) & scored).any()):
                break
            is_best = random.random() < 0.5
            click = next_click(truth, mask, scored) if is_best else random_click(truth, mask, scored, random)
            hints = sam.hints(image, mask, click) if engine is sam else None
            wrong = (mask != truth) & (truth == click.positive)
            window = Window.around(image, mask, click).scaled(random.choice([0.8, 1, 1, 1, 1.3, 2]))
            weight = window.reach / np.sqrt((mask | truth).sum())
            found.append((window.planes(hints), window.cells(wrong), min(1.5, weight)))
            mask = mask ^ mended(wrong, click)
    return [[np.float16(part) for part in parts] for parts in found]


def mended(wrong, click):
    """Return the thick part of the mistake under a click, which stands in for what the network will mend."""
    depths, pixel = depth(wrong), pixel_of(click, wrong)
    pieces = label_pieces(depths > depths[pixel] / 2.5)
    apart = cv2.distanceTransform((pieces != pieces[pixel]).view(np.uint8), cv2.DIST_L2, 5)
    return wrong & (apart <= depths[pixel] / 2)


def batch_of(planes, wrong, weights, random):
    """Return random windows, turned and mirrored, with their colours' axes turned and some without their hints."""
    has_hints = planes[:, -HINTS - 1, 32, 32].numpy() > 0
    chances = (1 + 1.5 * has_hints) * np.sqrt(weights.float().numpy())
    chosen = random.choice(len(planes), BATCH, p=chances / chances.sum())
    both = torch.cat([wrong[chosen, None], planes[chosen]], dim=1).float().rot90(int(random.integers(4)), (2, 3))
    both = both.flip(3) if random.random() < 0.5 else both
    both[:, 3:6] *= torch.tensor(random.choice([-1, 1], (BATCH, 3, 1, 1)))
    both[random.random(BATCH) < 0.1, OPINIONS] = 0
    return both[:, 1:].contiguous(memory_format=torch.channels_last), both[:, 0], weights[chosen].float()


def train(planes, wrong, weights):
    torch.manual_seed(0)
    model, random = network.ClickNetwork().to(memory_format=torch.channels_last), np.random.default_rng(0)
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, RATE, total_steps=STEPS, pct_start=0.1)
    for _ in range(STEPS):
        inputs, wanted, weight = batch_of(planes, wrong, weights, random)
        changeable = inputs[:, CHANGEABLE]  # only these cells count, and those near the click count most
        share, emphasis = (wanted / changeable.clamp(min=1e-3)).clamp(max=1), changeable * (0.2 + inputs[:, 6])
        losses = binary_cross_entropy_with_logits(model(inputs), share, emphasis, reduction="none")
        optimizer.zero_grad()
        (losses.mean(dim=(1, 2)) @ weight).backward()
        optimizer.step()
        schedule.step()
    return model


def main(data, kept):
    if not kept.exists():
        examples = [each for each in read_examples([data]) if each.has_mask and not each.is_test]
        make = partial(windows, suffice.load_engine("grabcut"), suffice.load_engine("sam2"))
        with one_core_a_thread():
            found = [window for of_image in in_threads(make, enumerate(examples)) for window in of_image]
        np.savez(kept, *map(np.array, zip(*found, strict=True)))
    model = train(*map(torch.tensor, np.load(kept).values()))
    save_file({name: tensor.contiguous() for name, tensor in model.state_dict().items()}, network.SHIPPED_FILE)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
