"""A whole forecast with `grabcut` against a bare pass of its backbone, and the command on a growing folder.

Usage: python benchmarks/forecasts.py IMAGES
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from transformers import Dinov2Model

from suffice.forecast.backbone import SIDE
from suffice.forecast.published import NAME, REVISION
from suffice.runtime.progress import silent
from suffice.settings import Settings
from suffice.sources import folder
from suffice.workers import forecasting
from suffice.workers.pool import FEW
from suffice.workspace import Workspace

TIMED = 60
SIZES = 40, 160, 640


def milliseconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return (time.perf_counter() - start) * 1000


def against_the_backbone(tasks, home):
    settings = Settings(home=home)
    workspace = Workspace(settings)
    forecaster = workspace.models(settings).forecaster
    forecaster.load()
    bare = torch.inference_mode()(Dinov2Model.from_pretrained(NAME, revision=REVISION))
    pixels = torch.randn(1, 3, SIDE, SIDE)

    def forecast(task):
        forecaster.forecast(task, lambda: folder.read_image(task), settings, None)

    def forecast_all(tasks):
        for start in range(0, len(tasks), FEW):  # few enough to stay in this process, whose models are loaded
            forecasting.forecast_readable(workspace, tasks[start:][:FEW], folder.read_image, settings, None, silent)

    one_pass, alone = np.median([(milliseconds(bare, pixels), milliseconds(forecast, t)) for t in tasks[:TIMED]], 0)
    together = milliseconds(forecast_all, tasks[TIMED:][:TIMED]) / TIMED
    print("| Work | Milliseconds an image | In bare passes |\n|---|---|---|")
    for name, each in ("A bare pass", one_pass), ("One forecast", alone), ("A folder's forecasts", together):
        print(f"| {name} | {each:.0f} | {each / one_pass:.2f} |")


def as_the_folder_grows(tasks, scratch):
    print("| Images | Seconds | Cores busy | Peak memory, MB |\n|---|---|---|---|")
    for size in SIZES:
        (images := scratch / str(size)).mkdir()
        for task in tasks[:size]:
            shutil.copy(task.image, images)
        command, start = [sys.executable, "-m", "suffice", "forecast", images], time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(command, env=os.environ | {"SUFFICE_HOME": str(images / "home")}, **quiet)
        _, status, used = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        assert status == 0
        busy = (used.ru_utime + used.ru_stime) / seconds
        print(f"| {len(tasks[:size])} | {seconds:.0f} | {busy:.2f} | {used.ru_maxrss / 1000:.0f} |")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        found = folder.folder_tasks(Path(sys.argv[1]))
        as_the_folder_grows(found, Path(scratch))  # first, since a child's peak memory starts at its parent's
        print()
        against_the_backbone(found, Path(scratch))
