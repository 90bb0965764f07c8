"""A project with work, classes and habits of its own. Each test runs in memory and on the real server."""

import json
from itertools import count
from pathlib import Path

import pytest

from suffice import SufficeError
from suffice.errors import ImageError
from suffice.runtime.progress import silent
from suffice.scheduler import backoff
from suffice.scheduler.round import Scheduler
from suffice.workspace import Workspace
from suffice_label_studio.api import media
from suffice_label_studio.api.client import Client
from suffice_label_studio.labeling import tags
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.queue import writer
from tests.contract import FLOWER, PRICES, SKY
from tests.label_studio.helpers import (
    FLOWER_BOX,
    TWO_CLASSES,
    class_of,
    drawn,
    exported,
    is_the_flower,
    mask_of,
    masks_in,
    once,
    region,
)
from tests.support.detections import write_coco

BOXES = '<RectangleLabels name="found" toName="photo"><Label value="Sky"/><Label value="Logo"/></RectangleLabels>'
WITH_BOXES = TWO_CLASSES.replace("</View>", f"{BOXES}</View>")


def team_box(label="Sky"):
    return region("rectanglelabels", "found", FLOWER_BOX | {"rectanglelabels": [label]}, id=f"own {label}")


def annotations(project):
    return [task["annotations"] for task in project.tasks()]


def results(project, place=0):
    return annotations(project)[place][0]["result"]


@pytest.fixture
def earlier(site):
    """A project in which one box is ordinary and one is ground truth."""
    project = site.new_project("flower", "flower", "flower", config=WITH_BOXES)
    for task, is_truth in zip(project.tasks(), (False, True), strict=False):
        site.team[0].submit(task["id"], [team_box()], ground_truth=is_truth)
    return project


def test_earlier_work_is_never_written_to_and_still_exported_with_masks(site, earlier, run):
    before = annotations(earlier)[:2]
    run("connect", earlier.address, "--budget", "1h")
    site.team[0].submit(earlier.tasks()[2]["id"], [team_box()])
    once(run, earlier)
    run("plan", earlier.address, "--budget", "1h", "--apply")
    assert exported(run, earlier.address).objects == [("Sky", "box")] * 3
    run("disconnect", earlier.address)
    assert annotations(earlier)[:2] == before
    assert is_the_flower(results(earlier, 2)[1])


def test_a_flag_gives_earlier_boxes_their_masks_but_not_ground_truth(earlier, run):
    run("connect", earlier.address, "--budget", "1h", "--mask-earlier-boxes")
    once(run, earlier)
    assert [len(masks_in(results(earlier, place))) for place in (0, 1)] == [1, 0]


def test_new_ground_truth_imported_work_and_an_annotation_in_an_editor_are_left_alone(site, run):
    project = site.new_project("flower", "flower", config=WITH_BOXES)
    run("connect", project.address, "--budget", "1h")
    first, second = project.tasks()
    site.team[0].submit(first["id"], drawn(first, "box", FLOWER), ground_truth=True)
    edited = site.team[0].submit(second["id"], drawn(second, "box", FLOWER))
    draft = site.team[0].save_draft(second["id"], drawn(second, "box", SKY), edited)
    project.add({"data": first["data"], "annotations": [{"id": 1, "result": [team_box()], "ground_truth": False}]})
    before = annotations(project)
    once(run, project)
    assert annotations(project) == before
    site.team[0].delete("drafts", draft)  # which is still there
    once(run, project)
    assert is_the_flower(results(project, 1)[1])


def test_a_class_that_only_boxes_have_stays_a_box_class(site, run):
    project = site.new_project("flower", config=WITH_BOXES)
    run("connect", project.address, "--kind", "instances", "--budget", "1h")
    assert LabelingConfig.parse(project.read()["label_config"]).copied_classes == ["Sky", "Cloud"]
    site.team[0].submit(project.tasks()[0]["id"], [team_box("Logo")])
    once(run, project)
    assert results(project) == [team_box("Logo")]
    found = exported(run, project.address)
    assert (found.objects, found.classes) == ([], ["Cloud", "Sky"])


@pytest.mark.parametrize("command", [["run", "--once"], ["plan", "--budget", "1h", "--apply"], ["disconnect"]])
def test_a_polygon_moves_into_the_teams_mask_tag_with_its_pixels_points_and_attributes(site, run, command):
    notes = '<TextArea name="note" toName="photo" perRegion="true"/></View>'
    project = site.new_project("flower", config=TWO_CLASSES.replace("</View>", notes))
    run("connect", project.address, "--budget", "1h")
    (task,) = project.tasks()
    (polygon,) = drawn(task, "polygon", FLOWER, "Cloud")
    note = polygon | {
        "from_name": "note",
        "type": "textarea",
        "value": {"points": polygon["value"]["points"], "text": ["Hi"]},
    }
    site.team[0].submit(task["id"], [polygon, note], 54)
    run(command[0], project.address, *command[1:])

    mask, attribute = results(project)
    assert (mask["id"], mask["from_name"], class_of(mask)) == (polygon["id"], "mask", "Cloud")
    assert (mask_of(mask) == mask_of(polygon)).all()
    assert mask["meta"]["polygon"] == json.loads(json.dumps(polygon["value"]["points"]))
    assert attribute["value"] == {"text": ["Hi"], "format": "rle", "rle": mask["value"]["rle"]}
    assert exported(run, project.address).objects == [("Cloud", "polygon")]
    assert annotations(project)[0][0]["lead_time"] == 54


