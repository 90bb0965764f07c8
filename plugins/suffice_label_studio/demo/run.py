"""`suffice demo`: both servers, and a project that is connected and planned by the ordinary commands."""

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
from suffice.settings import Settings
from suffice.sources.folder import folder_tasks
from suffice_label_studio.api.client import Client
from suffice_label_studio.demo import processes, studio
from suffice_label_studio.demo.project import create_project, photographs

SECONDS_AN_IMAGE = 40

INSTRUCTIONS = """
Open {url}/projects/{project}/data and log in. Use a private window for each annotator.

  Annotators  {annotators}
  Password    {password}

  1. Press "Label All Tasks". The line above the image says which tool to use.
  2. Switch on "Auto-Annotation" and "Auto-Accept Suggestions" below the image, and pick the purple tool beside it.
  3. Box: press R, and drag around the object. Its mask appears.
     Correction: press K. Ctrl-click what a mask lacks; Ctrl-Alt-click what it has too much.
     Rough contour or polygon: pick the label in its row, click around the object, and end on the first point.
  4. Submit. The button "Instructions" shows all of this in pictures.

To plan again, in another terminal:

  export LABEL_STUDIO_URL={url} LABEL_STUDIO_API_KEY={token}
  {suffice} plan label-studio:{project} --budget 3m --apply

Ctrl-C stops everything. What you draw is kept in {folder}."""


def run(settings: Settings, images: Path | None, port: int) -> None:
    """Start Label Studio and the backend, plan a project of those images, and wait for Ctrl-C."""
    if images and not images.exists():
        raise SufficeError(f"{images} does not exist. Give a folder of images.")
    files = [Path(task.image) for task in folder_tasks(images)] if images else photographs()
    folder = settings.home.resolve() / "demo"
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)

    with suppress(KeyboardInterrupt), ExitStack() as servers:
        token = _token(folder)
        started = studio.start(folder, processes.free_port(port), token[:12], token, studio.LOCAL_BACKENDS)
        server = servers.enter_context(started)
        for email in studio.ANNOTATORS:
            server.log_in(email)
        project = create_project(Client(server.url, token), "Suffice demo", files)

        variables = os.environ | {"LABEL_STUDIO_URL": server.url, "LABEL_STUDIO_API_KEY": token}
        backend = processes.backend(variables, processes.free_port(settings.port), folder / "suffice.log")
        url = servers.enter_context(backend)
        address = f"label-studio:{project}"
        team = str(len(studio.ANNOTATORS))
        _suffice(variables, "connect", address, "--annotators", team, "--backend-url", url)
        _suffice(variables, "plan", address, "--budget", f"{SECONDS_AN_IMAGE * len(files)}s", "--apply")

        details = {"annotators": "  ".join(studio.ANNOTATORS), "suffice": f"{shlex.quote(sys.executable)} -m suffice"}
        print(INSTRUCTIONS.format(**vars(server), **details, project=project, folder=folder), flush=True)
        while True:
            time.sleep(3600)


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
