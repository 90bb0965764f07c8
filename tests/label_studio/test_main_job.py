"""The README's job on a project that is already under way, with two annotators in browsers."""

import csv
import io
import json

import pytest
from playwright.sync_api import expect

from suffice_label_studio.annotations.links import Link
from tests.label_studio.backend.test_browser import COFFEE_BOX, CONFIG, HANDLE
from tests.label_studio.editor import Editor
from tests.label_studio.helpers import class_of, exported, mask_of, masks_in, once, region

BOXES = '<RectangleLabels name="found" toName="photo"><Label value="Coffee"/><Label value="Logo"/></RectangleLabels>'
CUP, HANDLE_BOX, IN_THE_COFFEE = ((170, 15), (412, 310)), ((192, 224), (264, 308)), (287, 145)


def earlier_box():
    corners = {"x": 33, "y": 23, "width": 29, "height": 26, "rectanglelabels": ["Coffee"]}
    return region("rectanglelabels", "found", corners, original_width=600, original_height=400)


def answers_in(tasks):
    """An older release also says in words how long ago each was made."""
    return [[each | {"created_ago": ""} for each in task["annotations"]] for task in tasks]


def box(editor, corners, key):
    editor.drag(*corners)
    editor.press(key)
    editor.accept()


def test_from_connect_to_export_and_disconnect(browser, server, team, new_project, run, pytestconfig):
    project = new_project(*["coffee"] * 4, config=CONFIG.replace("</View>", f"{BOXES}</View>"))
    for task, is_truth in zip(project.tasks(), (False, True), strict=False):
        team[2].submit(task["id"], [earlier_box()], 7, ground_truth=is_truth)
    before, earlier = project.snapshot(), answers_in(project.tasks()[:2])

    run("connect", project.address, "--annotators", "2", "--kind", "instances")
    run("doctor", project.address)
    without_checks = "--budget", "1h", "--audit-share", "0", "--gold-share", "0"
    assert "2 queued, 2 finished" in run("plan", project.address, *without_checks).out
    once(run, project, *without_checks)

    first, second = (Editor(browser, server, person, project) for person in team[:2])
    box(first.set_up(auto_accept=False), HANDLE_BOX, "1")
    second.press("7")  # Coffee, in the row of polygons
    second.polygon([(205, 145), (287, 97), (369, 145), (287, 194)])
    first.submit()
    second.submit()
    assert [each["state"] for each in once(run, project)["escalations"]] == ["waiting"]

    second = Editor(browser, server, team[1], project)
    expect(second.page.get_by_text("A second look")).to_be_visible()
    second.press("6")  # and the doubtful mask is left where it is
    second.polygon(HANDLE)
    second.screenshot("drawn-over")
    second.submit()
    assert once(run, project)["state"] == "done"
    assert "Everything worth buying is done" in run("status", project.address).out

    expected = [("Coffee", "box"), ("Coffee", "box"), ("Coffee", "polygon"), ("Handle", "polygon")]
    found = exported(run, project.address)
    assert (found.images, sorted(found.objects)) == (4, expected)
    said = run("disconnect", project.address).out
    (follow_up,) = filter(Link.of, project.tasks())
    assert f"stay in task {follow_up['id']}." in said
    assert sorted(exported(run, project.address).objects) == expected

    after = project.snapshot()
    assert answers_in(project.tasks()[:2]) == earlier
    assert after | {"tasks": []} == before | {"tasks": [], "settings": before["settings"] | {"task_number": 5}}
    pictures = [name for name in project.own_archive("BRUSH_TO_PNG").namelist() if name.endswith(".png")]
    assert len(pictures) == 4  # two answers, and the follow-up's doubtful mask and its correction
    assert "suffice_polygon" not in next(csv.reader(io.StringIO(project.own_export("CSV").decode())))
    if pytestconfig.getoption("studio") < "1.20":  # which exports no brush as COCO
        return
    coco = json.loads(project.own_archive("BRUSH_TO_COCO").read("result_coco.json"))
    (answered,) = [task for task in project.tasks()[2:4] if not masks_in(task["annotations"][0]["result"])]
    (image,) = [each["id"] for each in coco["images"] if each["path"] == answered["data"]["picture"]]
    assert sum(each["image_id"] == image for each in coco["annotations"]) == 1


