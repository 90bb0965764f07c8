"""Exports in the hands of their real readers, their time and memory at ten times the tasks, and near-duplicates.

Usage: python -m benchmarks.exports INSTANCES DATA

INSTANCES is a COCO file of real outlines. Each reader runs offline, in an environment of its own. That of Ultralytics
takes 6 GB.
"""

import io
import json
import os
import subprocess
import sys
import time
from contextlib import chdir
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import PIL.Image
import PIL.ImageEnhance
import PIL.ImageOps
import psutil

from suffice.datasets import read_examples
from suffice.imaging.likeness import groups_of, likeness
from suffice.imaging.shapes import iou
from suffice_label_studio.demo import studio
from suffice_label_studio.results import formats

READERS = Path(__file__).absolute().with_name("export_readers.py")
SIZES = 500, 5000  # tasks
CHANGES = {
    "JPEG at quality 40": lambda picture: picture,
    "half the size": lambda picture: picture.reduce(2),
    "30 % brighter": lambda picture: PIL.ImageEnhance.Brightness(picture).enhance(1.3),
    "mirrored": PIL.ImageOps.mirror,
    "2 % cut from two sides": lambda picture: cut(picture, 0.02),
    "5 % cut from two sides": lambda picture: cut(picture, 0.05),
}


def cut(picture, share):
    return picture.crop((picture.width * share, picture.height * share, *picture.size))


def painted_task(example, number):
    """Return the image as a task with a brush region for each object, and the masks by class."""
    image = example.read_image()
    height, width = image.shape[:2]
    name = f"site/images/{number}.{'gif' if number == 1 else 'jpg'}"  # both once cost Ultralytics their labels
    PIL.Image.fromarray(image).save(Path("photos", name))
    masks = [(each.label, each.patch.whole(height, width)) for each in example.read_objects(height, width)]
    place = {"from_name": "mask", "to_name": "image", "original_height": height, "original_width": width}
    values = [formats.encode(mask, "brushlabels") | {"brushlabels": [label]} for label, mask in masks]
    results = [place | {"id": str(key), "type": "brushlabels", "value": value} for key, value in enumerate(values)]
    data = {"image": f"/data/local-files/?d={name}"}
    return {"id": number, "data": data, "annotations": [{"id": number, "result": results}]}, masks


def measured(command):
    """Run Suffice with a new store, and return its seconds and peak megabytes."""
    start, peak = time.perf_counter(), 0
    with TemporaryDirectory() as home:
        arguments = [sys.executable, "-m", "suffice", *command.split()]
        with psutil.Popen(arguments, env=os.environ | {"SUFFICE_HOME": home}, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak = max(peak, process.memory_info().rss / 1e6)
                time.sleep(0.05)
    assert process.returncode == 0
    return time.perf_counter() - start, peak


def export(source, flags):
    return measured(f"export {source} --kind instances --images photos --split 80/20 {flags}")


def run_reader(environment, packages, *arguments):
    python = studio.environment(environment, packages) / "python"
    subprocess.run([python, READERS, *arguments], env=os.environ | studio.OFFLINE, check=True)


def compare_readers(truths):
    export("export.json", "--with-images -o runs")
    export("export.json", "--with-images --polygons -o polygons")
    export("export.json", "--with-images --format yolo -o yolo")
    print(f"{len(truths)} images with {sum(map(len, truths.values()))} objects\n")
    print("| Reader | Export | Images | Objects | Mean IoU | Lowest |\n|---|---|---|---|---|---|")
    for reader, folder in (
        ("pycocotools", "runs"),
        ("pycocotools", "polygons"),
        ("supervision", "runs"),
        ("supervision", "polygons"),
        ("supervision", "yolo"),
    ):
        run_reader("readers", ["pycocotools", "supervision"], reader, folder)
        with np.load("read.npz") as read:
            found = {int(name): (read[f"{name} classes"], read[name]) for name in read if name.isdecimal()}
        scores = [
            max((iou(mask, other) for name, other in zip(*found[number], strict=True) if name == label), default=0)
            for number, masks in truths.items()
            for label, mask in masks
        ]
        objects = sum(len(classes) for classes, _ in found.values())
        print(f"| {reader} | {folder} | {len(found)} | {objects} | {np.mean(scores):.3f} | {min(scores):.3f} |")
    run_reader("ultralytics", ["ultralytics"], "ultralytics", "yolo")


def scale(tasks):
    print(f"\n| Command | Seconds at {SIZES} tasks | Megabytes |\n|---|---|---|")
    for size in SIZES:
        repeated = (task | {"id": number} for number, task in enumerate(islice(cycle(tasks), size), start=1))
        Path(f"{size}.json").write_text(json.dumps(list(repeated)))
    for flags in "--format coco", "--format coco --polygons", "--format yolo", "--format png":
        (few, small), (many, large) = (export(f"{size}.json", f"{flags} -o set-{size}") for size in SIZES)
        print(f"| `{flags}` | {few:.1f}, {many:.1f}: {many / few:.1f} times | {small:.0f}, {large:.0f} |")


def near_duplicates(data):
    images = [each.read_image() for each in read_examples([data]) if each.split == "test"]
    hashes = list(map(likeness, images))
    print(f"\n{len(images)} images fall into {len(set(groups_of(hashes)))} groups.")
    for name, change in CHANGES.items():
        found = 0
        for image, original in zip(images, hashes, strict=True):
            change(PIL.Image.fromarray(image)).save(file := io.BytesIO(), "JPEG", quality=40)
            found += len(set(groups_of([original, likeness(np.asarray(PIL.Image.open(file)))]))) == 1
        print(f"| {name} | {found / len(images):.1%} |")


def main(instances, data):
    examples = read_examples([str(Path(instances).absolute())], kind="instances")
    near_duplicates(data)
    with TemporaryDirectory() as folder, chdir(folder):
        Path("photos/site/images").mkdir(parents=True)
        tasks, masks = zip(*(painted_task(each, number) for number, each in enumerate(examples, start=1)), strict=True)
        Path("export.json").write_text(json.dumps(tasks))
        compare_readers(dict(enumerate(masks, start=1)))
        scale(tasks)


if __name__ == "__main__":
    main(*sys.argv[1:])
