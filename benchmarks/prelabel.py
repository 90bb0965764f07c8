"""Throughput of `suffice prelabel` on local processes and on Dask, and how good the masks are that nobody checks.

Usage: python benchmarks/prelabel.py DATA/SET

The set's test images, each with its stored box, stand for a detection set.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
import psutil

from suffice.datasets import folder
from suffice_label_studio.demo.processes import LOOPBACK, free_port
from suffice_label_studio.results import formats

REPEATED = 2000, 20_000  # tasks, whose results are all in the store
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def write_coco(path, examples, boxed=True):
    images = [{"id": number, "file_name": f"{each.id}.jpg"} for number, each in enumerate(examples)]
    boxes = [each.stored_prompts.box for each in examples if boxed]
    drawn = [{"id": 1, "image_id": n, "bbox": [b.x0, b.y0, b.x1 - b.x0, b.y1 - b.y0]} for n, b in enumerate(boxes)]
    path.write_text(json.dumps({"images": images, "annotations": drawn}))
    return path


def prelabel(source, images, home, *flags):
    """Return the seconds, and the peak megabytes of the command and of its largest worker."""
    command = [sys.executable, "-m", "suffice", "prelabel", source, "--images", images, "--url-prefix", "s3://b"]
    start, peaks = time.perf_counter(), {}
    variables = os.environ | {"SUFFICE_HOME": str(home)}
    with psutil.Popen([*command, "-o", source.with_name("tasks.json"), *flags], env=variables, **QUIET) as process:
        while process.poll() is None:
            for each in psutil.process_iter(["ppid", "memory_info"]):
                if process.pid in (each.pid, each.info["ppid"]):
                    peaks[each.pid] = max(peaks.get(each.pid, 0), each.info["memory_info"].rss / 1e6)
            time.sleep(0.2)
    assert process.returncode == 0
    return time.perf_counter() - start, peaks.pop(process.pid), max(peaks.values(), default=0)


@contextmanager
def cluster():
    port, local = free_port(), f"--host {LOOPBACK} --no-dashboard --dashboard-address {LOOPBACK}:0"
    address = f"tcp://{LOOPBACK}:{port}"
    with ExitStack() as stack:
        for command in [f"scheduler --port {port}", *[f"worker {address} --nthreads 1 --no-nanny"] * 2]:
            process = subprocess.Popen([sys.executable, "-m", "dask", *f"{command} {local}".split()], **QUIET)
            stack.callback(process.kill)
        time.sleep(8)
        yield address


def true_ious(tasks, examples):
    """Return the true IoU of the masks that are left alone, and of the doubtful ones."""
    by_file, found = {f"{each.id}.jpg": each for each in examples}, ([], [])
    for task in json.loads(tasks.read_text()):
        mask = formats.decode(task["predictions"][0]["result"][-1], 0, 0)
        (truth,) = by_file[task["data"]["file"]].read_marks(*mask.shape).truths
        found[task["data"]["doubtful"]].append(truth.iou(mask))
    return found


def main(data, scratch):
    examples, images = [each for each in folder.read(data) if each.split == "test"], data / "images"
    bare, boxed = write_coco(scratch / "bare.json", examples, False), write_coco(scratch / "boxed.json", examples)
    quality = {}
    print(f"| {len(examples)} images | Workers | Seconds | Images a second | Command, MB | A worker, MB |")
    print("|---|---|---|---|---|---|")

    def row(work, where, source, *flags):
        seconds, own, worker = prelabel(source, images, home := mkdtemp(dir=scratch), *flags)
        print(f"| {work} | {where} | {seconds:.0f} | {len(examples) / seconds:.2f} | {own:.0f} | {worker:.0f} |")
        return home

    row("No boxes", "1 process", bare, "--workers", "1")
    for work, source in ("No boxes", bare), ("A box each, `grabcut`", boxed):
        with cluster() as address:
            row(work, "2 on Dask", source, "--dask", address)
        home = row(work, "2 processes", source, "--workers", "2")
    quality["grabcut"] = true_ious(scratch / "tasks.json", examples)
    row("A box each, `sam2`", "2 processes", boxed, "--workers", "2", "--engine", "sam2")
    quality["sam2"] = true_ious(scratch / "tasks.json", examples)

    print("\n| Engine | Left alone | Their IoU | Below 0.5 | Doubtful | Their IoU |\n|---|---|---|---|---|---|")
    for engine, (sure, doubtful) in quality.items():
        left = f"{len(sure)} | {np.mean(sure):.3f} | {np.mean(np.less(sure, 0.5)):.1%}"
        print(f"| {engine} | {left} | {len(doubtful)} | {np.mean(doubtful):.3f} |")

    print("\n| Stored tasks, a box each | Seconds | Command, MB |\n|---|---|---|")
    for count in REPEATED:
        source = write_coco(scratch / "many.json", (examples * count)[:count])
        seconds, own, _ = prelabel(source, images, home)
        print(f"| {count:,} | {seconds:.1f} | {own:.0f} |")


if __name__ == "__main__":
    with TemporaryDirectory() as made:
        main(Path(sys.argv[1]), Path(made))
