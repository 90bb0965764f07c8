"""The tutorial's own commands, in their order, on a real Label Studio."""

import json
import re
import shlex
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from suffice.imaging.patches import Patch
from suffice.imaging.shapes import iou
from suffice_label_studio.demo import fruit, processes
from suffice_label_studio.results import versions
from tests.label_studio.editor import Editor
from tests.label_studio.helpers import class_of, mask_of, of_type, region
from tests.label_studio.test_steering import overview_of
from tests.support.pages import SCREENSHOTS
from tests.support.web import LOGIN, wait_until

TUTORIAL = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text()
DRAWN, CHECKED = 10, 5


def commands(text):
    return [line for block in re.findall(r"```sh\n(.*?)```", text, re.DOTALL) for line in block.splitlines()]


def fruits_of(task):
    return fruit.picture(int(re.search(r"fruit-(\d+)", task["data"]["file"])[1]))[1]


def proposed(task):
    return of_type(versions.planned(task)["result"], "brushlabels")


def boxed(project, task):
    """The masks that come of a box around each fruit, with its class's key pressed."""
    for number, (name, mask) in enumerate(fruits_of(task)):
        box = Patch.of(mask).box.scaled(100 / fruit.WIDTH, 100 / fruit.HEIGHT)
        corner = {"x": box.x0, "y": box.y0, "width": box.x1 - box.x0, "height": box.y1 - box.y0}
        prompt = region("rectangle", "suffice_box", corner, "image", id=f"box{number}")
        (made,) = of_type(project.prompt(task["id"], [prompt])["result"], "brushlabels")
        yield made | {"value": made["value"] | {"brushlabels": [name]}}


def annotate(project, person):
    wait_until(lambda: overview_of(project))
    for _ in range(DRAWN):
        task = person.next_task(project)
        person.submit(task["id"], list(boxed(project, task)), 5 + 7 * len(fruits_of(task)))
    wait_until(lambda: sum(not task["is_labeled"] and bool(proposed(task)) for task in project.tasks()) >= CHECKED)
    right = total = 0
    for _ in range(CHECKED):
        task = person.next_task(project)
        shown, total = of_type(task["predictions"][0]["result"], "brushlabels"), total + len(fruits_of(task))
        for name, mask in fruits_of(task):
            right += any(class_of(each) == name and iou(mask_of(each), mask) > 0.8 for each in shown)
        person.submit(task["id"], shown, 5 + 2 * len(shown))
    assert right >= 0.7 * total


@pytest.mark.usefixtures("short_training")
def test_the_tutorial_leads_from_a_folder_to_trained_models(real_site, backend, backend_variables, browser, run):
    (config,) = re.findall(r"```xml\n(.*?)\n```", TUTORIAL, re.DOTALL)
    project, person = real_site.new_project(config=config, title="Fruit"), real_site.team[0]
    before, _, after = TUTORIAL.replace("label-studio:1", project.address).partition("## 4. Annotate")
    variables = backend_variables | {"SUFFICE_POLL_SECONDS": "1", "SUFFICE_PROPOSE": ""}

    def follow(line):
        program, *arguments = shlex.split(line, comments=True)
        if line.startswith("export SUFFICE_"):
            patch.setenv(*arguments[0].split("="))
        elif program != "suffice" or arguments[0] == "serve":
            return  # the fixtures have started both servers in that way
        elif arguments[-1] == "&":
            command = [sys.executable, "-m", "suffice", *arguments[:-1]]
            background.enter_context(processes.child_process(command, Path("log"), env=variables))
        else:
            run(*arguments)

    with ExitStack() as background, pytest.MonkeyPatch.context() as patch:
        patch.delenv("SUFFICE_PROPOSE")
        for line in commands(before):
            follow(line)
        annotate(project, person)
        editor = Editor(browser, real_site.server, person, project)
        editor.set_up()
        editor.screenshot("tutorial-editor")
        wait_until(lambda: overview_of(project).status.tasks["finished"] >= DRAWN + CHECKED - 2)
        login = dict(zip(("username", "password"), LOGIN, strict=True))
        page = browser.new_page(viewport={"width": 1050, "height": 900}, http_credentials=login)
        page.goto(f"{backend}/status/{overview_of(project).page}")
        page.screenshot(path=SCREENSHOTS / "tutorial-page.png")
        background.close()  # which leaves the cores to the training
        for line in commands(after):
            follow(line)

    assert config == fruit.CONFIG and len(list(Path("fruit-set/labels").rglob("*.txt"))) == DRAWN + CHECKED
    tasks = json.loads(Path("proposed.json").read_text())
    found = sum(len(of_type(task["predictions"][0]["result"], "brushlabels")) for task in tasks)
    assert found == pytest.approx(sum(len(fruits_of(task)) for task in tasks), rel=0.2)
