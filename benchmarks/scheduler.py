"""A scheduler's rounds on a real Label Studio with many tasks: seconds, writes, and images read.

Usage: python benchmarks/scheduler.py IMAGES [TASKS]

The tasks repeat the first 100 images, so that the time is the scheduler's and the server's, and not the forecasts'.
"""

import sys
import time
from itertools import cycle, islice
from pathlib import Path
from unittest.mock import patch

from stage import BOX, staged

from suffice.connection import connecting
from suffice.runtime.progress import silent
from suffice.scheduler.round import Scheduler
from suffice.sources.folder import image_files
from suffice.store.applied_plan import AppliedPlan
from suffice.workspace import Workspace
from suffice_label_studio.api import mirror
from suffice_label_studio.api.client import Client


def measure(name, scheduler):
    with patch.object(Client, "send", autospec=True, side_effect=Client.send) as send:
        start = time.perf_counter()
        scheduler.round()
        seconds = time.perf_counter() - start
    calls = [call.args[1:3] for call in send.call_args_list]
    writes, images = sum(method != "GET" for method, _ in calls), sum("/data/" in url for _, url in calls)
    print(f"| {name} | {seconds:.1f} | {len(calls)} | {writes} | {images} |", flush=True)


def answer(client, workspace, project, count):
    for work in [each for each in AppliedPlan.load(workspace.store, project.key).queue if each.annotators == 1][:count]:
        if not work.follow_up:
            client.call("POST", f"/api/tasks/{work.task}/annotations/", {"result": [BOX], "lead_time": 9})


def main(images, count):
    with staged(images) as stage:
        client, number = (
            stage.client,
            stage.project(islice(cycle(map(stage.address, image_files(images)[:100])), count)),
        )
        workspace, address = Workspace(), f"label-studio:{number}"
        project = workspace.project(address)
        connecting.connect(workspace, project, {"annotators": 3, "budget": f"{15 * count}s"})
        running = Scheduler(workspace, project, silent)

        print("| Round | Seconds | Requests | Writes | Images read |\n|---|---|---|---|---|")
        measure("The first", running)
        time.sleep(mirror.MARGIN)
        measure("Nothing new", running)
        for _ in range(4):
            answer(client, workspace, project, 3)
            measure("Three new bare boxes", running)
        measure("Nothing new", running)
        measure(
            "Nothing new, from a cold start as with `--once`",
            Scheduler(Workspace(), workspace.project(address), silent),
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 10_000)