def test_a_box_without_a_class_has_the_same_one_before_and_after_its_mask_and_is_named(site, run):
    project = site.new_project("flower", config=TWO_CLASSES)
    run("connect", project.address)
    (task,) = project.tasks()
    site.team[0].submit(task["id"], drawn(task, "box", FLOWER))
    before, said = exported(run, project.address), run("disconnect", project.address).out
    for found in before, exported(run, project.address):
        assert found.objects == [("Sky", "box")]
        assert "the class of its mask is a guess" in found.warnings
    assert f"class is a guess, since their prompt had none, stay in task {task['id']}." in said


@pytest.mark.parametrize("command", [["run", "--once"], ["connect"]])
def test_added_and_renamed_classes_reach_every_tool_and_the_export(site, run, command):
    project = site.new_project("flower", "flower", "flower", config=TWO_CLASSES)
    run("connect", project.address, "--budget", "1h")
    first, second, third = project.tasks()
    site.team[0].submit(first["id"], drawn(first, "polygon", FLOWER, "Sky"))
    once(run, project)
    assert exported(run, project.address).classes == ["Cloud", "Sky"]

    site.team[0].submit(second["id"], drawn(second, "polygon", FLOWER, "Sky"))
    edited = project.read()["label_config"].replace('"Sky"', '"Air"', 1)
    project.update(label_config=edited.replace("</BrushLabels>", '<Label value="Bird"/></BrushLabels>'))
    run(command[0], project.address, *command[1:])
    assert LabelingConfig.parse(project.read()["label_config"]).copied_classes == ["Air", "Cloud", "Bird"]
    site.team[0].submit(third["id"], drawn(third, "polygon", FLOWER, "Sky"))  # in an editor that was not reloaded

    said = run("disconnect", project.address).out
    assert "Hid" not in said
    assert tags.ours(project.read()["label_config"]) == []
    found = exported(run, project.address)
    assert (found.objects, found.classes) == ([("Air", "polygon")] * 3, ["Cloud", "Air", "Bird"])


@pytest.mark.parametrize("is_planned", [False, True])
def test_prelabels_that_are_pushed_while_connected_show_after_disconnecting(site, run, photos, is_planned):
    project = site.new_project("coins")
    run("connect", project.address)
    if is_planned:
        run("plan", project.address, "--budget", "1h", "--apply")
    run("prelabel", write_coco(photos), "--push", project.address)
    run("disconnect", project.address)
    assert project.read()["model_version"] == "suffice-prelabel"
    assert [task["overlap"] for task in project.tasks()] == [1, 1, 0, 0]


def test_disconnecting_keeps_what_prelabel_brought_before_connecting(site, run, photos):
    run("prelabel", write_coco(photos), "-o", "tasks.json")
    project = site.new_project(config=Path("tasks.config.xml").read_text())
    run("prelabel", write_coco(photos), "--push", project.address)
    site.client.call("PATCH", f"/api/tasks/{project.tasks()[0]['id']}/", {"is_labeled": True})  # by the team's hand
    before = project.snapshot()
    run("connect", project.address)
    run("plan", project.address, "--budget", "1h", "--apply")
    run("disconnect", project.address)
    assert project.snapshot() == before


@pytest.fixture
def host(monkeypatch):
    """Set `host["is_down"]` to make every image fail."""
    state, read = {"is_down": False}, media.read_image

    def unless_down(*arguments):
        if state["is_down"]:
            raise ImageError("cannot be fetched (ConnectionError)")
        return read(*arguments)

    monkeypatch.setattr(media, "read_image", unless_down)
    return state


def scheduler_of(project):
    workspace = Workspace()
    return Scheduler(workspace, workspace.project(project.address), silent)


def test_every_bare_box_gets_its_mask_after_an_outage_whenever_its_wait_ends(site, run, host, monkeypatch):
    project = site.new_project("flower", "flower", "flower", "coins", config=TWO_CLASSES)
    run("connect", project.address, "--kind", "instances", "--budget", "50s")
    (scheduler := scheduler_of(project)).round()
    for task in project.tasks()[:3]:
        site.team[0].submit(task["id"], drawn(task, "box", FLOWER), 12)
    site.team[0].submit(project.tasks()[3]["id"], [], 5)
    host["is_down"] = True
    status = scheduler.round().status
    assert (status.state, status.tasks["unreadable"]) == ("unreadable", 4)

    host["is_down"], answers = False, iter([False] * 4)  # the wait ends in the middle of the next round
    monkeypatch.setattr(backoff.Backoff, "is_due", lambda *_: next(answers, True))
    scheduler.round()
    assert scheduler.round().status.state == "done"
    assert [len(masks_in(results(project, place))) for place in range(3)] == [1, 1, 1]


