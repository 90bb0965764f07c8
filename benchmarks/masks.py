"""An engine beside its peer, image by image in one run, on the test half of the mask sets.

Usage: python benchmarks/masks.py DATA grabcut|sam2 [--images N] [--threads N]
"""

import argparse
import os
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import peers
import torch
from threadpoolctl import threadpool_limits

import suffice
from suffice.datasets import read_examples, sample


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), (time.perf_counter() - start) * 1000


def against_opencv(engine, image, truth, prompts):
    for tool, prompt in prompts.items():
        ours, our_time = timed(engine.segment, image, prompt)
        theirs, their_time = timed(peers.opencv_grabcut, image, prompt)
        yield f"{tool} IoU", truth.iou(ours.mask), truth.iou(theirs)
        yield f"{tool} ms", our_time, their_time


def against_sam(engine, peer, image, truth, prompts):
    """Yield each measure for us and for stock SAM, which takes no contour. Its box stands in for the time of one."""
    theirs, their_time = timed(peer, image, prompts["box"])
    ours, first_time = timed(engine.segment, image, prompts["box"])
    yield "box IoU", truth.iou(ours.mask), truth.iou(theirs)
    yield "first box ms", first_time, their_time
    for tool, prompt in prompts.items():
        yield f"later {tool} ms", timed(engine.segment, image, prompt)[1], their_time


def report(rows):
    """Print the means of IoU and the medians of time by set, and then the mean over the sets."""
    print("| Set | " + " | ".join(rows) + " |\n|---|" + "---|" * len(rows))
    table = defaultdict(list)
    for measure, sets in rows.items():
        average = np.mean if measure.endswith("IoU") else np.median
        figures = {f"{name} ({len(pairs)})": average(pairs, axis=0) for name, pairs in sets.items()}
        for name, (ours, theirs) in (figures | {"Mean": np.mean(list(figures.values()), axis=0)}).items():
            table[name].append(f"{ours:.3f} / {theirs:.3f}" if average is np.mean else f"{ours:.0f} / {theirs:.0f}")
    for name, cells in table.items():
        print(f"| {name} | " + " | ".join(cells) + " |")


def main(options):
    cv2.setNumThreads(options.threads)
    torch.set_num_threads(options.threads)
    if options.engine == "sam2":
        compare, contestants = against_sam, (suffice.load_engine("sam2"), peers.StockSam())
    else:
        compare, contestants = against_opencv, (suffice.load_engine("grabcut"),)
    rows = defaultdict(lambda: defaultdict(list))
    examples = [each for each in read_examples([options.data]) if each.has_mask and each.is_test]
    for example in sample(examples, options.images):
        image, marks = example.load()
        for truth in marks.truths:
            for measure, *pair in compare(*contestants, image, truth, example.prompts(truth)._asdict()):
                rows[measure][example.dataset].append(pair)
    report(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("engine", choices=["grabcut", "sam2"])
    parser.add_argument("--images", type=int, help="of each set; by default all")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    with threadpool_limits(arguments.threads), TemporaryDirectory() as home:
        os.environ["SUFFICE_HOME"] = home  # so that no image has been encoded before
        main(arguments)
