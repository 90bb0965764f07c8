"""The main job on a real Label Studio: seconds for each command, and the backend's slowest health check.

Usage: python benchmarks/project.py IMAGES
"""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import requests
from stage import staged, suffice

from suffice.sources.folder import image_files
from suffice_label_studio.demo.project import CONFIG, create_project


def slowest_answers(stage, busy):
    """Return the longest waits for /health and /setup, asked in turn for as long as `busy()`."""
    waits = {"GET /health": 0, "POST /setup": 0}
    while busy():
        for call in waits:
            method, path = call.split()
            reply = requests.request(method, stage.backend + path, json={}, auth=stage.login)
            waits[call] = max(waits[call], reply.elapsed.total_seconds())
        time.sleep(0.02)
    return " | ".join(f"{wait:.2f}" for wait in waits.values())


def check_health(stage, images):
    print("| The backend is | Slowest /health, s | Slowest /setup, s |\n|---|---|---|")
    print(f"| loading its models | {slowest_answers(stage, lambda: 'ready' not in stage.log.read_text())} |")
    tasks = stage.client.tasks(project := create_project(stage.client, "Benchmark", images))
    with ThreadPoolExecutor(8) as pool:
        batches = [pool.submit(stage.predict, {"label_config": CONFIG, "tasks": tasks[start::8]}) for start in range(8)]
        waits = slowest_answers(stage, lambda: not all(batch.done() for batch in batches))
    assert not any(batch.result()["errors"] for batch in batches)
    print(f"| forecasting for 8 requests at once | {waits} |\n")
    return project


def time_commands(project, images):
    print("| Command | Seconds |\n|---|---|")
    for command in [
        "connect PROJECT --annotators 3",
        "forecast PROJECT",
        "forecast PROJECT",
        f"plan PROJECT --budget {24 * images}s",
        f"plan PROJECT --budget {24 * images}s --apply",
        f"plan PROJECT --budget {24 * images}s --apply",
        f"plan PROJECT --budget {48 * images}s --apply",
        "disconnect PROJECT",
    ]:
        print(f"| {command} | {suffice(command.replace('PROJECT', f'label-studio:{project}'))[1]:.1f} |", flush=True)


def main(folder):
    with staged(folder) as stage:
        project = check_health(stage, images := image_files(folder))
        os.environ["SUFFICE_HOME"] = str(stage.folder / "commands")  # where no forecast has been made for them
        time_commands(project, len(images))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
