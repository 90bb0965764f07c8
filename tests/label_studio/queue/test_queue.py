"""`plan --apply` on a real server, and what three annotators then receive."""

import csv
import json
from collections import defaultdict
from pathlib import Path

import pytest

from suffice_label_studio.api import client as client_module
from suffice_label_studio.api.client import Client
from suffice_label_studio.queue import writer
from tests.label_studio.helpers import (
    FLOWER_BOX,
    advice_in,
    class_of,
    is_the_flower,
    masks_in,
    polygon,
    region,
)

PHOTOS = ("china", "coffee", "motorcycle_left", "flower", "coins", "rocket")


@pytest.fixture
def writes(monkeypatch):
    """Every request that changes something, as it goes to the real server."""
    seen, call = [], Client.call

    def watched(self, method, path, body=None, **query):
        if method != "GET":
            seen.append((path, body))
        return call(self, method, path, body, **query)

    monkeypatch.setattr(Client, "call", watched)
    return seen


def plan(run, project, budget, *flags):
    """The plan's figures, and its rows by task id in rank order."""
    figures = json.loads(run("plan", project.address, "--budget", budget, "-o", "plan.csv", "--json", *flags).out)
    rows = csv.DictReader(Path("plan.csv").read_text().splitlines())
    return figures, {int(row["image"].rpartition(" ")[2].rstrip(")")): row for row in rows}


def work_through(project, team, seconds=54):
    """Everyone takes a task, then everyone submits, until none is left. Returns (who, task) as served."""
    served = []
    while taken := [(person, task) for person in team if (task := person.next_task(project))]:
        for person, task in taken:
            person.submit(task["id"], [polygon()], seconds)
        served += taken
    return served


def test_three_people_get_the_planned_order_and_only_ambiguous_tasks_reach_them_all(new_project, team, run):
    project = new_project(*PHOTOS)
    run("connect", project.address, "--annotators", "3")
    _, rows = plan(run, project, "10m", "--apply")
    forecasts = dict(
        zip((t["id"] for t in project.tasks()), json.loads(run("forecast", project.address, "--json").out), strict=True)
    )
    assert list(rows) != sorted(rows)

    served = work_through(project, team)
    people = defaultdict(set)
    for person, task in served:
        people[task["id"]].add(person.email)
        advice = advice_in(task["predictions"][0]["result"])
        ambiguity = forecasts[task["id"]]["ambiguity"]
        assert rows[task["id"]]["tool"] in advice and ("may differ" in advice) == (ambiguity >= 0.5)
        assert task["predictions"][0]["result"][0]["meta"]["ambiguity"] == ambiguity
        assert task["annotations"] == []
    assert [task["id"] for _, task in served] == [
        task for task, row in rows.items() for _ in range(int(row["annotators"]))
    ]
    reached = {(forecasts[task]["ambiguity"] >= 0.5, len(emails)) for task, emails in people.items()}
    assert reached == {(True, 3), (False, 1)}


def test_a_small_budget_withholds_and_a_larger_one_counts_the_work_done(new_project, team, run):
    project = new_project(*PHOTOS)
    run("connect", project.address)
    before = project.snapshot()
    plan(run, project, "15s")
    assert project.snapshot() == before

    figures, rows = plan(run, project, "15s", "--apply")
    assert (figures["queued"], figures["withheld"]) == (2, 4)
    assert [task["id"] for _, task in work_through(project, team)] == list(rows)[:2]

    figures, rows = plan(run, project, "129s", "--apply")
    assert (figures["spent_seconds"], figures["planned_seconds"], figures["finished"]) == (108, 21, 2)
    assert [task["id"] for _, task in work_through(project, team)] == list(rows)[:3]

    summary = run("plan", project.address, "--budget", "265s", "--apply").out
    assert "Overspent      5s" in summary and team[0].next_task(project) is None


def test_only_what_changed_is_written_and_the_head_goes_first(new_project, client, run, writes, monkeypatch):
    monkeypatch.setattr(client_module, "PAGE_SIZE", 2)
    project = new_project(*PHOTOS)
    run("connect", project.address)
    plan(run, project, "15s", "--apply")
    writes.clear()
    assert plan(run, project, "15s", "--apply")[0]["writes"] == 0 and writes == []

    _, rows = plan(run, project, "29s", "--apply")
    touched = [body.get("task") or int(path.split("/")[3]) for path, body in writes]
    opened = list(rows)[2:4]
    assert set(touched[:2]) == set(opened) and touched[2:] == opened  # their quicker tools, and then their overlaps

    project.update(sampling="Sequential sampling")
    client.call("PATCH", f"/api/tasks/{touched[0]}/", {"overlap": 3})
    assert plan(run, project, "29s", "--apply")[0]["writes"] == 2


