"""An annotator at work in the real editor."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from suffice.imaging.shapes import Contour, fill, iou
from tests.label_studio.editor import SCREENSHOTS, Editor, label_all_tasks
from tests.label_studio.helpers import (
    SAM_CONFIG,
    advice_in,
    as_first_released,
    class_of,
    is_the_flower,
    judging_project,
    mask_of,
    masks_in,
    of_type,
)
from tests.support.web import wait_until

CONFIG = """<View>
  <BrushLabels name="mask" toName="photo">
    <Label value="Handle" background="#2f9e44"/>
    <Label value="Coffee" background="#1c7ed6"/>
    <Label value="Spoon" background="#cc5de8"/>
  </BrushLabels>
  <Image name="photo" value="$picture" zoomControl="true"/>
</View>"""

# In pixels of coffee.png, which is 600 x 400.
COFFEE_BOX = (200, 92), (374, 197)
SPOON_RING = [
    (320, 290),
    (330, 252),
    (366, 230),
    (398, 246),
    (413, 280),
    (398, 320),
    (360, 334),
    (330, 320),
    (318, 299),
]
HANDLE = [(197, 278), (222, 231), (258, 241), (240, 275), (224, 306), (200, 299)]


def ellipse(x, y, across, down):
    rows, columns = np.indices((400, 600))
    return np.hypot((columns - x) / across, (rows - y) / down) < 1


def exported(run, project):
    """Each object's tool, and whether it still has the engine's confidence."""
    run("export", project.address, "-o", "coco.json")
    return [(a["tool"], bool(a["confidence"])) for a in json.loads(Path("coco.json").read_text())["annotations"]]


def test_three_objects_of_three_classes_by_box_contour_and_polygon(browser, server, team, new_project, run):
    project = new_project("coffee", config=CONFIG)
    run("connect", project.address, "--kind", "instances", "--objects", "3")
    run("plan", project.address, "--budget", "2m", "--apply")
    editor = Editor(browser, server, team[0], project)
    expect(editor.page.get_by_text("for each object. If there is none, just submit.")).to_be_visible()
    assert editor.status().startswith("Switch on Auto-Annotation")

    editor.set_up().press("2")
    editor.drag(*COFFEE_BOX)
    editor.screenshot("box")
    editor.press("9")
    editor.polygon(SPOON_RING[:-1])
    editor.screenshot("contour")
    editor.press("4")
    editor.polygon(HANDLE)
    editor.screenshot("editor")
    assert editor.regions() == ["brush Coffee", "polygon Spoon", "polygon Handle"]
    editor.submit()

    wait_until(lambda: not of_type(project.tasks()[0]["annotations"][0]["result"], "polygonlabels"))
    (annotation,) = project.tasks()[0]["annotations"]
    saved = annotation["result"]
    assert sorted(result["type"] for result in saved) == ["brushlabels"] * 3 + ["textarea"]
    assert "for each object" in advice_in(saved)
    coffee, spoon, handle = of_type(saved, "brushlabels")
    assert (class_of(coffee), coffee["meta"]["tool"]) == ("Coffee", "box")
    assert (class_of(spoon), spoon["meta"]["tool"]) == ("Spoon", "contour")
    assert iou(mask_of(coffee), ellipse(287, 145, 82, 49)) > 0.85
    assert iou(mask_of(spoon), ellipse(366, 284, 40, 42)) > 0.8
    assert class_of(handle) == "Handle" and iou(mask_of(handle), fill(Contour([HANDLE]), 400, 600)) > 0.9
    assert sorted(exported(run, project)) == [("box", True), ("contour", True), ("polygon", False)]
    assert [each["name"] for each in project.coco_classes()] == ["Coffee", "Handle", "Spoon"]


def test_a_project_of_the_first_release_works_as_it_is_and_keeps_its_draft_when_upgraded(
    browser, server, team, new_project, run
):
    project = new_project("coffee", config=CONFIG)
    run("connect", project.address, "--kind", "instances")
    project.update(label_config=as_first_released(CONFIG))
    assert f"suffice connect {project.address}" in run("doctor", project.address).out
    editor = Editor(browser, server, team[0], project).set_up(auto_accept=False)
    editor.drag(*COFFEE_BOX)
    editor.press("2")
    editor.accept()
    editor.ring(SPOON_RING)
    editor.press("3")
    editor.accept()
    editor.ring(HANDLE[:2])  # which is left unfinished
    editor.wait_for_draft()
    before = editor.regions()
    assert before == ["brush Coffee", "brush Spoon", "keypoint", "keypoint"]

    run("connect", project.address)
    editor.reload()
    assert editor.regions() == before
    editor.click_on(editor.page.get_by_text("Auto-Accept Suggestions", exact=True))
    editor.ring([(190, 280), (218, 222), (268, 236), (248, 280), (228, 314), (196, 306), (190, 286)])
    editor.screenshot("upgraded")
    assert editor.regions() == [*before, "brush Spoon"]


@pytest.mark.parametrize("tag", ["BrushLabels", "PolygonLabels"])
def test_a_click_corrects_an_accepted_mask_which_keeps_its_class(browser, server, team, new_project, run, tag):
    project = new_project("coffee", config=CONFIG.replace("BrushLabels", tag))
    run("connect", project.address, "--engine", "sam2")
    editor = Editor(browser, server, team[0], project).set_up()

    editor.press("2")
    editor.drag((170, 15), (412, 310))
    editor.press("k")
    editor.remove((287, 145))
    assert editor.status() == "The corrected mask's class is Coffee."
    editor.screenshot(tag)
    editor.submit()

    saved = project.tasks()[0]["annotations"][0]["result"]
    assert sorted(result["type"] for result in saved) == [tag.lower(), "textarea"]
    (cup,) = masks_in(saved)
    assert class_of(cup) == "Coffee" and mask_of(cup)[50, 290] and not mask_of(cup)[145, 287]
    assert exported(run, project) == [("box", True)]


def test_a_click_corrects_a_bitmask_before_the_tick(browser, server, team, new_project, run):
    project = new_project("coffee", config=CONFIG.replace("BrushLabels", "BitmaskLabels"))
    run("connect", project.address)
    editor = Editor(browser, server, team[0], project).set_up(auto_accept=False)

    editor.drag((170, 15), (412, 310))
    editor.press("k")
    editor.remove((287, 145))
    editor.press("2")
    editor.accept()
    editor.screenshot("BitmaskLabels")
    editor.submit()

    saved = project.tasks()[0]["annotations"][0]["result"]
    assert sorted(result["type"] for result in saved) == ["bitmasklabels", "textarea"]
    (cup,) = masks_in(saved)
    assert class_of(cup) == "Coffee" and mask_of(cup)[50, 290] and not mask_of(cup)[145, 287]
    assert exported(run, project) == [("box", True)]


def test_a_labeled_box_under_the_sam_examples_config(browser, server, team, new_project, backend):
    project = new_project("flower", config=SAM_CONFIG)
    project.add_by_hand(backend)
    editor = Editor(browser, server, team[0], project).set_up(auto_accept=False)

    editor.press("v", "r", "6")  # R does nothing while the smart brush is in hand
    editor.drag((160, 75), (455, 380))
    editor.accept()
    editor.screenshot("sam-config")
    editor.submit()

    (mask,) = of_type(project.tasks()[0]["annotations"][0]["result"], "brushlabels")
    assert is_the_flower(mask) and mask["value"]["brushlabels"] == ["Flower"]


def test_a_detection_team_keeps_its_plain_boxes_beside_the_smart_one(browser, server, team, new_project, run):
    project = new_project(
        "coffee", config=CONFIG.replace("BrushLabels", "RectangleLabels").replace('"mask"', '"found"')
    )
    run("connect", project.address)
    editor = Editor(browser, server, team[0], project).set_up()

    editor.press("3")
    editor.drag((320, 235), (410, 330), waits=False)
    editor.press("m")
    editor.drag(*COFFEE_BOX)
    editor.select((287, 145))
    editor.press("5")
    editor.screenshot("detection")
    editor.submit()

    saved = project.tasks()[0]["annotations"][0]["result"]
    regions = [(each["from_name"], each["value"].get(each["type"])) for each in saved if each["type"] != "textarea"]
    assert regions == [("found", ["Spoon"]), ("suffice_mask", ["Coffee"])]


@pytest.mark.usefixtures("new_project")
def test_a_judge_votes_with_one_key(browser, server, team, client, run, photos):
    Path("photos").mkdir()
    shutil.copy(photos["coffee"], "photos/=cup.png")
    project = judging_project(run, client, "photos")
    page = label_all_tasks(browser, server, team[0], project)
    page.wait_for_function("document.querySelector('img[alt=image]')?.naturalWidth == 600")
    page.wait_for_timeout(700)
    page.keyboard.press("n")
    page.screenshot(path=SCREENSHOTS / "judging.png")
    with page.expect_response(lambda reply: "/annotations" in reply.url and reply.status == 201):
        page.get_by_test_id("bottombar-submit-button").click()
    run("judge", "read", project.address, "-o", "votes.csv")
    assert Path("votes.csv").read_text().splitlines()[1].split(",")[::2] == ["'=cup", "no"]
