"""/predict from request to reply, on the same photographs at 0.2 and at 12 megapixels.

Usage: python benchmarks/large_photos.py DATA grabcut|sam2

The large ones are enlarged and given a sensor's grain. Memory is read from Linux's /proc.
"""

import re
import sys
import time
from pathlib import Path
from unittest import mock

import cv2
import numpy as np

from suffice.datasets import read_examples, sample
from suffice.settings import Settings
from suffice.web.app import create_app
from suffice.workspace import Workspace
from suffice_label_studio.api import media
from suffice_label_studio.demo.project import CONFIG
from suffice_label_studio.labeling import tags

SIZES = {"0.2 MP": (516, 387), "12 MP": (4000, 3000)}
PHOTOS = 4  # of each set


def jpeg(image, size, seed=0):
    pixels = cv2.resize(image[..., ::-1], size, interpolation=cv2.INTER_CUBIC)
    grain = np.random.default_rng(seed).integers(0, 7, pixels.shape, np.uint8)
    return cv2.imencode(".jpg", cv2.add(pixels, grain), [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()


def request(name, box, height, width):
    x, y = box.x0 * 100 / width, box.y0 * 100 / height
    value = {"x": x, "y": y, "width": box.x1 * 100 / width - x, "height": box.y1 * 100 / height - y}
    context = {"result": [{"id": "box", "type": "rectangle", "value": value}]}
    return {"label_config": tags.add(CONFIG)[0], "tasks": [{"data": {"image": name}}], "params": {"context": context}}


def megabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def main(data, engine):
    web = create_app(Workspace(Settings(engine=engine)), guarded=False).test_client()
    examples = sample([each for each in read_examples([data]) if each.has_mask and each.is_test], PHOTOS)
    loaded = [(each, *each.load()) for each in examples]
    photos = [(image, each.prompts(truth).box) for each, image, marks in loaded for truth in marks.truths]
    files = {f"{label}/{n}": jpeg(image, size) for label, size in SIZES.items() for n, (image, _) in enumerate(photos)}
    print("| Size | First prompt, ms | Later prompt, ms | Peak memory, MB |\n|---|---|---|---|")
    with mock.patch.object(media, "read_image", lambda _client, _task, name: files[name]):  # already fetched
        for label in SIZES:
            Path("/proc/self/clear_refs").write_text("5")  # resets this process's peak
            times = []
            for number, (image, box) in enumerate(photos):
                for _ in range(2):
                    start = time.perf_counter()
                    reply = web.post("/predict", json=request(f"{label}/{number}", box, *image.shape[:2]))
                    times.append((time.perf_counter() - start) * 1000)
                    assert not reply.json["errors"], reply.json["errors"]
            print(
                f"| {label} | {np.median(times[::2]):.0f} | {np.median(times[1::2]):.0f} | {megabytes('VmHWM'):.0f} |"
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
