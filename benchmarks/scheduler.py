"""A scheduler's rounds on a real Label Studio with many tasks: seconds, writes, and images read.

Usage: python -m benchmarks.scheduler IMAGES [TASKS [postgresql]]

The tasks repeat the first 100 images, so that the time is the scheduler's and the server's, and not the forecasts'.
"""

import json
import resource
import sys
import time
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.stage import BOX, staged, suffice
from suffice.connection import connecting
from suffice.runtime.progress import silent
from suffice.scheduler.round import Scheduler
from suffice.sources.folder import image_files
from suffice.store.applied_plan import AppliedPlan
from suffice.workspace import Workspace
from suffice_label_studio.api import mirror
from suffice_label_studio.api.client import Client
from tests.label_studio import programs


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


def main(images, count, on_postgresql):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        database = stack.enter_context(programs.postgresql(folder)) if on_postgresql else None
        stage = stack.enter_context(staged(images, database=database))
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
        for _ in range(3):
            answer(client, workspace, project, 3)
            measure("Three new bare boxes", running)
        measure("Nothing new", running)
        print(f"The scheduler took at most {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:.0f} MB.")
        for _ in range(2):  # which learn from the answers, and show what that brings
            suffice(f"run {address} --once")
        done, seconds = suffice(f"run {address} --once --json")
        print(
            f"A new process for `run --once` took {seconds:.1f} s, and made {json.loads(done.stdout)['writes']} writes."
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 10_000, "postgresql" in sys.argv[3:])