def test_many_changes_go_into_a_new_queue_version(new_project, team, run, monkeypatch):
    project = new_project(*PHOTOS)
    run("connect", project.address)
    plan(run, project, "42s", "--apply")
    monkeypatch.setattr(writer, "MOST_SINGLE_WRITES", 1)
    _, rows = plan(run, project, "4m", "--apply")
    assert project.read()["model_version"] == "suffice-queue-2"
    assert [task["id"] for _, task in work_through(project, team)] == list(rows)


def test_a_task_in_hand_survives_a_cut_in_the_budget(new_project, team, run):
    project = new_project("flower", "coffee")
    run("connect", project.address)
    _, generous = plan(run, project, "1h", "--apply", "--tool", "polygon")
    held = team[0].next_task(project)["id"]
    figures, rows = plan(run, project, "58s", "--apply")
    assert rows[held] == generous[held] and (figures["planned_seconds"], figures["withheld"]) == (54, 1)


def test_imported_boxes_become_masks_except_where_opinions_must_stay_independent(new_project, team, run, monkeypatch):
    detector = (
        '<RectangleLabels name="found" toName="photo"><Label value="Plant"/><Label value="Cup"/></RectangleLabels>'
    )
    project = new_project("flower", config=f'<View><Image name="photo" value="$picture"/>{detector}</View>')
    box = region("rectanglelabels", "found", FLOWER_BOX | {"rectanglelabels": ["Cup"]})
    (imported,) = project.add(
        {"data": project.tasks()[0]["data"], "predictions": [{"model_version": "d", "result": [box]}]}
    )
    assert "model of its own" in run("connect", project.address, "--yes").out

    def shown():
        (task,) = [task for task in project.tasks() if task["id"] == imported]
        return next(p["result"] for p in task["predictions"] if p["model_version"] == project.read()["model_version"])

    assert plan(run, project, "1m", "--apply")[0]["writes"] == 2  # one import, which the server took whole
    (mask,) = masks_in(shown())
    assert is_the_flower(mask) and class_of(mask) == "Cup" and box in shown()
    assert plan(run, project, "1m", "--apply")[0]["writes"] == 0

    monkeypatch.setenv("SUFFICE_AMBIGUITY_THRESHOLD", "0")
    plan(run, project, "1h", "--apply", "--annotators", "2")
    assert [result["type"] for result in shown()] == ["textarea"]


def test_a_prediction_that_the_server_drops_is_noticed_and_mended(new_project, client, run, writes):
    project = new_project("flower", "coffee")
    task = project.tasks()[0]["id"]
    client.call("POST", "/api/predictions/", {"task": task, "model_version": "old", "result": [polygon()]})
    project.update(label_config=project.read()["label_config"].replace("Plant", "Tree"))
    run("connect", project.address, "--yes")

    writes.clear()
    plan(run, project, "1m", "--apply")
    assert [body["task"] for path, body in writes if path == "/api/predictions/"] == [task]
    assert [sum(p["model_version"] == "suffice-queue-1" for p in t["predictions"]) for t in project.tasks()] == [1, 1]


def test_a_write_that_the_server_ignores_is_an_error(new_project, run, monkeypatch):
    project = new_project("flower", "coffee")
    run("connect", project.address)
    call = Client.call
    monkeypatch.setattr(
        Client,
        "call",
        lambda self, m, path, body=None, **q: call(self, m, path, {} if "/tasks/" in path else body, **q),
    )
    assert "did not keep the plan" in run("plan", project.address, "--budget", "7s", "--apply", check=False).refusal


def test_an_unreadable_image_is_named_and_withheld(new_project, team, run):
    project = new_project("flower")
    (broken,) = project.add({"picture": "/data/upload/1/gone.jpg"})
    run("connect", project.address)
    outcome = run("plan", project.address, "--budget", "1h", "--apply")
    assert f"gone.jpg (task {broken}) cannot be fetched" in outcome.err and "1 queued, 1 unreadable" in outcome.out
    assert [task["id"] for _, task in work_through(project, team)] == [broken - 1]


def test_an_instances_project_learns_its_objects_from_the_answers(new_project, team, run):
    project = new_project(*PHOTOS)
    run("connect", project.address, "--kind", "instances", "--objects", "2", "--annotators", "3")
    assert plan(run, project, "10h", "--tool", "polygon")[0]["planned_seconds"] == 6 * (5 + 2 * 54)
    for task in project.tasks()[:5]:
        team[0].submit(task["id"], [polygon(id=name) for name in "abcd"], 5 + 4 * 54)
    team[1].submit(project.tasks()[5]["id"], [], skip=True)
    assert plan(run, project, "10h", "--tool", "polygon", "--audit-share", "0")[0]["planned_seconds"] == 5 + 4 * 54


def test_tasks_without_a_score_are_served_after_the_plan_although_others_are_withheld(new_project, team, run):
    project = new_project("flower", "coins")
    run("connect", project.address)
    run("plan", project.address, "--budget", "7s", "--apply")
    late, served = project.add(*[project.tasks()[0]["data"]] * 3), []
    while task := team[0].next_task(project):
        team[0].submit(task["id"], [])
        served.append(task["id"])
    assert sorted(served[1:]) == late
