"""Each fault is made on a real server, found, and mended as the doctor says."""

import io
import json
import re

import PIL.Image

from suffice.imaging.images import data_url
from tests.label_studio.helpers import TEAM_CONFIG, polygon
from tests.support.web import LOGIN, stand_in


def complaints(run, *project):
    outcome = run("doctor", *project, "--json", check=False)
    found = {each["name"]: each for each in json.loads(outcome.out) if each["state"] != "ok"}
    assert outcome.failed == any(each["state"] == "failed" for each in found.values())
    assert LOGIN[1] not in outcome.out + outcome.err
    return {name: each["finding"] for name, each in found.items()}


def test_a_project_from_unconnected_to_planned_and_then_spoilt(new_project, client, run, monkeypatch, tmp_path):
    monkeypatch.setenv("SUFFICE_HOME", str(tmp_path))
    project = new_project("flower")
    assert "suffice connect" in complaints(run)["projects"]
    found = complaints(run, project.address)
    assert f"suffice connect {project.address}" in found["config"] and "not among" in found["backend"]

    run("connect", project.address)
    run("plan", project.address, "--budget", "1m", "--apply")
    before, report = project.snapshot(), run("doctor").out
    assert re.findall(r"^  (\w+) ", report, re.MULTILINE) == ["ok"] * 13 and project.snapshot() == before
    assert f"{project.address} (Photos)" in report and client._token not in report

    theirs = {"task": project.tasks()[0]["id"], "model_version": "theirs", "result": [polygon()]}
    client.call("POST", "/api/predictions/", theirs)
    project.update(sampling="Uniform sampling", model_version="theirs", label_config=TEAM_CONFIG)
    (hook,) = before["webhooks"]
    client.call("PATCH", f"/api/webhooks/{hook['id']}/", {"headers": {}})
    found = complaints(run, project.address)
    assert set(found) == {"config", "guards", "sampling", "model version"}
    assert "'Uniform sampling'" in found["sampling"] and "'theirs'" in found["model version"]
    run("connect", project.address)
    run("plan", project.address, "--budget", "1m", "--apply")
    assert not complaints(run, project.address)


def test_images_that_cannot_be_fetched_or_shown(new_project, run, monkeypatch):
    project = new_project()
    run("connect", project.address)
    PIL.Image.new("RGB", (40, 40)).save(tiff := io.BytesIO(), "TIFF")
    project.add({"picture": data_url(tiff.getvalue(), "image/tiff")})
    assert "most browsers do not show" in complaints(run, project.address)["images"]
    with stand_in(lambda _: (404, {}, b"")) as (url, _):
        project = new_project()
        run("connect", project.address)
        project.add({"picture": f"{url}/a.jpg?Signature={LOGIN[1]}"})
        monkeypatch.delenv("SUFFICE_IMAGE_HOSTS")  # which the backend still has
        found = complaints(run, project.address)
    assert "SUFFICE_IMAGE_HOSTS" in found["images"] and "answered 404" in found["prompt"]


def test_a_backend_that_is_open_or_gone(new_project, run):
    project = new_project("flower")
    with stand_in(lambda _: (200, {}, b'{"model_version": "other"}')) as (url, _):
        run("connect", project.address, "--backend-url", url)
        found = complaints(run, project.address)
        assert "--no-auth" in found["guards"] and "other models" in found["backend"]
    assert "cannot reach Suffice" in complaints(run, project.address)["backend"]


def test_this_machines_faults(new_project, run, monkeypatch, tmp_path):
    (tmp_path / "store.sqlite3").write_text("not a database " * 20)
    wrong = {"HOME": tmp_path, "BACKBONE": "absent", "ENGINE": "sam2", "SAM2": "absent"}
    for name, value in wrong.items():
        monkeypatch.setenv(f"SUFFICE_{name}", str(value))
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", "wrong")
    found = complaints(run)
    causes = {"store": "damaged", "models": "SUFFICE_BACKBONE", "engine": "SUFFICE_SAM2", "token": "refused the token"}
    assert found.keys() == causes.keys() and all(cause in found[name] for name, cause in causes.items())
    monkeypatch.delenv("LABEL_STUDIO_URL")
    assert "Set LABEL_STUDIO_URL" in complaints(run)["token"]
