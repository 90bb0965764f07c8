"""`connect` and `disconnect` on a real server."""

import io
import shutil

import pytest
import requests

from suffice_label_studio.demo import processes, studio
from tests.label_studio.helpers import (
    FLOWER_BOX,
    TEAM_CONFIG,
    TWO_CLASSES,
    advice_in,
    class_of,
    is_the_flower,
    of_type,
    polygon,
    region,
)
from tests.label_studio.test_run import wait_for
from tests.support.web import LOGIN, stand_in

BOX = region("rectangle", "suffice_box", FLOWER_BOX)


def test_connecting_gives_advice_and_masks_and_keeps_the_teams_work(new_project, team, run):
    project = new_project("coffee", "flower")
    first, second = (task["id"] for task in project.tasks())
    team[0].submit(first, [polygon("Cup")])
    before, classes, work = project.snapshot(), project.coco_classes(), project.tasks()[0]["annotations"][0]

    assert '<Rectangle name="suffice_box"' in run("connect", project.address, "--dry-run").out
    assert project.snapshot() == before
    run("connect", project.address, "--kind", "instances", "--annotators", "2", "--label", "Cup")

    assert advice_in(team[0].next_task(project)["predictions"][0]["result"]).startswith("Use a box for each object.")
    mask, advice = project.prompt(second, [BOX])["result"]
    assert is_the_flower(mask) and class_of(mask) == "Cup" and advice["type"] == "textarea"
    assert project.coco_classes() == classes
    assert sorted((each["id"], each["name"]) for each in classes) == [(0, "Plant"), (1, "Spoon & fork"), (7, "Cup")]
    assert project.tasks()[0]["annotations"] == [work]

    connected = project.snapshot()
    assert "kind instances, engine grabcut, team of 2" in run("connect", project.address).out
    assert project.snapshot() == connected


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"maximum_annotations": 2, "show_overlap_first": True, "sampling": "Uniform sampling"},
        {"maximum_annotations": 3, "overlap_cohort_percentage": 50, "show_collab_predictions": False},
    ],
)
def test_disconnecting_restores_the_project(new_project, client, team, run, settings):
    project = new_project("flower", "coffee", "coins", "china", **settings)
    team[0].submit(project.tasks()[0]["id"], [polygon()])
    client.call("PATCH", f"/api/tasks/{project.tasks()[1]['id']}/", {"overlap": 4})
    before = project.snapshot()

    run("connect", project.address, "--annotators", "3")
    run("plan", project.address, "--budget", "15s", "--apply")
    assert sorted(task["overlap"] for task in project.tasks()) == [0, 0, 1, 1]
    run("plan", project.address, "--budget", "1h", "--apply")

    assert "Disconnected" in run("disconnect", project.address).out
    assert project.snapshot() == before
    assert "Nothing to undo" in run("disconnect", project.address).out
    assert project.snapshot() == before


def test_a_task_imported_meanwhile_gets_the_teams_overlap_back(new_project, run):
    project = new_project("flower", maximum_annotations=2)
    run("connect", project.address)
    run("plan", project.address, "--budget", "1m", "--apply")
    project.add(project.tasks()[0]["data"])
    run("plan", project.address, "--budget", "7s", "--apply")
    run("disconnect", project.address)
    assert [(task["overlap"], task["is_labeled"]) for task in project.tasks()] == [(2, False), (2, False)]


def test_a_tag_that_annotations_use_is_hidden_and_said_so(new_project, team, run):
    project = new_project("flower")
    run("connect", project.address)
    task = team[0].next_task(project)
    team[0].submit(task["id"], [BOX, *task["predictions"][0]["result"]])

    said = run("disconnect", project.address).out
    assert "Hid the tag suffice_box" in said and "Removed the tags suffice_advice, suffice_notice," in said
    assert "suffice_hidden" in project.read()["label_config"]
    assert project.tasks()[0]["annotations"][0]["result"][0] == BOX
    assert "Nothing to undo" in run("disconnect", project.address).out
    run("connect", project.address)
    assert "suffice_hidden" not in project.read()["label_config"]


