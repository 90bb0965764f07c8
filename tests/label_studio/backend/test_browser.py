"""An annotator at work in the real editor. Screenshots go to build/screenshots."""

import json
import shutil
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from suffice.imaging.shapes import Contour, fill, iou
from tests.label_studio.helpers import (
    SAM_CONFIG,
    advice_in,
    class_of,
    is_the_flower,
    judging_project,
    mask_of,
    masks_in,
    of_type,
)

SCREENSHOTS = Path(__file__).parents[3] / "build" / "screenshots"
CONFIG = """<View>
  <BrushLabels name="mask" toName="photo">
    <Label value="Handle" background="#2f9e44"/>
    <Label value="Coffee" background="#1c7ed6"/>
    <Label value="Spoon" background="#cc5de8"/>
  </BrushLabels>
  <Image name="photo" value="$picture" zoomControl="true" maxHeight="480px"/>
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
CLICKS = 1  # of the two tools for points
HANDLE = [(197, 278), (222, 231), (258, 241), (240, 275), (224, 306), (200, 299)]


def ellipse(x, y, across, down):
    rows, columns = np.indices((400, 600))
    return np.hypot((columns - x) / across, (rows - y) / down) < 1


def label_all_tasks(browser, server, person, project, task=None):
    """With a `task`, the person opens that one by its link instead."""
    context = browser.new_context(viewport={"width": 1400, "height": 820})
    context.set_default_timeout(90_000)
    context.route(lambda url: not url.startswith(server.url) or "heidi-tips" in url, lambda route: route.abort())
    context.add_cookies([{"name": c.name, "value": c.value, "url": server.url} for c in person.session.cookies])
    page = context.new_page()
    page.goto(f"{server.url}/projects/{project.id}/data{f'?task={task}' if task else ''}")
    if not task:
        page.get_by_role("button", name="Label All Tasks").click()
    return page


class Editor:
    def __init__(self, browser, server, person, project, size, task=None, is_smart=True):
        self.page, self.size = label_all_tasks(browser, server, person, project, task), size
        if is_smart:
            self.page.get_by_text("Auto-Annotation", exact=True).click()
        self.wait_for_image()

    def wait_for_image(self):
        self.page.locator(".konvajs-content").wait_for()
        self.page.evaluate("document.activeElement.blur()")  # the switch would swallow keys
        self.settle()

    def settle(self):
        self.page.wait_for_timeout(700)

    def point(self, x, y):
        canvas = self.page.locator("img[alt=image]").bounding_box()
        return canvas["x"] + x * canvas["width"] / self.size[0], canvas["y"] + y * canvas["height"] / self.size[1]

    def drag(self, start, end, smart=True):
        self.page.mouse.move(*self.point(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self.point(*end), steps=8)
        with self.page.expect_response("**/interactive-annotating*") if smart else nullcontext():
            self.page.mouse.up()
        self.settle()

    def click_ring(self, ring):
        for place in ring:
            with self.page.expect_response("**/interactive-annotating*"):
                self.page.mouse.click(*self.point(*place))
        self.settle()

    def click_on_mask(self, place, positive=True):
        keys = ["Control"] if positive else ["Control", "Alt"]
        for key in keys:
            self.page.keyboard.down(key)
        self.click_ring([place])
        for key in keys:
            self.page.keyboard.up(key)

    def click_polygon(self, corners):
        for place in [*corners, corners[0]]:
            self.page.mouse.move(*self.point(*place), steps=3)
            self.page.mouse.click(*self.point(*place))
            self.page.wait_for_timeout(400)  # quicker would be a double click

    def press(self, key):
        self.page.keyboard.press(key)
        self.settle()

    def pick_smart_tool(self, name, index=0):
        self.page.locator(".lsf-tool_smart").first.hover()
        self.settle()
        self.page.locator(f".lsf-tool_smart[aria-label='{name}']").nth(index).click()
        self.page.mouse.move(*self.point(300, 5))
        self.settle()

    def accept(self):
        self.page.get_by_test_id("bottombar-accept-suggestions-button").click()
        self.settle()

    def submit(self):
        with self.page.expect_response(lambda reply: "/annotations" in reply.url and reply.status == 201):
            self.page.get_by_test_id("bottombar-submit-button").click()

    def screenshot(self, name):
        self.page.screenshot(path=SCREENSHOTS / f"{name}.png")


def exported(run, project):
    """Each object's tool, and whether it still has the engine's confidence."""
    run("export", project.address, "-o", "coco.json")
    return [(a["tool"], bool(a["confidence"])) for a in json.loads(Path("coco.json").read_text())["annotations"]]


def test_three_objects_of_three_classes_by_box_ring_and_polygon(browser, server, team, new_project, run):
    project = new_project("coffee", config=CONFIG)
    run("connect", project.address, "--kind", "instances", "--objects", "3")
    run("plan", project.address, "--budget", "2m", "--apply")
    editor = Editor(browser, server, team[0], project, (600, 400))
    expect(editor.page.get_by_text("for each object.")).to_be_visible()

    editor.press("m")
    editor.drag(*COFFEE_BOX)
    editor.press("2")
    editor.screenshot("box")
    editor.accept()

    editor.pick_smart_tool("key-point-tool")
    editor.click_ring(SPOON_RING)
    editor.press("3")
    editor.screenshot("ring")
    editor.accept()

    editor.press("4")
    editor.click_polygon(HANDLE)
    editor.screenshot("editor")
    editor.submit()

    (annotation,) = project.tasks()[0]["annotations"]
    saved = annotation["result"]
    assert sorted(result["type"] for result in saved) == ["brushlabels", "brushlabels", "polygonlabels", "textarea"]
    assert "for each object" in advice_in(saved)
    coffee, spoon = of_type(saved, "brushlabels")
    assert (coffee["value"]["brushlabels"], coffee["meta"]["tool"]) == (["Coffee"], "box")
    assert (spoon["value"]["brushlabels"], spoon["meta"]["tool"]) == (["Spoon"], "contour")
    assert iou(mask_of(coffee), ellipse(287, 145, 82, 49)) > 0.85
    assert iou(mask_of(spoon), ellipse(366, 284, 40, 42)) > 0.8
    (handle,) = of_type(saved, "polygonlabels")
    drawn = fill(Contour([np.array(handle["value"]["points"]) * (6, 4)]), 400, 600)
    assert handle["value"]["polygonlabels"] == ["Handle"] and iou(drawn, fill(Contour([HANDLE]), 400, 600)) > 0.9
    assert sorted(exported(run, project)) == [("box", True), ("contour", True), ("polygon", False)]


@pytest.mark.parametrize("tag", ["BrushLabels", "PolygonLabels"])
def test_a_click_corrects_an_accepted_mask_which_keeps_its_class(browser, server, team, new_project, run, tag):
    project = new_project("coffee", config=CONFIG.replace("BrushLabels", tag))
    run("connect", project.address, "--engine", "sam2")
    editor = Editor(browser, server, team[0], project, (600, 400))

    editor.pick_smart_tool("rectangle-tool")
    editor.drag((170, 15), (412, 310))
    editor.press("2")
    with editor.page.expect_response(lambda reply: "/drafts" in reply.url and "Coffee" in reply.text()):
        editor.accept()
    editor.pick_smart_tool("key-point-tool", CLICKS)
    editor.click_on_mask((287, 145), positive=False)
    expect(editor.page.get_by_text("The corrected mask's class is Coffee")).to_be_visible()
    editor.accept()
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
    editor = Editor(browser, server, team[0], project, (600, 400))

    editor.pick_smart_tool("rectangle-tool")
    editor.drag((170, 15), (412, 310))
    editor.pick_smart_tool("key-point-tool", CLICKS)
    editor.click_on_mask((287, 145), positive=False)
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
    editor = Editor(browser, server, team[0], project, (640, 427))

    editor.pick_smart_tool("rectangle-tool")
    editor.press("6")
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
    editor = Editor(browser, server, team[0], project, (600, 400))

    editor.press("3")
    editor.drag((320, 235), (410, 330), smart=False)
    editor.pick_smart_tool("rectangle-tool")
    editor.drag(*COFFEE_BOX)
    editor.press("5")
    editor.accept()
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
