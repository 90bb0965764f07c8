"""Label Studio asks for 500 predictions at once. Then a project of 10,000 tasks is planned, and the plan applied.

Usage: python benchmarks/large_project.py DATA

The large project repeats the 500 images, so that its time is the planner's and the server's, and not the forecasts'.
"""

import json
import sys
import time
from itertools import cycle, islice
from pathlib import Path

from stage import staged, suffice, wait_for

from suffice.sources.folder import image_files

BATCH, TASKS = 500, 10_000


def retrieve(stage, number, tasks):
    """Ask for predictions as the Data Manager's "Retrieve Predictions" does."""
    start, selection = time.perf_counter(), {"selectedItems": {"all": False, "included": tasks}}
    stage.client.call("POST", "/api/dm/actions", selection, id="retrieve_tasks_predictions", project=number)
    stored = stage.client.call("GET", f"/api/projects/{number}/")["total_predictions_number"]
    print(
        f"| Retrieve Predictions for {len(tasks)} | {time.perf_counter() - start:.0f} | {stored} stored |", flush=True
    )
    return stored


def main(data):
    with staged(data) as stage:
        addresses = list(map(stage.address, image_files(data / "msra_b" / "images")[:BATCH]))
        number = stage.project(islice(cycle(addresses), TASKS))
        suffice(f"connect label-studio:{number} --annotators 3")
        first = sorted(task["id"] for task in stage.client.each_task(number, "id"))[:BATCH]

        print("| Step | Seconds | Outcome |\n|---|---|---|")
        if retrieve(stage, number, first) < BATCH:
            print(f"| The rest, in the background | {wait_for(lambda: 'background' in stage.log.read_text()):.0f} | |")
            retrieve(stage, number, first)
        for flags in "40h --annotators 1", "40h --annotators 1 --apply", "40h --annotators 1 --apply", "60h --apply":
            done, seconds = suffice(f"plan label-studio:{number} --json --budget {flags}")
            print(f"| plan --budget {flags} | {seconds:.0f} | {json.loads(done.stdout)['writes']} writes |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