def test_without_a_readable_image_the_scheduler_says_so_and_waits(site, run, host):
    project = site.new_project("flower", "coins")
    run("connect", project.address, "--budget", "1h")
    before, scheduler, host["is_down"] = project.snapshot(), scheduler_of(project), True
    with pytest.raises(SufficeError, match="No image of the project can be read"):
        scheduler.round()
    assert project.snapshot() == before
    host["is_down"] = False
    assert scheduler.round().status.tasks["queued"] == 2


@pytest.mark.parametrize("single_writes", [0, 100])
def test_between_two_very_different_plans_no_more_is_open_than_in_either(site, run, monkeypatch, single_writes):
    def open_seconds():
        version = project.read()["model_version"]
        shown = ((t, p) for t in project.tasks() for p in t["predictions"] if p["model_version"] == version)
        return sum(t["overlap"] * PRICES[p["result"][0]["meta"]["tool"]] for t, p in shown if not t["is_labeled"])

    def watched(self, method, *arguments, **query):
        reply = call(self, method, *arguments, **query)
        if method != "GET":
            seen.append(open_seconds())
        return reply

    project, seen, call = site.new_project("coins", "coins", "coins"), [], Client.call
    monkeypatch.setenv("SUFFICE_AMBIGUITY_THRESHOLD", "0")
    run("connect", project.address, "--annotators", "5")
    boxes, polygons = ["--tool", "box"], ["--tool", "polygon", "--extra-annotators", "0"]
    run("plan", project.address, "--budget", "1h", "--apply", *boxes)
    monkeypatch.setattr(writer, "MOST_SINGLE_WRITES", single_writes)
    monkeypatch.setattr(Client, "call", watched)
    for flags, expected in (polygons, 3 * 54), (boxes, 3 * 5 * 7):
        run("plan", project.address, "--budget", "1h", "--apply", *flags)
        assert seen[-1] == expected
    assert max(seen) == 3 * 54


@pytest.mark.parametrize("command", [["run", "--once"], ["plan", "--apply"]])
@pytest.mark.parametrize("habit", ["drafts", "postpones", "skips for later"])
def test_a_task_that_someone_has_begun_stays_open_when_its_funding_goes(site, run, command, habit):
    project = site.new_project("flower", "coins", "rocket", config=TWO_CLASSES, skip_queue="REQUEUE_FOR_ME")
    run("connect", project.address)
    once(run, project, "--budget", "1h")
    last = max(project.tasks(), key=lambda task: task["predictions"][0]["score"])
    if habit == "skips for later":
        site.team[0].submit(last["id"], [], 1, skip=True)
    else:
        site.team[0].save_draft(last["id"], drawn(last, "box", SKY), was_postponed=habit == "postpones")
    for budget in "1m", "2s":
        run(command[0], project.address, *command[1:], "--budget", budget)
        assert last["id"] in [task["id"] for task in project.tasks() if not task["is_labeled"]]
    assert sum(not task["is_labeled"] for task in project.tasks()) == 1


@pytest.mark.parametrize("command", [["run", "--once"], ["plan", "--apply"]])
def test_a_follow_up_that_someone_has_begun_stays_open_too(site, run, command):
    project = site.new_project("rocket", config=TWO_CLASSES)
    run("connect", project.address, "--budget", "1h")
    (task,) = project.tasks()
    site.team[0].submit(task["id"], drawn(task, "box", SKY), 7)
    once(run, project)
    follow_up = site.team[0].next_task(project)
    site.team[0].save_draft(follow_up["id"], drawn(task, "box", SKY))
    run(command[0], project.address, *command[1:], "--budget", "8s")
    assert site.team[0].next_task(project)["id"] == follow_up["id"]


def test_a_plan_counts_work_that_has_been_deleted(site, run):
    project = site.new_project("flower", config=TWO_CLASSES)
    run("connect", project.address, "--budget", "1m")
    (task,) = project.tasks()
    answer = site.team[0].submit(task["id"], drawn(task, "polygon", FLOWER, "Sky"), 54)
    once(run, project)
    site.team[0].delete("annotations", answer)
    figures = json.loads(run("plan", project.address, "--budget", "1m", "--json").out)
    assert (figures["spent_seconds"], figures["withheld"]) == (54, 1)


def test_changing_the_budget_writes_nothing_that_could_undo_a_schedulers_switch(site, run, monkeypatch):
    project = site.new_project("flower")
    run("connect", project.address, "--budget", "1m")
    listed = Client.call

    def switched_meanwhile(self, method, path, *arguments, **query):
        if path == "/api/ml/" and next(listings) == 2:  # after `connect` has read the project
            scheduler_of(project).round()
        return listed(self, method, path, *arguments, **query)

    listings = count(1)
    monkeypatch.setattr(Client, "call", switched_meanwhile)
    run("connect", project.address, "--budget", "2m")
    assert project.read()["model_version"] == "suffice-queue-1"
