"""What the proposer costs: retraining on 100 images and on 5,000, proposing, and the wait of a prompt meanwhile.

Usage: python benchmarks/proposals.py COCO_FILE...

The first file is retrained on, and needs 100 images. A project of 5,000 repeats them. Each file's last images are
proposed for, with `sam2`, by a proposer that has learned from its first 20.
"""

import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean, median

import numpy as np

from suffice.datasets import finished_images, read_examples
from suffice.domain.proposals import CheckPrices
from suffice.propose.encoder import Encoder, canvas_of
from suffice.propose.learning import learn
from suffice.propose.proposer import Proposer
from suffice.runtime.priority import urgent
from suffice.runtime.progress import silent
from suffice.runtime.threads import one_core_a_thread
from suffice.scheduler.background import Background
from suffice.segment.engines import build_engine
from suffice.settings import load_settings
from suffice.workspace import Workspace

PRICES = CheckPrices(check=2, draw=7)
SETTINGS = load_settings().updated({"engine": "sam2", "kind": "instances"})
PROPOSED, PROMPTS = 3, 25


def timed(work, *arguments):
    """Return the work's result and its CPU seconds."""
    started = time.process_time()
    return work(*arguments), time.process_time() - started


def learned(images, old=None, track=silent):
    encoder = Workspace(SETTINGS).encoder(SETTINGS)
    return learn(images, "instances", encoder, PRICES, old and Proposer(old, encoder), track).model


def retrain(path, count, old):
    """Return the CPU seconds and the peak megabytes of a retraining in this process, with its contest."""
    images = list(islice(cycle(finished_images(read_examples([path]))[:100]), count))
    encoder = Workspace(SETTINGS).encoder(SETTINGS)
    encoder.networks.load_backbone()  # as a scheduler has them
    encoder.networks.load_sam()
    _, seconds = timed(learned, images, old)
    # The peak in `getrusage` would be that of the parent process.
    return seconds, int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def proposing(images, model):
    """Return the CPU seconds an image of proposing, and of encoding it and cutting the same masks from boxes."""
    models, engine = Workspace(SETTINGS).models(SETTINGS), build_engine("sam2", SETTINGS)
    proposer = Proposer(model, Encoder(models.networks))
    proposer.propose(np.zeros((64, 64, 3), np.uint8), models.engine, PRICES)  # loads the networks
    ours, plain = [], []
    for source in images:
        image = source.read_image()
        made, seconds = timed(proposer.propose, image, models.engine, PRICES)
        ours.append(seconds)
        plain.append(
            timed(engine.prepare, image)[1] + sum(timed(engine.segment, image, each.box)[1] for each in made.objects)
        )
    return fmean(ours), fmean(plain)


def prompt_seconds(source):
    """Return the median wait for a mask, with a prompt every half second."""
    image, engine, waits = source.read_image(), build_engine("sam2", SETTINGS), []
    box = source.read_objects(*image.shape[:2])[0].patch.box
    for _ in range(1 + PROMPTS):
        time.sleep(0.5)
        started = time.perf_counter()
        with urgent():
            engine.segment(image, box)
        waits.append(time.perf_counter() - started)
    return median(waits[1:])


def main(paths):
    sets = {path: finished_images(read_examples([path])) for path in paths}
    models = {path: learned(images[:20]) for path, images in sets.items()}
    with one_core_a_thread():
        for path, images in sets.items():
            ours, plain = proposing(images[-PROPOSED:], models[path])
            print(f"{path}: proposing {ours:.1f} s, encoding and cutting {plain:.1f} s, ratio {ours / plain:.2f}")

    first, workspace = paths[0], Workspace(SETTINGS)
    for source in sets[first][:100]:
        workspace.encoder(SETTINGS).features(canvas_of(source.read_image(), zoom=1))
    for count in 100, 5000:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            seconds, megabytes = process.submit(retrain, first, count, models[first]).result()
        print(f"Retraining on {count:,} images: {seconds:.0f} CPU seconds, {megabytes:,.0f} MB")

    idle, background = prompt_seconds(sets[first][0]), Background(workspace, "")
    background.start(lambda track: learned(sets[first][:100], track=track))
    busy = prompt_seconds(sets[first][0])
    background.stop()
    print(f"A prompt takes {idle * 1000:.0f} ms, and {busy * 1000:.0f} ms while the same process trains")


if __name__ == "__main__":
    main(sys.argv[1:])
