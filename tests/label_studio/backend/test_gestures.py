"""An object is one gesture in the real editor, and no slip changes another object."""

import io
import json
import re
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from playwright.sync_api import expect

from tests.label_studio import gestures
from tests.label_studio.editor import LAPTOP, PROMPTS, Editor
from tests.label_studio.gestures import COINS, CONFIG, box_around, require_saved
from tests.label_studio.helpers import mask_of, of_type, with_classes

BOXES = [box_around(centre, radius) for centre, radius, _ in COINS]
CENTRES = [centre for centre, *_ in COINS]


@pytest.fixture
def project(new_project, run):
    project = new_project("coins", "coins", config=CONFIG)
    run("connect", project.address, "--kind", "instances")
    return project


@pytest.fixture
def editor(browser, server, team, project):
    return Editor(browser, server, team[0], project).set_up()


def take_the_backend_down(editor):
    """This is what the server answers when it cannot reach the backend."""
    editor.page.route(PROMPTS, lambda route: route.fulfill(json={"errors": ["Connection refused"]}))


def test_each_kind_of_work_takes_its_few_actions(browser, server, team, new_project, run, photos):
    project = new_project(config=CONFIG)
    counts = gestures.count(
        project,
        photos["coins"],
        lambda: run("connect", project.address, "--kind", "instances", "--yes"),
        lambda: Editor(browser, server, team[0], project),
    )
    assert list(counts.values()) == [3, 1, 2, 2, 1, 1, 2, 1, 9, 8]


def test_an_undo_a_deletion_and_a_change_of_mind_leave_the_other_objects_alone(editor, project):
    editor.press("2")
    for box in BOXES[:3]:
        editor.drag(*box)
    editor.press("Control+z", "3")
    editor.drag(*BOXES[3])
    editor.select(CENTRES[1])
    assert editor.status().startswith("Selected")
    editor.press("Backspace", "k")
    editor.add(CENTRES[1])  # where a mask was a moment ago
    assert editor.regions() == ["brush Drachm", "brush Stater", "brush Stater"]
    editor.select(CENTRES[1])
    editor.press("2", "2", "Escape")
    editor.submit()
    require_saved(project, 0, [COINS[0], COINS[3], COINS[1]])
    assert project.tasks()[0]["annotations"][0]["result"][-1]["meta"]["tool"] == "clicks"


def test_a_rejected_mask_does_not_come_back(browser, server, team, project):
    editor = Editor(browser, server, team[0], project).set_up(auto_accept=False)
    editor.drag(BOXES[0][0], BOXES[1][1])
    editor.reject()
    editor.press("k")
    editor.add(CENTRES[1])
    editor.press("2")
    editor.accept()
    editor.submit()
    require_saved(project, 0, [COINS[1]])


def test_boxes_that_are_drawn_before_the_last_mask_has_come_keep_their_classes(editor, project):
    held = []
    editor.page.route(PROMPTS, lambda route: held.append((route, route.fetch())))
    editor.press("2")
    editor.drag(*BOXES[0], waits=False)
    editor.drag(*BOXES[1], waits=False)
    editor.page.wait_for_timeout(2000)
    assert editor.status() == "Making the mask..."
    for route, reply in held:
        route.fulfill(response=reply)
    editor.settle()
    assert editor.regions() == ["brush Drachm"] * 2
    editor.submit()
    require_saved(project, 0, COINS[:2])


def test_while_the_backend_is_down_the_line_says_so_and_boxes_get_their_masks_later(editor, project, run):
    editor.press("2")
    editor.drag(*BOXES[0])
    assert editor.status().startswith("Press a class's key")
    take_the_backend_down(editor)
    editor.drag(*BOXES[1])
    editor.press("3")
    editor.drag(*BOXES[2])
    assert editor.status().startswith("No mask came")
    editor.screenshot("backend-down")

    editor.wait_for_draft()
    editor.page.unroute(PROMPTS)
    editor.drag(*BOXES[3])  # a reply would give the waiting Drachm this class
    assert editor.regions() == ["brush Drachm", "rectangle Drachm", "rectangle Stater", "rectangle Stater"]
    editor.submit()
    require_saved(project, 0, COINS[:4])
    editor.page.wait_for_timeout(2000)
    assert editor.status().startswith("Press a class's key")
    run("export", project.address, "-o", "coco.json")
    is_unseen = ["drawn_box" in each for each in json.loads(Path("coco.json").read_text())["annotations"]]
    assert sorted(is_unseen) == [False, True, True, True]


