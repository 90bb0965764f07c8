"""A real Label Studio and a real `suffice serve` on loopback, for the benchmarks that need them."""

import os
import secrets
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import quote

import psutil
import requests

from suffice.net import password
from suffice_label_studio.api.client import Client
from suffice_label_studio.demo import processes, studio
from suffice_label_studio.demo.project import create_project

BOX = {"type": "rectangle", "from_name": "suffice_box", "to_name": "image", "id": "box"}
BOX |= {"value": {"x": 25, "y": 20, "width": 50, "height": 60}}


class Stage:
    """The server serves the files under `images`. This process's variables point at it."""

    def __init__(self, folder, images, home, database):
        self._database = database
        self.folder, self.images, self.log = folder, images.resolve(), folder / "suffice.log"
        self._token, self._studio, self._backend = secrets.token_hex(20), ExitStack(), ExitStack()
        self._studio_port, self._backend_port = processes.free_port(), processes.free_port()
        self.client = Client(f"http://{processes.LOOPBACK}:{self._studio_port}", self._token)
        self.backend, self.login = (
            f"http://{processes.LOOPBACK}:{self._backend_port}",
            (password.USER, self._token[::-1]),
        )
        os.environ.update(LABEL_STUDIO_URL=self.client.url, LABEL_STUDIO_API_KEY=self._token)
        os.environ.update(SUFFICE_HOME=str(home), SUFFICE_PORT=str(self._backend_port), SUFFICE_PASSWORD=self.login[1])

    def start_studio(self):
        files = {"LOCAL_FILES_SERVING_ENABLED": "true", "LOCAL_FILES_DOCUMENT_ROOT": str(self.images.parent)}
        login, variables = (self._token[:12], self._token), studio.LOCAL_BACKENDS | files | self._database
        self.server = self._studio.enter_context(
            studio.start(self.folder / "studio", self._studio_port, *login, variables)
        )

    def stop_studio(self):
        self._studio.close()

    def start_backend(self, *flags):
        command = [sys.executable, "-m", "suffice", "serve", *flags]
        self.process = self._backend.enter_context(processes.running(command, os.environ, self.backend, self.log))

    def stop_backend(self):
        self._backend.close()

    def address(self, path):
        return f"/data/local-files/?d={quote(path.resolve().relative_to(self.images.parent).as_posix())}"

    def project(self, addresses):
        number = create_project(self.client, "Benchmark", [])
        self.client.call("POST", "/api/storages/localfiles/", {"project": number, "path": str(self.images)})
        tasks = [{"image": each} for each in addresses]
        for start in range(0, len(tasks), 25_000):
            self.client.call("POST", f"/api/projects/{number}/import", tasks[start : start + 25_000])
        return number

    def predict(self, body):
        reply = requests.post(f"{self.backend}/predict", json=body, auth=self.login, timeout=100)
        reply.raise_for_status()
        return reply.json()

    def megabytes(self):
        return psutil.Process(self.process.pid).memory_info().rss / 1e6


@contextmanager
def staged(images, home=None, database=None):
    """`database` has the variables for one other than SQLite."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        stage = Stage(Path(folder), images, home or Path(folder, "home"), database or {})
        stack.callback(stage.stop_studio)
        stack.callback(stage.stop_backend)
        stage.start_studio()
        stage.start_backend()
        yield stage


def suffice(command, check=True):
    """Run the command, and return the finished process and its seconds."""
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "suffice", *command.split()], capture_output=True, text=True, check=False
    )
    assert not (check and done.returncode), done.stderr
    return done, time.perf_counter() - start


def wait_for(condition, patience=600):
    """Wait until the condition holds, and return the seconds that it took."""
    start = time.perf_counter()
    while not condition():
        assert time.perf_counter() - start < patience
        time.sleep(0.2)
    return time.perf_counter() - start
