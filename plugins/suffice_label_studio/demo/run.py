"""`suffice demo`: both servers, and a project that the ordinary commands connect and schedule."""

import os
import secrets
import shlex
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from suffice.errors import SufficeError
from suffice.net import password
from suffice.settings import Settings
from suffice.sources.folder import folder_tasks
from suffice_label_studio.api.client import Client
from suffice_label_studio.demo import fruit, processes, studio
from suffice_label_studio.demo.project import CONFIG, create_project
from suffice_label_studio.results import versions

SECONDS_AN_IMAGE = 40
FRUIT_BUDGET = "10m"  # too little for a box around every fruit, so that proposals have to pay

INSTRUCTIONS = """
Open {url}/projects/{project}/data and log in. Use a private window for each annotator.

  Annotators  {annotators}
  Password    {password}

  1. Press "Label All Tasks". The line above the image says what to do.
  2. Switch on "Auto-Annotation" and "Auto-Accept Suggestions" below the image, and pick the
     purple tool beside it.
  3. Press a class's key, and drag a box around an object. Its mask appears.
  4. Submit. After eight answers Suffice learns the objects, which takes a minute or two.
     The tasks then open with them outlined. The button "Instructions" shows more.

The project's page is at {backend}/status
Log in there as {user}, with the password in {password_place}

To use the commands, in another terminal:

  export LABEL_STUDIO_URL={url} LABEL_STUDIO_API_KEY={token}
  {suffice} status label-studio:{project}

Ctrl-C stops everything. What you draw is kept in {folder}."""


def run(settings: Settings, images: Path | None, port: int, save_images: Path | None = None) -> None:
    """Start Label Studio and the backend, schedule a project of those images or of fruit, and wait for Ctrl-C."""
    if save_images:
        if save_images.exists() and any(save_images.iterdir()):
            raise SufficeError(f"{save_images} is not empty. Name a new folder.")
        print(f"Wrote {len(fruit.save(save_images))} pictures to {save_images}.")
        return
    if images and not images.exists():
        raise SufficeError(f"{images} does not exist. Give a folder of images.")
    folder = settings.home.resolve() / "demo"
    token = _token(folder)
    files = [Path(task.image) for task in folder_tasks(images)] if images else fruit.save(folder / "fruit")
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)

    with suppress(KeyboardInterrupt), ExitStack() as servers:
        started = studio.start(folder, processes.free_port(port), token[:12], token, studio.LOCAL_BACKENDS)
        server = servers.enter_context(started)
        for email in studio.ANNOTATORS:
            server.log_in(email)
        client = Client(server.url, token)
        project = create_project(client, "Suffice demo", files, CONFIG if images else fruit.CONFIG)

        address, log = f"label-studio:{project}", folder / "suffice.log"
        variables = os.environ | {"LABEL_STUDIO_URL": server.url, "LABEL_STUDIO_API_KEY": token}
        quick = variables | {"SUFFICE_POLL_SECONDS": "2"}
        url = servers.enter_context(processes.backend(quick, processes.free_port(settings.port), log, "--run", address))
        flags = ["--annotators", str(len(studio.ANNOTATORS)), "--budget"]
        flags += [f"{SECONDS_AN_IMAGE * len(files)}s"] if images else [FRUIT_BUDGET, "--kind=instances", "--objects=4"]
        _suffice(variables, "connect", address, *flags, "--backend-url", url)
        _wait_for_a_round(client, project, log)

        details = {"annotators": "  ".join(studio.ANNOTATORS), "suffice": f"{shlex.quote(sys.executable)} -m suffice"}
        details |= {"backend": url, "user": password.USER, "password_place": password.place(settings.home)}
        print(INSTRUCTIONS.format(**vars(server), **details, project=project, folder=folder), flush=True)
        while True:
            time.sleep(3600)


def _wait_for_a_round(client: Client, project: int, log: Path) -> None:
    """Wait until the scheduler has ordered the queue."""
    print("\nThe scheduler is forecasting the images. The first time, it downloads a model.", flush=True)
    deadline = time.monotonic() + processes.PATIENCE
    while not versions.queue_number(client.call("GET", f"/api/projects/{project}/")["model_version"]):
        if time.monotonic() > deadline:
            raise SufficeError(f"The scheduler has not made its first round. See {log}.")
        time.sleep(0.5)


def _token(folder: Path) -> str:
    """Return the demo's token. It is made once, since the server keeps its accounts between runs."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = folder / "token"
    if not path.exists():
        path.write_text(secrets.token_hex(20))
    return path.read_text()


def _suffice(variables: dict[str, str], *arguments: str) -> None:
    """Show a command, and run it."""
    print(f"\n$ suffice {shlex.join(arguments)}", flush=True)
    if subprocess.run([sys.executable, "-m", "suffice", *arguments], env=variables, check=False).returncode:
        raise SufficeError(f"The demo stopped, because `suffice {arguments[0]}` failed.")
