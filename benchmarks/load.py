"""Eight annotators prompt for some minutes during a bulk forecast. Before that, one prompts alone.

Each takes tasks from the real queue, sends a box and then a contour, and submits. Every other task's prompts go
through Label Studio, as the editor's do. The rest go straight to the backend, whose own share then shows.
Every task's photograph gets a grain of its own, so that none has been encoded before.
"""

import argparse
import os
import random
import sqlite3
import subprocess
import sys
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import count, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import requests
from large_photos import SIZES, jpeg
from stage import staged, suffice

from suffice import load_engine, load_image
from suffice.datasets import read_examples, sample
from suffice.imaging.shapes import iou
from suffice.sources.folder import image_files
from suffice_label_studio.api.remote import key_of
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.results import formats, prompts

PEOPLE, PHOTOS, BATCH = 8, 480, 500
WARMING_UP, IDLING = 20, 120  # seconds
CHECKED = 150  # masks, evenly spaced, that are made again for comparison
ALONE = 0.5, 3  # seconds before the box and the contour. The box starts an encoding ahead, which must end meanwhile


def results_for(example):
    image, marks = example.load()
    given, (height, width) = example.prompts(marks.truths[0]), image.shape[:2]
    box = given.box.scaled(100 / width, 100 / height)
    corner = {"x": box.x0, "y": box.y0, "width": box.x1 - box.x0, "height": box.y1 - box.y0}
    ring = np.multiply(max(given.contour.rings, key=len), (100 / width, 100 / height)).tolist()
    return [
        {"id": "box", "type": "rectangle", "value": corner},
        {"id": "ring", "type": "polygon", "value": {"points": ring}},
    ]


class Shift:
    def __init__(self, stage, number, results):
        self.stage, self.number, self.results = stage, number, results
        project = stage.client.call("GET", f"/api/projects/{number}/")
        self.body = {"project": key_of(project).partition(":")[2], "label_config": project["label_config"]}
        self.route = f"/api/ml/{stage.client.call('GET', '/api/ml/', project=number)[0]['id']}/interactive-annotating"
        self.waits, self.masks, self.errors, self.health, self.memory = defaultdict(list), [], [], [], []
        self.over = threading.Event()

    def work(self, session, pace, seed):
        dice, url = random.Random(seed), self.stage.client.url
        while not self.over.is_set():
            try:
                task = session.post(f"{url}/api/dm/actions?id=next_task&project={self.number}", json={}).json()
                row = int(task["data"]["image"].rpartition("=")[2])
                for prompt, seconds in zip(self.results[row], pace, strict=True):
                    time.sleep(seconds * dice.uniform(2 / 3, 4 / 3))
                    self.masks.append((row, prompt, mask := self.prompt(session, task, {"result": [prompt]})))
                session.post(f"{url}/api/tasks/{task['id']}/annotations/", json={"result": [mask]}).raise_for_status()
            except (requests.RequestException, LookupError, ValueError) as error:
                self.errors.append(repr(error))

    def prompt(self, session, task, context):
        start, is_direct = time.perf_counter(), task["id"] % 2
        if is_direct:
            body = {"tasks": [{"id": task["id"], "data": task["data"]}], "params": {"context": context}}
            (reply,) = self.stage.predict(self.body | body)["results"]
        else:
            body = {"task": task["id"], "context": context}
            reply = session.post(self.stage.client.url + self.route, json=body).json()["data"]
        self.waits["straight to the backend" if is_direct else "through Label Studio"].append(
            time.perf_counter() - start
        )
        (mask,) = [each for each in reply["result"] if each["type"] == "brushlabels"]
        return mask

    def forecast(self, files):
        while not self.over.is_set():
            tasks = [{"id": at, "data": {"image": self.stage.address(next(files))}} for at in range(BATCH)]
            errors = self.stage.predict(self.body | {"tasks": tasks})["errors"]
            self.errors += [error for error in errors if "Ask again" not in error]

    def command(self, folder, engine):
        with subprocess.Popen(
            [sys.executable, "-m", "suffice", "forecast", folder, "--engine", engine], stderr=subprocess.DEVNULL
        ) as job:
            self.over.wait()
            assert job.poll() is None, "The bulk forecast ended early."
            job.terminate()

    def watch(self):
        while not self.over.wait(0.1):
            start = time.perf_counter()
            requests.get(f"{self.stage.backend}/health", timeout=30).raise_for_status()
            self.health.append(time.perf_counter() - start)
            self.memory.append(self.stage.megabytes())

    def run(self, seconds, sessions, pace, bulk=None):
        with ThreadPoolExecutor(len(sessions) + 2) as pool:
            jobs = [pool.submit(self.work, each, pace, seed) for seed, each in enumerate(sessions)]
            jobs += [pool.submit(self.watch), *([pool.submit(bulk, self)] if bulk else [])]
            try:
                before = forecasts()
                time.sleep(seconds)
                self.forecast_rate = (forecasts() - before) / seconds
            finally:
                self.over.set()
        for each in jobs:
            each.result()
        return self


