"""How much of a box's error corrective clicks remove, and how often a right click does harm.

Usage: python benchmarks/clicks.py DATA ENGINE [--images N] [--tune]

A well-placed click is in the middle of the largest mistake. A careless one is anywhere at least half as deep in a
mistake. The peer puts the box and all the clicks to the engine anew at each click, as interactive tools usually do.
"""

import argparse
from collections import defaultdict
from functools import partial

import numpy as np

import suffice
from suffice.datasets import read_examples, sample
from suffice.errors import PromptError
from suffice.evaluate.clicks import next_click, random_click
from suffice.runtime.threads import in_threads, one_core_a_thread
from suffice.segment.clicks import corrected

CLICKS, HARM = 3, 0.02


def trial(engine, example):
    """Return by way of clicking the IoU after the box, and after each click."""
    image, marks = example.load()
    if not marks.truths:
        return {}
    truth, random = marks.truths[0], np.random.default_rng(0)
    box = example.prompts(truth).box
    start = engine.segment(image, box).mask

    def local(mask, clicks):
        return corrected(engine, image, mask, clicks[-1:])

    ways = {
        "well-placed": (next_click, local),
        "careless": (partial(random_click, random=random), local),
        "peer, well-placed": (next_click, lambda _, clicks: engine.solve(image, box, clicks)[0]),
    }
    found = {}
    for way, (place, apply) in ways.items():
        mask, clicks, found[way] = start, [], [truth.iou(start)]
        for _ in range(CLICKS):
            if ((mask != truth.mask) & truth.scored).any():
                clicks.append(place(truth.mask, mask, truth.scored))
                try:
                    mask = apply(mask, clicks)
                except PromptError:
                    clicks.pop()
            found[way].append(truth.iou(mask))
    return found


def row(name, way, ious, harmful):
    removed = 1 - (1 - ious[-1]) / (1 - ious[0])
    print(f"| {name} | {way} | {', '.join(f'{iou:.3f}' for iou in ious)} | {removed:.1%} | {harmful:.1%} |")


def main(data, engine, images, tune):
    examples = sample([each for each in read_examples([data]) if each.has_mask and each.is_test != tune], images)
    by_way = defaultdict(lambda: defaultdict(list))
    with one_core_a_thread():
        for example, found in zip(
            examples, in_threads(partial(trial, suffice.load_engine(engine)), examples), strict=True
        ):
            for way, ious in found.items():
                by_way[way][example.dataset].append(ious)
    print("| Set | Clicks | IoU after 0 to 3 | Error removed | Clicks that lose over 0.02 |\n|---|---|---|---|---|")
    for way, sets in by_way.items():
        figures = {name: (np.mean(ious, axis=0), np.mean(np.diff(ious) < -HARM)) for name, ious in sets.items()}
        for name, (ious, harmful) in figures.items():
            row(f"{name} ({len(sets[name])})", way, ious, harmful)
        row("**Mean**", way, *(np.mean(column, axis=0) for column in zip(*figures.values(), strict=True)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data")
    parser.add_argument("engine")
    parser.add_argument("--images", type=int, help="of each set, at most")
    parser.add_argument("--tune", action="store_true", help="score the tune half, which the network has seen")
    main(**vars(parser.parse_args()))
