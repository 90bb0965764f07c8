"""Fusion against crowd-kit's aggregators, and how often a second interpretation is found.

Usage: python benchmarks/consensus.py DATA [test|tune]      (needs `pip install crowd-kit`)
"""

import sys
import time
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from crowdkit.aggregation import SegmentationEM, SegmentationMajorityVote, SegmentationRASA

from suffice.consensus.verdict import decide
from suffice.datasets import folder
from suffice.domain.submissions import Region, Submission
from suffice.imaging.patches import Patch
from suffice.imaging.shapes import iou


def panels(data, side):
    """Return each image's masks, one for each person."""
    for example in folder.read(data):
        if example.split == side:
            yield [each.mask for each in example.load()[1].drawings]


def verdict(masks):
    return decide([Submission([Region(Patch.of(each))]) for each in masks], "foreground")


def ours(tasks):
    return [verdict(masks).objects[0].region.patch.whole(*masks[0].shape) for masks in tasks]


def peer(aggregator):
    def fuse(tasks):
        rows = [(task, worker, mask) for task, masks in enumerate(tasks) for worker, mask in enumerate(masks)]
        return aggregator().fit_predict(pd.DataFrame(rows, columns=["task", "worker", "segmentation"])).tolist()

    return fuse


def fusion(images, methods):
    """Compare the fusions, leaving each person out in turn. crowd-kit gets all images at once, which is quickest."""
    print(f"| {len(images)} images | IoU with the left-out person | Our lead, ± 2 standard errors | ms an image |")
    print("|---|---|---|---|")
    scores = {}
    for name, method in methods.items():
        ious, seconds = [], []
        for out in range(min(map(len, images))):
            start, fused = time.perf_counter(), method([masks[:out] + masks[out + 1 :] for masks in images])
            seconds.append(time.perf_counter() - start)
            ious.append([iou(each, masks[out]) for each, masks in zip(fused, images, strict=True)])
        scores[name] = np.mean(ious, axis=0)
        lead, each = scores["Suffice"] - scores[name], 1000 * np.median(seconds) / len(images)
        ahead = f"{lead.mean():.4f} ± {2 * lead.std() / len(lead) ** 0.5:.4f}" if lead.any() else ""
        print(f"| {name} | {scores[name].mean():.4f} | {ahead} | {each:.2f} |", flush=True)


def splitting(images):
    split, agreed = [], []
    for masks in images:
        majority = 2 * np.sum(masks, axis=0) > len(masks)
        others = [each for each in masks if iou(each, majority) < 0.5]
        if any(iou(*pair) > 0.5 for pair in combinations(others, 2)):
            split.append(verdict(masks).interpretations > 1)
        elif not others:
            is_close = all(iou(*pair) >= 0.5 for pair in combinations(masks, 2))
            agreed.append((verdict(masks).interpretations == 1, is_close))
    print("| Images where | Number | As they should be |\n|---|---|---|")
    for name, found in (
        ("two or more chose something else: several interpretations", split),
        ("every two agree: one", [is_one for is_one, is_close in agreed if is_close]),
        ("everyone agrees with the majority: one", [is_one for is_one, _ in agreed]),
    ):
        print(f"| {name} | {len(found)} | {np.mean(found):.1%} |")


if __name__ == "__main__":
    data, side = Path(sys.argv[1]), [*sys.argv, "test"][2]
    splitting(panels(data / "msra_b", side))
    print()
    peers = {each.__name__: peer(each) for each in (SegmentationMajorityVote, SegmentationRASA, SegmentationEM)}
    fusion(list(panels(data / "bu_bil", side)), {"Suffice": ours} | peers)