@pytest.mark.parametrize("overlap", [2, 1], ids=["by the queue", "one by its link"])
def test_two_people_on_one_task_never_get_each_others_mask(browser, server, team, client, new_project, run, overlap):
    project = new_project("coffee", config=CONFIG)
    run("connect", project.address, "--annotators", "2")
    (task,) = project.tasks()
    client.call("PATCH", f"/api/tasks/{task['id']}/", {"overlap": overlap})
    first = Editor(browser, server, team[0], project).set_up()
    second = Editor(browser, server, team[1], project, task["id"] if overlap == 1 else None).set_up(auto_accept=False)

    second.press("k")
    first.press("2")
    first.drag(*COFFEE_BOX)
    second.add(IN_THE_COFFEE)  # at once, before any draft shows whose that mask is
    second.press("3")
    second.accept()
    second.press("r")
    second.drag(*CUP)  # the newest mask there, and not accepted yet
    first.press("k")
    first.remove(IN_THE_COFFEE)
    second.press("k")
    second.remove((290, 50))
    second.press("1")
    second.accept()
    first.submit()
    second.submit()

    saved = sorted(project.tasks()[0]["annotations"], key=lambda each: each["id"])
    (own,), (clicked, cup) = (masks_in(each["result"]) for each in saved)
    assert len({own["id"], clicked["id"], cup["id"]}) == 3
    assert [(class_of(each), each["meta"]["tool"]) for each in (own, clicked, cup)] == [
        ("Coffee", "box"),
        ("Spoon", "clicks"),
        ("Handle", "box"),
    ]
    assert [bool(mask_of(each)[145, 287]) for each in (own, clicked, cup)] == [False, True, True]
    assert not mask_of(cup)[50, 290]


def test_submit_waits_for_the_tick_so_the_mask_and_class_on_screen_are_saved(browser, server, team, new_project, run):
    project = new_project("coffee", config=CONFIG)
    run("connect", project.address)
    editor = Editor(browser, server, team[0], project).set_up(auto_accept=False)
    editor.drag(*COFFEE_BOX)
    editor.press("2")
    editor.press_submit()
    expect(editor.page.get_by_text("has no mask yet")).to_be_visible()
    editor.settle()
    editor.screenshot("reminder")
    assert project.tasks()[0]["annotations"] == []

    editor.page.get_by_role("button", name="OK").click()
    editor.settle()
    editor.press("Escape")
    editor.press("2")
    editor.accept()
    editor.submit()
    assert exported(run, project.address).objects == [("Coffee", "box")]


def test_after_disconnecting_no_key_or_button_reaches_a_hidden_tag(browser, server, team, new_project, run):
    project = new_project("coffee", "coffee", config=CONFIG)
    run("connect", project.address)
    corners = {"points": [[10, 10], [30, 10], [30, 30]], "polygonlabels": ["Spoon"]}
    ours = [region("polygonlabels", "suffice_polygon", corners), region("keypoint", "suffice_clicks", {"x": 5, "y": 5})]
    ours.append(region("rectangle", "suffice_box", {"x": 40, "y": 40, "width": 9, "height": 9}))
    team[1].submit(project.tasks()[0]["id"], ours, ground_truth=True)
    assert run("disconnect", project.address).out.count("Hid the tag") == 3

    editor = Editor(browser, server, team[0], project)
    editor.page.evaluate("localStorage.setItem('autoAnnotation', 'true')")  # as it was while connected
    editor.reload()
    for key in "456mrkp":
        editor.press(key)
        editor.polygon(HANDLE[:3])
    editor.screenshot("disconnected")
    editor.submit()
    assert project.tasks()[1]["annotations"][0]["result"] == []
