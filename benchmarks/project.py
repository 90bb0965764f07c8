"""The main job on a real Label Studio: seconds for each command, and the backend's slowest health check.

Usage: python benchmarks/project.py IMAGES
"""

import os
import secrets
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import requests

from suffice.sources.folder import image_files
from suffice_label_studio.client import Client
from suffice_label_studio.demo import processes, studio
from suffice_label_studio.demo.project import CONFIG, create_project


def slowest_answers(backend, busy):
    """The longest waits for /health and /setup, asked in turn for as long as `busy()`."""
    waits = {"GET /health": 0, "POST /setup": 0}
    while busy():
        for call in waits:
            method, path = call.split()
            waits[call] = max(waits[call], requests.request(method, backend + path, json={}).elapsed.total_seconds())
        time.sleep(0.02)
    return " | ".join(f"{wait:.2f}" for wait in waits.values())


def check_health(backend, log, tasks):
    print("| The backend is | Slowest /health, s | Slowest /setup, s |\n|---|---|---|")
    print(f"| loading its models | {slowest_answers(backend, lambda: 'ready' not in log.read_text())} |")
    with ThreadPoolExecutor(8) as pool:
        bodies = [{"label_config": CONFIG, "tasks": tasks[start::8]} for start in range(8)]
        batches = [pool.submit(requests.post, f"{backend}/predict", json=body) for body in bodies]
        waits = slowest_answers(backend, lambda: not all(batch.done() for batch in batches))
    assert not any(batch.result().json()["errors"] for batch in batches)
    print(f"| forecasting for 8 requests at once | {waits} |\n")


def time_commands(variables, project, backend, images):
    print("| Command | Seconds |\n|---|---|")
    for command in [
        f"connect PROJECT --annotators 3 --backend-url {backend}",
        "forecast PROJECT",
        "forecast PROJECT",
        f"plan PROJECT --budget {24 * images}s",
        f"plan PROJECT --budget {24 * images}s --apply",
        f"plan PROJECT --budget {24 * images}s --apply",
        f"plan PROJECT --budget {48 * images}s --apply",
        "disconnect PROJECT",
    ]:
        start = time.perf_counter()
        arguments = command.replace("PROJECT", f"label-studio:{project}").split()
        subprocess.run([sys.executable, "-m", "suffice", *arguments], env=variables, check=True, stdout=sys.stderr)
        print(f"| {command} | {time.perf_counter() - start:.1f} |", flush=True)


def main(images):
    with ExitStack() as stack:
        folder, token = Path(stack.enter_context(tempfile.TemporaryDirectory())), secrets.token_hex(20)
        started = studio.start(folder / "studio", processes.free_port(), token[:12], token, studio.LOCAL_BACKENDS)
        client = Client(stack.enter_context(started).url, token)
        project = create_project(client, "Benchmark", images)
        tasks = client.tasks(project)

        # The backend gets a store of its own, so that the commands find no forecast made for them.
        variables = os.environ | {"LABEL_STUDIO_URL": client.url, "LABEL_STUDIO_API_KEY": token}
        served = processes.backend(variables | {"SUFFICE_HOME": str(folder)}, processes.free_port(), folder / "log")
        backend = stack.enter_context(served)
        check_health(backend, folder / "log", tasks)
        time_commands(variables | {"SUFFICE_HOME": str(folder / "commands")}, project, backend, len(images))


if __name__ == "__main__":
    main(image_files(Path(sys.argv[1])))
