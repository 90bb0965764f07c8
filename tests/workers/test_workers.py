"""The same pre-labels from this process, from local processes and from a Dask cluster, whoever is killed."""

import json
import os
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from operator import attrgetter
from pathlib import Path

import PIL.Image
import psutil
import pytest

from suffice.forecast.forecaster import Forecaster
from suffice.settings import load_settings
from suffice.workers import pool
from suffice.workspace import Workspace
from suffice_label_studio.demo.processes import LOOPBACK, free_port
from tests.support.models import write_models

pytestmark = pytest.mark.slow
IMAGES = 12


@pytest.fixture(scope="module")
def job(tmp_path_factory, photos):
    """The arguments that pre-label a COCO file of different crops."""
    folder, pictures = tmp_path_factory.mktemp("job"), list(photos.values())
    for number in range(IMAGES):
        PIL.Image.open(pictures[number % len(pictures)]).crop((number, 0, 300, 280)).save(folder / f"{number}.png")
    images = [{"id": number, "file_name": f"{number}.png"} for number in range(IMAGES)]
    boxes = [{"image_id": number, "bbox": [60, 50, 180, 170]} for number in range(IMAGES)]
    (folder / "boxes.json").write_text(json.dumps({"images": images, "annotations": boxes}))
    return ["prelabel", str(folder / "boxes.json"), "--url-prefix", "s3://bucket", "-o", "tasks.json"]


@pytest.fixture
def expected(job, run, monkeypatch, tmp_path):
    """What this process writes. The test then goes on with an empty store."""
    run(*job)
    monkeypatch.setenv("SUFFICE_HOME", str(tmp_path / "home"))
    return Path("tasks.json").replace("expected.json").read_text()


@contextmanager
def started(module, *arguments):
    command, variables = [sys.executable, "-m", module, *map(str, arguments)], os.environ | {"HF_HUB_OFFLINE": "1"}
    with subprocess.Popen(command, env=variables) as process:
        try:
            yield process
        finally:
            process.kill()


def stored_forecasts():
    with suppress(sqlite3.Error), closing(sqlite3.connect("file:home/store.sqlite3?mode=ro", uri=True)) as store:
        return store.execute("SELECT count(*) FROM outlooks").fetchone()[0]
    return 0


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def test_a_killed_job_leaves_no_worker_and_carries_on_to_the_same_file(job, expected, run, monkeypatch):
    with started("suffice", *job, "--workers", "2") as process:
        wait_until(lambda: stored_forecasts() >= 4)
        children = psutil.Process(process.pid).children()
    done = stored_forecasts()
    assert len(children) >= 2 and done < IMAGES and not Path("tasks.json").exists()

    def has_ended(child):
        with suppress(psutil.NoSuchProcess):
            return child.status() == psutil.STATUS_ZOMBIE
        return True

    wait_until(lambda: all(map(has_ended, children)))
    looked, look = [], Forecaster.run_models
    monkeypatch.setattr(Forecaster, "run_models", lambda *arguments: looked.append(1) or look(*arguments))
    run(*job)
    assert Path("tasks.json").read_text() == expected and len(looked) == IMAGES - done


def test_a_cluster_gives_the_same_file_though_a_worker_is_killed(job, expected, run, photos):
    port = free_port()
    address, local = f"tcp://{LOOPBACK}:{port}", ("--host", LOOPBACK, "--no-dashboard")
    local += "--dashboard-address", f"{LOOPBACK}:0"
    with ExitStack() as stack:
        stack.enter_context(started("dask", "scheduler", "--port", port, *local))
        wait_until(lambda: listens(port))
        worker = "dask", "worker", address, "--nthreads", 1, "--no-nanny", *local
        doomed, _ = (stack.enter_context(started(*worker)) for _ in range(2))
        with started("suffice", *job, "--dask", address) as process:
            wait_until(lambda: stored_forecasts() >= 3)
            assert psutil.Process(doomed.pid).memory_info().rss > 300e6  # it has loaded the models
            doomed.kill()
            assert stored_forecasts() < IMAGES - 2
            assert process.wait(180) == 0
        assert Path("tasks.json").read_text() == expected

        Path("more").mkdir()
        Path("more/broken.jpg").write_text("no image")
        Path("more/flower.jpg").symlink_to(photos["flower"])
        outcome = run("forecast", "more", "--dask", address)
        assert "broken.jpg is not a JPEG" in outcome.err and "flower.jpg,0." in outcome.out


def test_a_missing_cluster_is_named(job, run, monkeypatch):
    monkeypatch.setattr(pool, "PATIENCE", 0.2)
    refusal = run(*job, "--dask", f"tcp://{LOOPBACK}:{free_port()}", check=False).refusal
    assert "No Dask scheduler answers" in refusal


@pytest.fixture
def own_models(monkeypatch):
    """Settings that name a copy of the shipped models. This process may then play a worker."""
    monkeypatch.setattr(pool, "limit_cores", lambda _: None)
    write_models("own", 1)
    return load_settings().updated({"models": Path("own").resolve()})


def test_a_worker_with_other_models_is_refused(own_models):
    write_models("own", 2)
    with pytest.raises(pool.SufficeError, match="Install the same everywhere"):
        pool._work(own_models, pool._edition(Workspace().models(load_settings())), print)


def test_a_worker_keeps_a_jobs_models_when_their_folder_gets_new_ones(own_models):
    before = Workspace().models(own_models)
    assert pool._work(own_models, pool._edition(before), attrgetter("version")) == before.version
    write_models("own", 2)
    after = Workspace().models(own_models)
    for models in before, after:
        assert pool._work(own_models, pool._edition(models), attrgetter("version")) == models.version


def test_a_worker_process_has_the_projects_models_and_not_those_of_its_parent(own_models):
    write_models("own", 2)
    workspace, settings = Workspace(), own_models.updated({"workers": 1, "engine": "sam2"})
    with pool.start_workers(workspace.models(settings), settings, images=1) as workers:
        theirs = workers.run(attrgetter("version"))
    assert theirs == workspace.models(settings).version != workspace.models(workspace.settings).version