def forecasts():
    with closing(sqlite3.connect(Path(os.environ["SUFFICE_HOME"], "store.sqlite3"), timeout=30)) as store:
        return store.execute("SELECT count(*) FROM outlooks").fetchone()[0]


def agreement(masks, files, config, engine):
    """Compare each mask with the one that the engine makes here, from its own task's image and prompt."""
    for row, prompt, mask in masks[:: len(masks) // CHECKED + 1]:
        image, (drawn,) = load_image(files[row]), prompts.live_prompts([prompt], config)
        ours, theirs = engine.segment(image, drawn.prompt(*image.shape[:2])).mask, formats.decode(mask, 0, 0)
        yield iou(ours, theirs) if ours.shape == theirs.shape else 0


def task_files(examples, folder, is_large):
    for number, example in enumerate(examples):
        image, path = example.read_image(), folder / f"task-{number}.jpg"
        path.write_bytes(jpeg(image, SIZES["12 MP"] if is_large else image.shape[1::-1], seed=number))
        yield path


def endless_files(data, folder):
    """Yield copies of the photographs. Each has its number after its last byte, so the store knows none of them."""
    for number, photo in zip(count(), cycle(image_files(data / "msra_b" / "images"))):
        (path := folder / f"{number}{photo.suffix}").write_bytes(photo.read_bytes() + b"%d" % number)
        yield path


def main(scratch, data, engine, command, pace, seconds, large):
    photos = sample([each for each in read_examples([data / "pascal_s"]) if each.has_mask], PHOTOS)
    needed = int(PEOPLE * (seconds / sum(pace) + 5) + (WARMING_UP + IDLING) / sum(ALONE))
    results = list(islice(cycle(map(results_for, photos)), needed))
    (others := scratch / "bulk").mkdir()
    files = list(task_files(islice(cycle(photos), needed), scratch, large))
    with staged(scratch) as stage:
        number = stage.project(f"{stage.address(path)}&n={at}" for at, path in enumerate(files))
        suffice(f"connect label-studio:{number} --engine {engine} --annotators {PEOPLE}")
        suffice(f"plan label-studio:{number} --budget 100h --strategy tools --apply")
        sessions = [stage.server.log_in(f"annotator{each}@example.com") for each in range(PEOPLE)]
        bulk = partial(Shift.forecast, files=endless_files(data, others))
        if command:
            list(islice(endless_files(data, others), int(20 * seconds)))
            bulk = partial(Shift.command, folder=others, engine=engine)
        Shift(stage, number, results).run(WARMING_UP, sessions[:1], ALONE)  # loads the engine, encodes the queue's head
        idle = Shift(stage, number, results).run(IDLING, sessions[:1], ALONE)
        busy = Shift(stage, number, results).run(seconds, sessions, pace, bulk)

    print(
        "| Prompts | Alone: count | median, ms | 95th | Under load: count | median | 95th | Ratio |\n"
        + "|---" * 8
        + "|"
    )
    for way in sorted(idle.waits):
        cells = [[len(each.waits[way]), *np.percentile(each.waits[way], [50, 95]) * 1000] for each in (idle, busy)]
        print(f"| {way} | {' | '.join(f'{c:.0f}' for c in cells[0] + cells[1])} | {cells[1][2] / cells[0][2]:.1f} |")
    print(f"\nErrors: {len(idle.errors + busy.errors)} {set(idle.errors + busy.errors) or ''}")
    print(f"Slowest health check: {max(busy.health):.2f} s. Forecasts a second: {busy.forecast_rate:.1f}")
    print(
        "Most memory in each fifth, MB:", *(f"{max(each):.0f}" for each in np.array_split(busy.memory, 5)), flush=True
    )
    config = LabelingConfig.parse(busy.body["label_config"])
    print(f"Least IoU with the right mask: {min(agreement(busy.masks, files, config, load_engine(engine))):.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("engine", choices=["grabcut", "sam2"])
    parser.add_argument("--command", action="store_true", help="forecast by `suffice forecast`, not by /predict")
    parser.add_argument("--pace", nargs=2, type=float, default=[3, 3], help="mean seconds for a box and for a contour")
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--large", action="store_true", help="enlarge the tasks' photographs to 12 megapixels")
    with TemporaryDirectory() as scratch:
        main(Path(scratch), **vars(parser.parse_args()))
