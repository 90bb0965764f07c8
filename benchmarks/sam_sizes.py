"""SAM's sizes on one core: IoU against time, our forward pass against that of `transformers`, and 100 boxes at once.

Usage: python benchmarks/sam_sizes.py DATA INSTANCES [IMAGES_OF_EACH_SET]
"""

import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory

import numpy as np
import torch
from mask_sets import mask_sets, scored_objects
from transformers import Sam2Config, Sam2Model

from suffice.datasets import sample
from suffice.imaging.shapes import bounding_box
from suffice.runtime.threads import limit_cores
from suffice.segment.engines import build_engine
from suffice.segment.sam.variants import TINY
from suffice.settings import SAM_SIZE, Settings

CHOICES = [("sam2", side) for side in (320, SAM_SIZE, 672)]
CHOICES += [(f"sam2-{size}", SAM_SIZE) for size in ("small", "base", "large")]


def milliseconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return (time.perf_counter() - start) * 1000


def iou_against_time(examples, home):
    print(
        "| Engine | `sam_size` | Encoding, ms | One object: box | contour | Many: box | contour |\n" + "|---" * 7 + "|"
    )
    for name, side in CHOICES:
        engine, times = build_engine(name, Settings(home=home, sam_size=side)), []
        ious = {is_crowded: defaultdict(list) for is_crowded in (False, True)}
        for example in examples:
            image, objects = scored_objects(example)
            times.append(milliseconds(engine.network.view, image))
            for truth, prompts in objects:
                found = [truth.iou(engine.segment(image, prompt).mask) for prompt in prompts]
                ious[bool(example.classes)][example.dataset].append(found)
        means = [np.mean([np.mean(each, axis=0) for each in sets.values()], axis=0) for sets in ious.values()]
        cells = " | ".join(f"{mean:.3f}" for mean in np.ravel(means))
        print(f"| `{name}` | {side} | {median(times):.0f} | {cells} |", flush=True)


def against_transformers(images, home):
    config = Sam2Config.from_pretrained(TINY.name, revision=TINY.revision)
    config.prompt_encoder_config.image_size = SAM_SIZE
    config.vision_config.backbone_feature_sizes = [[SAM_SIZE // stride] * 2 for stride in (4, 8, 16)]
    peer = Sam2Model.from_pretrained(TINY.name, revision=TINY.revision, config=config).eval()
    print("\n| Precision | Our encoding, ms | That of `transformers` |\n|---|---|---|")
    for precision, dtype in ("float32", torch.float32), ("bfloat16", torch.bfloat16), ("int8", None):
        network = build_engine("sam2", Settings(home=home, precision=precision)).network
        ours, theirs = median(milliseconds(network.view, image) for image in images), "has none"
        if dtype:
            pixels = torch.randn(1, 3, SAM_SIZE, SAM_SIZE, dtype=dtype)
            theirs = f"{median(milliseconds(peer.to(dtype).get_image_embeddings, pixels) for _ in images):.0f}"
        print(f"| {precision} | {ours:.0f} | {theirs} |")


def hundred_boxes(examples, home):
    engine, figures = build_engine("sam2", Settings(home=home)), []
    for example in examples:
        image, marks = example.load()
        if len(marks.truths) >= 30:
            boxes = ([bounding_box(truth.mask) for truth in marks.truths] * 4)[:100]
            list(engine.segment_boxes(image, boxes))  # encodes the image and its tiles
            alone = sum(milliseconds(engine.segment, image, box) for box in boxes)
            figures.append((milliseconds(list, engine.segment_boxes(image, boxes)), alone))
    together, alone = map(fmean, zip(*figures, strict=True))
    print(f"\nOn {len(figures)} crowded images, 100 boxes take {together:.0f} ms together and {alone:.0f} one by one.")


if __name__ == "__main__":
    limit_cores(1)
    data, instances, *count = sys.argv[1:]
    scored = [each for each in mask_sets(Path(data), Path(instances)) if each.is_test]
    scored = sample(scored, int(count[0]) if count else 15)
    with TemporaryDirectory() as folder:
        against_transformers([each.read_image() for each in scored[-8:]], Path(folder))
        hundred_boxes(scored, Path(folder))
        iou_against_time(scored, Path(folder))
