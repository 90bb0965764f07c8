"""A full disk, a damaged store, and being told to stop."""

import logging
import os
import resource
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
import requests

from suffice.cli import console
from suffice.store import Store
from suffice_label_studio.demo import processes
from tests.label_studio.helpers import FLOWER_BOX, SAM_CONFIG, is_the_flower, region
from tests.support.web import LOGIN, caller, stand_in

SUFFICE = [sys.executable, "-m", "suffice"]


@pytest.fixture
def store(monkeypatch, tmp_path):
    monkeypatch.setenv("SUFFICE_HOME", str(tmp_path / "home"))
    store = Store(tmp_path / "home" / "store.sqlite3")
    store.save_document("project", "status", {"filler": "x" * 20_000})
    return store


def without_room(size, *command):
    """In a process whose files cannot grow beyond that size."""

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}  # which would be cut short too
    return subprocess.run(command, env=variables, preexec_fn=limit, capture_output=True, text=True, check=False)


def test_a_result_that_does_not_fit_leaves_the_old_one(photos):
    Path("mask.png").write_text("earlier")
    done = without_room(100, *SUFFICE, "segment", photos["flower"], "--box", "160,75,454,380", "-o", "mask.png")
    assert done.returncode == 1 and done.stderr.startswith("Error: mask.png cannot be written")
    assert os.listdir() == ["mask.png"] and Path("mask.png").read_text() == "earlier"  # noqa: PTH208


def test_a_store_that_cannot_grow_says_so_and_stays_whole(store):
    grow = "import suffice.workspace as w; w.Workspace().store.save_document('project', 'status', {'a': 'a' * 10**6})"
    assert "its disk has room" in without_room(store.path.stat().st_size, sys.executable, "-c", grow).stderr
    store.check()
    assert store.document("project", "status") == {"filler": "x" * 20_000}


def test_a_log_that_cannot_be_written_fails_nothing_and_names_stay_on_their_line(monkeypatch, capsys):
    console.prepare()
    logging.getLogger("suffice").warning("%s", "a.jpg\nError: forged\x1b[2J")
    assert capsys.readouterr().err == "Warning: a.jpg\\nError: forged\\x1b[2J\n"
    with Path("log").open("w") as log, open(log.fileno(), "r", closefd=False) as unwritable:  # noqa: UP015
        monkeypatch.setattr(sys, "stderr", unwritable)
        logging.getLogger("suffice").warning("lost")


def cut_short(path):
    path.write_bytes(path.read_bytes()[:10_000])


def overwritten(path):
    path.write_bytes(path.read_bytes()[:4096].ljust(path.stat().st_size, b"?"))


def garbled(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("UPDATE documents SET json = '{\"cut'")


@pytest.mark.parametrize("damage", [cut_short, overwritten, garbled])
def test_a_damaged_store_is_named_with_the_way_out_and_left_as_it_is(store, run, damage):
    web = caller()
    damage(store.path)
    before = store.path.read_bytes()
    assert all(words in run("status", check=False).refusal for words in ("is damaged", "move it away"))
    assert web.get("/status").status_code == 503 and web.get("/health").status_code == 200
    assert store.path.read_bytes() == before


@pytest.mark.slow
def test_sigterm_lets_a_prompt_finish_and_exits_with_0(photos):
    port, arrived, stopping = processes.free_port(), threading.Event(), threading.Event()

    def slowly(_):
        arrived.set()
        stopping.wait(120)
        return 200, {}, photos["flower"].read_bytes()

    command, context = [*SUFFICE, "serve", "--port", str(port)], {"result": [region("rectangle", "box", FLOWER_BOX)]}
    with stand_in(slowly) as (url, _), ThreadPoolExecutor(1) as pool:
        body = {"label_config": SAM_CONFIG, "tasks": [{"data": {"image": url}}], "params": {"context": context}}
        variables = os.environ | {"HF_HUB_OFFLINE": "1", "SUFFICE_BACKBONE": "absent"}
        with subprocess.Popen(command, env=variables, stderr=subprocess.PIPE, text=True) as backend:
            try:
                assert any("forecasts do not" in line for line in backend.stderr)
                reply = pool.submit(requests.post, f"http://127.0.0.1:{port}/predict", json=body, auth=LOGIN)
                assert arrived.wait(120)
            finally:
                backend.send_signal(signal.SIGTERM)
            assert any("Stopping." in line for line in backend.stderr)
            stopping.set()
            rest = backend.stderr.read()
    assert backend.returncode == 0 and rest.endswith("Stopped.\n") and "a mask from a box, confidence 0.9" in rest
    assert is_the_flower(reply.result().json()["results"][0]["result"][0])
