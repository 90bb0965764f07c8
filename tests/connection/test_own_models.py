"""Projects of one running backend that each have their own models."""

import io
import json
import shutil
from pathlib import Path

import pytest

from suffice.forecast import manifest
from suffice.runtime.progress import silent
from suffice.scheduler.round import Scheduler
from suffice.segment import EngineSpec
from suffice.settings import Settings
from suffice.workspace import Workspace
from suffice_label_studio.labeling import tags
from suffice_label_studio.results import versions
from suffice_label_studio.server import LabelStudio
from suffice_label_studio.setup.checks import ProjectChecks
from tests.label_studio.helpers import FLOWER_BOX, TEAM_CONFIG, Site, advice_in, data_url, in_memory, masks_in, region
from tests.label_studio.memory import MemoryStudio
from tests.support.models import Filler, install_engine, write_models
from tests.support.web import caller


@pytest.fixture
def site(photos, monkeypatch, tmp_path):
    monkeypatch.setenv("SUFFICE_HOME", str(tmp_path / "home"))
    server = MemoryStudio()
    with in_memory(server):
        yield Site(server, [], photos)


def stored_settings(project):
    workspace = Workspace()
    return workspace.settings_for(workspace.project(project.address).key)


@pytest.mark.slow
def test_two_projects_differ_and_get_new_models_while_the_backend_runs(site, run, photos, monkeypatch):
    install_engine(monkeypatch, "filler", EngineSpec(build=lambda _: Filler(0.123)))
    plain, special, workspace = site.new_project("flower"), site.new_project("flower"), Workspace()
    backend = caller(workspace)

    def predict(project, context=None):
        task = {"id": 1, "data": {"picture": data_url(photos["flower"])}}
        stamp = workspace.project(project.address).key.removeprefix("label-studio:")
        body = {"project": stamp, "label_config": tags.add(TEAM_CONFIG)[0], "tasks": [task]}
        return backend.post("/predict", json=body | {"params": {"context": context}}).json["results"][0]

    def confidence(project):
        (mask,) = masks_in(predict(project, {"result": [region("rectangle", "suffice_box", FLOWER_BOX)]})["result"])
        return mask["score"]

    write_models("own", 0)  # which makes every ambiguity one half
    run("connect", plain.address)
    run("connect", special.address, "--engine", "filler", "--models", "own")
    shipped = predict(plain)["ambiguity"]
    assert shipped < 0.3
    assert predict(special)["ambiguity"] == 0.5
    assert confidence(special) == 0.123 < confidence(plain)
    backbones = [workspace.models(stored_settings(project)).forecaster.load()[0] for project in (plain, special)]
    assert backbones[0] is backbones[1]

    write_models("own", -1)
    assert predict(special)["ambiguity"] == pytest.approx(1 - shipped, abs=0.001)
    assert predict(plain)["ambiguity"] == shipped
    run("connect", special.address, "--default-models")
    assert predict(special)["ambiguity"] == shipped


@pytest.mark.slow
def test_a_running_scheduler_advises_by_new_models_from_its_next_round(site, run):
    project = site.new_project("flower")
    write_models("own", 1)
    run("connect", project.address, "--models", "own", "--budget", "1h")
    workspace = Workspace()
    scheduler = Scheduler(workspace, workspace.project(project.address), silent)

    def advice_after_a_round():
        scheduler.round()
        (task,) = project.tasks()
        return advice_in(versions.planned(task)["result"])

    before = advice_after_a_round()
    assert advice_after_a_round() == before
    write_models("own", -1)  # which makes the one clear flower ambiguous
    assert advice_after_a_round() != before


def test_a_new_engine_version_changes_the_version_under_which_label_studio_keeps_predictions(monkeypatch):
    def reported(version):
        install_engine(monkeypatch, "filler", EngineSpec(build=lambda _: Filler(), version=version))
        settings = Settings(engine="filler")
        return versions.for_models(Workspace().models(settings), settings)

    assert reported(1) == reported(1) != reported(2)
    assert versions.is_ours(reported(2))


def test_the_folder_is_stored_as_an_absolute_path_and_can_be_dropped_once_it_is_gone(site, run):
    project = site.new_project("flower")
    write_models("own", 2)
    run("connect", project.address, "--models", "own")
    run("connect", project.address, "--budget", "1h")
    assert stored_settings(project).models == Path.cwd() / "own"
    shutil.rmtree("own")
    assert "shipped" in run("connect", project.address, "--default-models").out
    assert stored_settings(project).models is None


def test_a_folder_that_cannot_be_used_is_refused_and_nothing_changes(site, run):
    project = site.new_project("flower")
    before = project.read()
    arrays = manifest.ModelFiles.read(manifest.SHIPPED).arrays
    manifest.write(Path("partial"), {name: arrays[name] for name in arrays if not name.startswith("saliency/")}, {})
    for flags, message in [
        (["--models", "absent"], "cannot be read"),
        (["--models", "partial"], "damaged"),
        (["--models", "partial", "--default-models"], "either"),
    ]:
        assert message in run("connect", project.address, *flags, check=False).refusal
    assert project.read() == before
    assert stored_settings(project).models is None


@pytest.mark.slow
def test_the_doctor_checks_a_projects_own_models(site, run, monkeypatch):
    monkeypatch.setattr(ProjectChecks, "by_name", lambda _: {})  # they would call a backend, and none listens
    monkeypatch.setattr(LabelStudio, "check_token", lambda _: "The server in memory has no route for this.")
    project = site.new_project("flower")
    write_models("own", 2)
    run("connect", project.address, "--models", "own")
    Path("own", manifest.HEADS).write_text("cut")
    report = json.loads(run("doctor", project.address, "--json", check=False).out)
    here, own = (check for check in report if check["name"] == "models")
    assert (here["state"], own["state"]) == ("ok", "failed")
    assert project.address in own["subject"]
    assert "damaged" in own["finding"]


@pytest.mark.parametrize(("reply", "goes_ahead"), [("", False), ("\n", False), ("n\n", False), ("y\n", True)])
def test_a_project_with_another_backend_is_connected_only_after_a_yes(site, run, monkeypatch, reply, goes_ahead):
    project = site.new_project("flower")
    theirs = {"project": project.id, "title": "Ours", "url": "http://theirs.invalid", "is_interactive": True}
    site.client.call("POST", "/api/ml/", theirs)
    monkeypatch.setattr("sys.stdin", io.StringIO(reply))
    outcome = run("connect", project.address, check=goes_ahead)
    if not goes_ahead:
        assert "--yes" in outcome.refusal
