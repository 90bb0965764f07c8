"""Starting a server as a child process, and stopping it again."""

import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import requests

from suffice.errors import SufficeError

LOOPBACK = "127.0.0.1"
PATIENCE = 600  # seconds for a server to come up


def free_port(preferred: int = 0) -> int:
    """Return the preferred port if it is free, or else any free one."""
    try:
        with socket.create_server((LOOPBACK, preferred)) as listener:
            return int(listener.getsockname()[1])
    except OSError:
        if not preferred:
            raise
        return free_port()


@contextmanager
def child_process(
    command: Sequence[str], log: Path, grace: float = 10, **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """Run `command` with Popen's `options` for the length of the block. It then has `grace` seconds to end."""
    with log.open("wb") as output:
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options)
    try:
        yield child
    finally:
        child.terminate()
        try:
            child.wait(grace)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()


@contextmanager
def running(
    command: Sequence[str], environment: Mapping[str, str], url: str, log: Path
) -> Iterator[subprocess.Popen[bytes]]:
    """Run `command` for the length of the block, which starts once `url`/health answers."""
    with child_process(command, log, env=environment) as child:
        deadline = time.monotonic() + PATIENCE
        while not _is_up(url):
            if child.poll() is not None or time.monotonic() > deadline:
                raise SufficeError(f"The server for {url} did not start. See {log}.")
            time.sleep(0.2)
        yield child


@contextmanager
def backend(environment: Mapping[str, str], port: int, log: Path, *flags: str) -> Iterator[str]:
    """Run `suffice serve` for the length of the block, and yield its address."""
    url = f"http://{LOOPBACK}:{port}"
    command = [sys.executable, "-m", "suffice", "serve", "--host", LOOPBACK, "--port", str(port), *flags]
    with running(command, environment, url, log):
        yield url


def _is_up(url: str) -> bool:
    try:
        return requests.get(f"{url}/health", timeout=2).ok
    except requests.RequestException:
        return False
