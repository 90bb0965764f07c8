"""Single rounds on a real server: what each accounts for, and what it writes."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from suffice.errors import SufficeError
from suffice.runtime.progress import silent
from suffice.scheduler import loop, round
from suffice.scheduler.round import Scheduler
from suffice.workspace import Workspace
from suffice_label_studio.annotations.links import Link
from suffice_label_studio.api import appending, mirror
from suffice_label_studio.api.client import Client
from suffice_label_studio.queue import writer
from suffice_label_studio.results import versions
from suffice_label_studio.results.masks import GUESSED
from tests.label_studio.backend.test_browser import HANDLE, exported
from tests.label_studio.editor import Editor
from tests.label_studio.helpers import FLOWER_BOX, is_the_flower, masks_in, once, polygon, region
from tests.label_studio.test_run import CONFIG, FLOWER, SKY, drawn, families
from tests.support.web import caller


@pytest.fixture
def requests(monkeypatch):
    """The method and path of each, as it goes to the real server."""
    seen, send = [], Client.send

    def watched(self, method, url, **options):
        seen.append((method, url.removeprefix(self.url)))
        return send(self, method, url, **options)

    monkeypatch.setattr(Client, "send", watched)
    return seen


def doubted(new_project, person, run, *photos):
    """A project whose first task has a bare box around some sky."""
    project = new_project("rocket", *photos, config=CONFIG)
    run("connect", project.address)
    task = project.tasks()[0]
    person.submit(task["id"], drawn(task, "box", SKY), 7)
    return project


def test_a_round_with_nothing_new_writes_nothing_and_reads_no_image(new_project, team, run, requests):
    project = doubted(new_project, team[0], run, "flower", "coins")
    first = once(run, project, "--budget", "5m", "--annotators", "2", "--extra-annotators", "0")
    assert first["writes"] and first["escalations"]
    requests.clear()
    again = once(run, project)
    assert {method for method, _ in requests} == {"GET"} and not any("/data/" in path for _, path in requests)
    assert again == first | {"at": again["at"], "writes": 0}

    project.update(sampling="Sequential sampling")
    assert once(run, project)["writes"] == 1


def test_a_scheduler_cut_off_after_any_write_doubles_nothing_and_never_has_too_much_open(
    new_project, team, run, monkeypatch
):
    project = new_project("rocket", "motorcycle_left", "china", config=CONFIG)
    run("connect", project.address)
    assert "3 by polygon" in run("plan", project.address, "--budget", "1h", "--apply").out
    rocket = project.tasks()[0]
    team[0].submit(rocket["id"], drawn(rocket, "box", SKY), 7)
    send, outcomes = Client.send, []

    def lands_unheard(self, method, url, **options):
        response = send(self, method, url, **options)
        if method != "GET":
            raise SufficeError("The line is dead.")
        return response

    while not outcomes or outcomes[-1].failed:
        with monkeypatch.context() as patch:
            patch.setattr(Client, "send", lands_unheard)
            outcomes.append(run("run", project.address, "--once", "--budget", "125s", check=False))
        tools = [versions.planned(t)["result"][0]["meta"].get("tool") for t in project.tasks() if not t["is_labeled"]]
        assert tools.count("polygon") + tools.count(None) <= 2 and len(outcomes) < 20
    (rocket, *_), (follow_up,) = families(project)
    assert len(outcomes) > 4 and len(masks_in(rocket["annotations"][0]["result"])) == 1
    assert not follow_up["is_labeled"] and len(follow_up["predictions"]) == 1


def test_a_mask_is_appended_to_the_annotation_as_it_is_by_then(new_project, team, client, run, monkeypatch):
    project = new_project("flower")
    run("connect", project.address)
    box = region("rectangle", "suffice_box", FLOWER_BOX)
    stray = region("rectangle", "suffice_box", {"x": 2, "y": 2, "width": 9, "height": 9}, id="stray")
    team[0].submit(project.tasks()[0]["id"], [box, stray], 9)
    (before,), decode = project.tasks()[0]["annotations"], appending.decode_image

    def edited_meanwhile(content):
        client.call("PATCH", f"/api/annotations/{before['id']}/", {"result": [box | {"note": "kept"}]})
        return decode(content)

    monkeypatch.setattr(appending, "decode_image", edited_meanwhile)
    once(run, project, "--budget", "9s")
    (after,) = project.tasks()[0]["annotations"]
    kept, mask = after["result"]
    assert kept["note"] == "kept" and is_the_flower(mask) and GUESSED in mask["meta"]["text"]
    assert (after["completed_by"], after["lead_time"]) == (before["completed_by"], 9)


def test_a_box_that_arrives_while_another_gets_its_mask_is_not_judged_bare(new_project, team, run, monkeypatch):
    project = new_project("flower", "flower")
    run("connect", project.address)
    (first, second), decode = project.tasks(), appending.decode_image
    team[0].submit(first["id"], drawn(first, "box", FLOWER), 7)

    def answered_meanwhile(content):
        monkeypatch.setattr(appending, "decode_image", decode)
        team[1].submit(second["id"], drawn(second, "box", FLOWER), 7)
        return decode(content)

    monkeypatch.setattr(appending, "decode_image", answered_meanwhile)
    assert [once(run, project, "--budget", "14s")["spent"] for _ in range(2)] == [7, 14]
    assert [len(masks_in(task["annotations"][0]["result"])) for task in project.tasks()] == [1, 1]


def test_skips_edits_deletions_and_imports_reach_a_running_scheduler(new_project, team, client, run, monkeypatch):
    monkeypatch.setattr(mirror, "MARGIN", 0)
    project = new_project("flower", "china", "coffee")
    run("connect", project.address, "--annotators", "2", "--budget", "100s")
    workspace, (first, second, third) = Workspace(), [task["id"] for task in project.tasks()]
    kept = Scheduler(workspace, workspace.project(project.address), silent)

    def standing():
        status = kept.round().status
        return status.spent, status.deleted, {name: count for name, count in status.tasks.items() if count}

    assert standing() == (0, 0, {"queued": 3})
    team[0].submit(first, [polygon()], 50)
    for person in team[:2]:
        person.submit(second, [], 2, skip=True)
    assert standing() == (54, 0, {"finished": 1, "queued": 1, "skipped": 1})
    path = f"/api/annotations/{project.tasks()[0]['annotations'][0]['id']}/"
    client.call("PATCH", path, {"lead_time": 60})
    assert standing()[0] == 64
    client.call("DELETE", path)
    assert standing() == (64, 60, {"queued": 2, "skipped": 1})
    data = project.tasks()[2]["data"]
    client.call("DELETE", f"/api/tasks/{third}/")
    assert standing() == (64, 60, {"queued": 1, "skipped": 1})
    project.add(*[data] * 6)
    assert standing() == (64, 60, {"queued": 5, "withheld": 2, "skipped": 1})
    assert sum(not task["is_labeled"] for task in project.tasks()) == 5

    warned = run("run", project.address, "--once", "--when-spent", "warn", "--budget", "1m").out
    assert "overrun by 4s" in warned and sum(not task["is_labeled"] for task in project.tasks()) == 7


def test_a_follow_up_is_withdrawn_by_ground_truth_and_not_made_again_once_deleted(new_project, team, client, run):
    project = doubted(new_project, team[0], run)
    assert [each["state"] for each in once(run, project, "--budget", "2m")["escalations"]] == ["waiting"]
    path = f"/api/annotations/{project.tasks()[0]['annotations'][0]['id']}/"
    for is_truth, state in (True, "withdrawn"), (False, "waiting"):
        client.call("PATCH", path, {"ground_truth": is_truth})
        assert [each["state"] for each in once(run, project)["escalations"]] == [state]
        assert project.tasks()[1]["is_labeled"] == is_truth
    client.call("DELETE", f"/api/tasks/{project.tasks()[1]['id']}/")
    assert once(run, project)["state"] == "done" and len(project.tasks()) == 1


def test_status_reads_afresh_and_plan_and_disconnect_know_follow_ups(new_project, team, run, requests):
    project = doubted(new_project, team[0], run, "flower")
    assert "follows no plan yet" in run("status", project.address, check=False).refusal
    assert "no budget yet" in run("run", project.address, "--once", check=False).refusal
    once(run, project, "--budget", "2m")
    flower = project.tasks()[1]
    team[0].submit(flower["id"], drawn(flower, "box", FLOWER), 8)
    requests.clear()
    printed = run("status", project.address, "--report", "status.html").out
    assert "Spent         15s" in printed and "from a box had confidence" in printed
    assert {method for method, _ in requests} == {"GET"} and "rocket.jpg" in Path("status.html").read_text()

    assert json.loads(run("plan", project.address, "--budget", "2m", "--apply", "--json").out)["finished"] == 2
    assert Link.of(team[0].next_task(project))
    assert "Deleted 1 follow-up" in run("disconnect", project.address).out and len(project.tasks()) == 2


def test_a_project_scheduled_from_another_store_is_refused_until_taken_over(new_project, run, monkeypatch, tmp_path):
    project = new_project("flower")
    run("connect", project.address)
    once(run, project, "--budget", "1m")
    with monkeypatch.context() as patch:
        patch.setenv("SUFFICE_HOME", str(tmp_path / "elsewhere"))
        assert "another scheduler" in run("run", project.address, "--once", "--budget", "1m", check=False).refusal
        run("plan", project.address, "--budget", "1m", "--apply")
        once(run, project, "--budget", "1m")
    assert "another scheduler" in run("run", project.address, "--once", check=False).refusal


def test_old_queue_versions_go_only_when_nobody_is_working(new_project, run, monkeypatch):
    project = new_project("coffee", "coins")
    run("connect", project.address)
    run("plan", project.address, "--budget", "14s", "--apply")
    monkeypatch.setattr(writer, "MOST_SINGLE_WRITES", 0)
    once(run, project, "--budget", "1h")
    assert [len(task["predictions"]) for task in project.tasks()] == [2, 2]
    monkeypatch.setattr(round, "QUIET", 0)
    once(run, project)
    assert [[each["model_version"] for each in t["predictions"]] for t in project.tasks()] == [["suffice-queue-2"]] * 2


def test_the_loop_outlasts_a_lost_server_and_a_webhook_wakes_it(new_project, run, monkeypatch, caplog):
    project = new_project("flower")
    run("connect", project.address, "--budget", "1m")
    workspace, send, waits = Workspace(), Client.send, []
    opened = workspace.project(project.address)
    news = workspace.wake_event(opened.key)

    def lost(*_, **__):
        raise SufficeError("No answer.")

    def wait(seconds):
        waits.append(seconds)
        monkeypatch.setattr(Client, "send", lost if len(waits) < 4 else send)
        if len(waits) == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr(news, "wait", wait)
    with pytest.raises(KeyboardInterrupt):
        loop.keep_running(Scheduler(workspace, opened, silent), workspace)
    assert waits == [10, 20, 40, 60, 10] and caplog.text.count("No answer.") == 1

    caller(workspace).post("/webhook", json={"action": "ANNOTATION_UPDATED", "project": project.read()})
    assert news.is_set()


def test_a_team_of_one_corrects_its_own_mask_in_the_editor(browser, server, team, new_project, run):
    project = new_project("coffee", config=CONFIG)
    run("connect", project.address, "--kind", "instances")
    task, size = project.tasks()[0]["id"], {"original_width": 600, "original_height": 400}
    handle = region("rectangle", "suffice_box", {"x": 32, "y": 56, "width": 12, "height": 21}, **size)
    corners = {"points": [[55, 62], [68, 62], [68, 82], [55, 82]], "polygonlabels": ["Obol"]}
    team[0].submit(task, [handle, region("polygonlabels", "suffice_polygon", corners, **size)], 60)
    once(run, project, "--budget", "1h")
    assert Link.of(project.tasks()[1]).doubts[0].tool == "polygon"

    editor = Editor(browser, server, team[0], project)
    expect(editor.page.get_by_text("A second look. Delete and redraw the Denarius at the bottom")).to_be_visible()
    editor.screenshot("follow-up")
    editor.page.locator(".lsf-outliner-item", has_text="Denarius").click()
    editor.press("Backspace")
    editor.press("7")
    editor.polygon(HANDLE)
    editor.submit()
    assert exported(run, project) == [("polygon", False)] * 2
    assert once(run, project)["state"] == "done"
    assert sorted(each["category_id"] for each in json.loads(Path("coco.json").read_text())["annotations"]) == [2, 5]