def test_what_a_reload_leaves_of_prompts_changes_no_later_object(editor, project):
    editor.press("2")
    editor.drag(*BOXES[0])
    take_the_backend_down(editor)
    editor.drag(*BOXES[1])
    editor.press("k")
    editor.remove(CENTRES[0])
    editor.wait_for_draft()
    editor.page.unroute(PROMPTS)
    editor.reload()
    assert editor.regions() == ["brush Drachm", "rectangle Drachm", "keypoint"]

    editor.add(CENTRES[2])
    assert editor.regions() == ["brush Drachm", "brush Drachm", "keypoint", "brush Drachm"]
    editor.select(CENTRES[1])
    editor.press("1", "r", "Escape", "2")
    editor.drag(*BOXES[3])
    editor.click_on(editor.page.locator(".lsf-outliner-item", has_not_text=re.compile("Drachm|Obol")))
    editor.press("Backspace")
    editor.submit()
    labels = "Drachm", "Obol", "Drachm", "Drachm"
    require_saved(project, 0, [(*coin[:2], label) for coin, label in zip(COINS, labels, strict=False)])
    assert mask_of(of_type(project.tasks()[0]["annotations"][0]["result"], "brushlabels")[0])[54, 44]


@pytest.mark.parametrize(("classes", "theme"), [(3, "Light"), (80, "Dark")])
def test_all_fits_on_a_laptop_and_no_class_takes_a_tools_key(browser, server, team, new_project, run, classes, theme):
    config = with_classes(classes).replace(' maxHeight="480px"', "")
    project = new_project("astronaut", config=config, expert_instruction="Mark what you <b>see</b>.")
    run("connect", project.address)
    editor = Editor(browser, server, team[0], project).set_up()
    if theme == "Dark":
        editor.click_on(editor.page.get_by_role("button", name="Light"))
    image = editor.page.locator(".konvajs-content").bounding_box()
    bottom = editor.page.locator(".lsf-bottombar").bounding_box()["y"]
    assert image["height"] > 0.55 * LAPTOP["height"]
    for row in editor.page.locator(".lsf-labels:visible").all():
        assert row.bounding_box()["y"] + row.bounding_box()["height"] <= bottom
    assert editor.page.locator(".lsf-main-content").evaluate("page => page.scrollHeight <= page.clientHeight")

    tools = []
    for key in "kvbmr":
        editor.press(key)
        tools.append(editor.tool())
        expect(editor.page.locator(".lsf-label_selected")).to_have_count(0)
    assert tools == ["KeyPointTool-dynamic", "MoveTool", "BrushTool", *["RectangleTool-dynamic"] * 2]
    editor.press("2")
    if classes > 8:
        editor.press("/", *"77", "Enter")
    editor.drag((150, 15), (305, 190))
    editor.screenshot(f"{classes}-classes")
    assert editor.regions() == [f"brush Class {77 if classes > 8 else 1}"]
    assert editor.page.locator(".konvajs-content").bounding_box() == image
    line = editor.page.locator(".suffice_status").screenshot()
    assert np.ptp(np.asarray(PIL.Image.open(io.BytesIO(line)).convert("L"))) > 100

    editor.click_on(editor.page.get_by_role("button", name="Instructions").first)
    expect(editor.page.get_by_text("Drawing with Suffice")).to_be_visible()
    editor.screenshot(f"guide-{theme}")
    project.update(expert_instruction=f"{project.read()['expert_instruction']}<p>And no more.</p>")
    run("disconnect", project.address)
    assert project.read()["expert_instruction"] == "Mark what you <b>see</b>.<p>And no more.</p>"
    assert project.read()["label_config"] == config