def test_a_teams_own_model_needs_consent_and_its_predictions_are_carried(new_project, client, team, run, monkeypatch):
    project = new_project("flower")
    task = project.tasks()[0]["id"]
    with stand_in(lambda _: (200, {}, b'{"model_version": "v2"}')) as (url, _):
        for version, label in ("v2", "Cup"), ("v1", "Plant"):
            client.call(
                "POST", "/api/predictions/", {"task": task, "model_version": version, "result": [polygon(label)]}
            )
        login = {"auth_method": "BASIC_AUTH", "basic_auth_user": "team", "basic_auth_pass": "word"}
        client.call(
            "POST", "/api/ml/", {"project": project.id, "title": "Ours", "url": url, "is_interactive": True} | login
        )
        project.update(model_version="v2")
        before = project.snapshot()

        for reply in ("", "n\n"):
            monkeypatch.setattr("sys.stdin", io.StringIO(reply))
            declined = run("connect", project.address, check=False)
            assert "a model of its own, 'Ours'" in declined.out and "--yes" in declined.refusal
        assert project.snapshot() == before

        monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
        run("connect", project.address)
        assert is_the_flower(project.prompt(task, [BOX])["result"][0])
        run("plan", project.address, "--budget", "1m", "--apply")
        shown = team[0].next_task(project)["predictions"][0]["result"]
        assert advice_in(shown) and of_type(shown, "polygonlabels") == [polygon("Cup")]

        run("disconnect", project.address)
        assert project.snapshot() == before


def test_mistakes_are_named_and_change_nothing(new_project, run, backend):
    project = new_project("flower")
    before = project.snapshot()
    for arguments, message in [
        (["connect", "label-studio:99999"], "has no project 99999"),
        (["connect", "label-studio:x"], "is a number"),
        (["connect", str(project.id)], "Write cvat:ID or label-studio:ID"),
        (["connect", project.address, "--label", "Dog"], "Choose from: Plant, Cup"),
        (["connect", project.address, "--engine", "magic"], "no engine called"),
        (["connect", project.address, "--backend-url", f"{backend}/nothing"], "Start `suffice serve`"),
        (["plan", project.address, "--budget", "1h", "--apply"], "Run `suffice connect"),
    ]:
        assert message in run(*arguments, check=False).refusal
    assert project.snapshot() == before


@pytest.mark.parametrize("variables", [{}, {"ML_BLOCK_LOCAL_IP": "false"}])
def test_a_server_that_refuses_local_addresses_is_explained(
    new_project, server, studio_folder, run, monkeypatch, tmp_path, variables
):
    project = new_project()
    shutil.copytree(studio_folder, tmp_path / "stock")  # saves the migrations of a first start
    with studio.start(tmp_path / "stock", processes.free_port(), server.password, server.token, variables) as stock:
        monkeypatch.setenv("LABEL_STUDIO_URL", stock.url)
        refusal = run("connect", project.address, check=False).refusal
        assert "ML_BLOCK_LOCAL_IP=false" in refusal and "SSRF_PROTECTION_ENABLED=false" in refusal
        project.client.url = stock.url
        assert project.backends() == []
        assert (project.read()["label_config"], project.read()["model_version"]) == (TEAM_CONFIG, "")


def test_connecting_sets_up_the_password_and_the_webhooks_secret(new_project, client, backend, run, monkeypatch):
    project = new_project("flower")
    said = run("connect", project.address)
    before, ((entry,), (hook,)) = project.snapshot(), (project.backends(), project.snapshot()["webhooks"])
    assert (entry["auth_method"], entry["state"]) == ("BASIC_AUTH", "CO") and hook["send_for_all_actions"]
    assert LOGIN[1] not in f"{said}{entry}{hook}"
    assert [requests.post(hook["url"], json={}, headers=each).status_code for each in ({}, hook["headers"])] == [
        401,
        200,
    ]

    monkeypatch.setenv("SUFFICE_PASSWORD", "not the backend's")
    assert "has another password" in run("connect", project.address, check=False).refusal
    assert project.snapshot() == before


def test_a_backend_that_was_added_by_hand_does_not_stand_in_the_way(new_project, client, run):
    project = new_project("flower")
    with stand_in(lambda _: (200, {}, b"{}")) as (url, seen):
        client.call("POST", "/api/ml/", {"project": project.id, "title": "Masks", "url": url, "is_interactive": True})
        run("connect", project.address, "--backend-url", url, "--yes")
        seen.clear()
        assert len(project.backends()) == 2 and all(login for _, login in seen)


def test_a_new_class_reaches_the_polygons_through_the_backend_alone_and_the_doctor_sees_it(new_project, client, run):
    def add_class(name):
        config = project.read()["label_config"]
        project.update(label_config=config.replace("</BrushLabels>", f'<Label value="{name}"/></BrushLabels>'))

    project = new_project("flower", config=TWO_CLASSES)
    run("connect", project.address)
    add_class("Bird")
    wait_for(lambda: project.read()["label_config"].count('value="Bird"') == 3)  # also for polygons and contours
    (hook,) = project.snapshot()["webhooks"]
    client.call("PATCH", f"/api/webhooks/{hook['id']}/", {"is_active": False})
    add_class("Kite")
    assert "lack a class that has been added or renamed" in run("doctor", project.address).out
    assert "present classes" in run("connect", project.address, "--dry-run").out
