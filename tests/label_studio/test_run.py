"""Three scripted annotators and a scheduler in a process of its own, to the end of the budget."""

import json
import re
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests
from playwright.sync_api import expect

from suffice.scheduler.status import Status
from suffice.store.applied_plan import AppliedPlan
from suffice.workspace import Workspace
from suffice_label_studio.annotations.links import Link
from suffice_label_studio.demo import processes
from suffice_label_studio.results import advice
from tests.contract import COINS, FLOWER, PRICES, SKY
from tests.export.test_export import objects
from tests.label_studio.editor import SCREENSHOTS
from tests.label_studio.helpers import drawn, masks_in, of_type, photo
from tests.support.web import LOGIN, stand_in

A_LOOK = 3  # seconds, for a follow-up in which nothing is drawn
CLASSES = "Denarius", "As", "Obol", "Drachm", "<b>Stater</b>"
LABELS = "".join(f'<Label value="{name.replace("<", "&lt;")}"/>' for name in CLASSES)
CONFIG = f"""<View>
  <BrushLabels name="mask" toName="photo">{LABELS}</BrushLabels>
  <Image name="photo" value="$picture" maxHeight="480px"/>
</View>"""


class Shift:
    """People take tasks from the real queue, and follow its advice. Each answer takes what its tools are priced at."""

    def __init__(self, project, team, work, overhead=0):
        self.project, self.team, self.work, self.overhead = project, team, work, overhead
        self.served, self.spent = [], 0
        self.title = project.address + " <i>& co</i>"
        project.update(title=self.title)

    def turn(self, person):
        if not (task := person.next_task(self.project)):
            return False
        shown = task["predictions"][0]["result"]
        if link := Link.of(task):
            redrawn = [doubt for doubt in link.doubts if doubt.tool in PRICES]  # the others are found to be right
            tools = [doubt.tool for doubt in redrawn]
            results = [each for each in shown if each["id"] not in {doubt.region for doubt in redrawn}]
            for doubt in redrawn:
                results += drawn(task, doubt.tool, SKY, doubt.label)
        else:
            assert not masks_in(shown) and not task["annotations"]
            earlier = sum(each["id"] == task["id"] for each in self.served)
            tools, results = self.work(task, advice.shown_by({"result": shown})["meta"]["tool"], earlier)
        seconds = self.overhead + (sum(map(PRICES.get, tools)) or A_LOOK)
        person.submit(task["id"], results, seconds)
        self.served.append(task)
        self.spent += seconds
        return True

    def status(self):
        """Once the scheduler has seen every answer."""
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            for each in Status.by_project(Workspace().store).values():
                if (each.title, each.spent) == (self.title, self.spent):
                    assert each.spent + each.committed <= each.budget.seconds + 1e-3
                    return each
            time.sleep(0.1)
        raise AssertionError("The scheduler did not catch up.")

    def order(self):
        self.status()
        workspace = Workspace()
        return [
            int(work.task)
            for work in AppliedPlan.load(workspace.store, workspace.project(self.project.address).key).queue
        ]

    def finish(self):
        while (status := self.status()).committed:
            assert sum(self.turn(person) for person in self.team)
        assert not any(person.next_task(self.project) for person in self.team)
        return status


@pytest.fixture
def scheduler(backend_variables, tmp_path):
    @contextmanager
    def running(*arguments):
        """It is killed at the end, with no chance to tidy up."""
        command, variables = [sys.executable, "-m", "suffice", *arguments], {"SUFFICE_POLL_SECONDS": "0.5"}
        with (tmp_path / "log").open("ab") as log:
            process = subprocess.Popen(command, env=backend_variables | variables, stderr=log)
        try:
            yield process
        finally:
            process.kill()
            process.wait()
            print((tmp_path / "log").read_text())

    return running


def families(project):
    tasks = project.tasks()
    return [task for task in tasks if not Link.of(task)], [task for task in tasks if Link.of(task)]


def test_a_foreground_project(new_project, team, run, scheduler):
    def work(task, tool, earlier):
        """On the coins each picks another. By the rocket, a box catches only sky."""
        tool = "box" if photo(task) == "rocket" else tool
        place = {"coins": COINS[earlier], "flower": FLOWER, "rocket": SKY}[photo(task)]
        return [tool], drawn(task, tool, place)

    project = new_project("rocket", "coins", "flower", "flower", config=CONFIG)
    run("connect", project.address, "--annotators", "3")
    shift = Shift(project, team, work)
    with scheduler("run", project.address, "--budget", "5m", "--audit-share", "0", "--balance", "1"):
        planned = shift.order()
        assert "already at work" in run("run", project.address, "--budget", "9h", "--once", check=False).refusal
        assert "already at work" in run("plan", project.address, "--budget", "9h", "--apply", check=False).refusal
        assert all(shift.turn(person) for person in team[:2])
    assert shift.turn(team[2])
    with scheduler("run", project.address) as process:
        status = shift.finish()
        process.terminate()
        assert process.wait(30) == 0

    assert [task["id"] for task in shift.served[:3]] == planned[:3]
    assert photo(shift.served[0]) == "flower"  # the most IoU a second, though it was imported last
    tasks, follow_ups = families(project)
    assert {photo(task): len(task["annotations"]) for task in tasks} == {
        "rocket": 2,  # the first answer was unexpected, and the second bore it out
        "coins": 3,
        "flower": 1,
    }
    for result in (each["result"] for task in tasks + follow_ups for each in task["annotations"]):
        assert len(of_type(result, "brushlabels")) == 1
    assert "rocket" in map(photo, follow_ups) and all(len(task["annotations"]) == 1 for task in follow_ups)
    recorded = sum(each["lead_time"] for task in tasks + follow_ups for each in task["annotations"])
    assert recorded == status.spent <= status.budget.seconds == 300
    assert status.state == "done" or status.left < PRICES["polygon"]

    run("export", project.address, "--all-interpretations", "-o", "coco.json")
    coco = json.loads(Path("coco.json").read_text())
    names = {each["id"]: Path(each["file_name"]).stem.partition("-")[0] for each in coco["images"]}
    assert Counter(names[each["image_id"]] for each in coco["annotations"]) == {
        "rocket": 1,
        "coins": 3,
        "flower": 2,
    }
    (rocket,) = [each for each in coco["annotations"] if names[each["image_id"]] == "rocket"]
    assert rocket["tool"] != "box" and rocket["support"] == 2 and len(names) == 4

    Path("export.json").write_bytes(project.client.send("GET", f"{project.client.url}{project.path}/export").content)
    run("export", "export.json", "--all-interpretations", "-o", "file.json")
    segments = [
        [a["segmentation"] for a in json.loads(Path(n).read_text())["annotations"]] for n in ("coco.json", "file.json")
    ]
    assert sorted(map(str, segments[0])) == sorted(map(str, segments[1]))


def test_an_instances_project_of_five_classes_and_its_page(new_project, team, run, scheduler, backend, browser):
    checked = []

    def work(task, _, earlier):
        """Everyone takes boxes. The first to give a second opinion misses a coin, and mistakes another."""
        places, labels = list(COINS), list(CLASSES)
        checked.extend([task["id"]] * (earlier == 1))
        if earlier == 1 and len(checked) == 1:
            places, labels = places[:4], [CLASSES[1], *labels[1:4]]
        if photo(task) == "rocket":
            places, labels = [SKY], labels[4:]
        boxes = [box for place in places for box in drawn(task, "box", place)]
        masks = masks_in(project.prompt(task["id"], boxes)["result"])
        for mask, label in zip(masks, labels, strict=True):
            mask["value"]["brushlabels"] = [label]
            mask["meta"]["fingerprint"] *= photo(task) == "rocket"  # the coins are touched up by hand
        return ["box"] * len(masks), masks

    project = new_project(*["coins"] * 4, config=CONFIG)
    run("connect", project.address, "--kind", "instances", "--objects", "5", "--annotators", "3", "--budget", "5m")
    shift, port = Shift(project, team, work, overhead=5), str(processes.free_port())
    run("run", project.address, "--once", "--audit-share", "0.3")
    planned = shift.order()
    with scheduler("serve", "--port", port, "--run", project.address):
        assert all(shift.turn(person) for person in team)
        shift.status()
    with scheduler("serve", "--port", port, "--run", project.address):
        assert shift.finish().state == "done"
        opinions = {task["id"]: len(task["annotations"]) for task in families(project)[0]}
        assert [opinions[task] for task in checked] == [2, 2] and sum(opinions.values()) == 6
        reviews = {link.task: link.review for link in map(Link.of, families(project)[1])}
        assert len(reviews[checked[0]].suspicions) == 1  # a third person is to decide the class
        assert [task["id"] for task in shift.served[:3]] == planned[:3]

        (late,) = project.add(new_project("rocket", config=CONFIG).tasks()[0]["data"])
        wait_for(lambda: shift.status().tasks["withheld"] == 1)
        assert shift.finish().verdict == "The budget is spent. 1 task stays withheld until it is raised."
        run("connect", project.address, "--budget", "7m")
        wait_for(lambda: shift.status().committed)
        status = shift.finish()

    assert "The budget is spent" in Path("log").read_text()
    assert any(link.task == late and link.doubts for link in map(Link.of, families(project)[1]))
    assert status.spent == shift.spent <= 420
    assert status.tools[0].seconds == pytest.approx(7, abs=0.3) and status.overhead == pytest.approx(5, abs=1)
    run("export", project.address, "-o", "coco.json")
    found = objects()
    assert Counter(each["name"] for each in found) == dict.fromkeys(CLASSES, 4) | {CLASSES[4]: 5}
    assert sum(each["support"] == 2 for each in found) == 9  # and the coin that one missed is kept too
    assert [each["tool"] != "box" for each in found if "rocket" in each["file"]] == [True]

    page = browser.new_page(
        viewport={"width": 1100, "height": 900},
        http_credentials=dict(zip(("username", "password"), LOGIN, strict=True)),
    )
    page.goto(f"{backend}/status")
    article = page.locator("article", has=page.get_by_role("heading", name=shift.title))
    article.screenshot(path=SCREENSHOTS / "status.png")
    expect(article.locator("dt:text-is('Spent') + dd")).to_have_text(status.budget.describe(shift.spent))
    expect(article.get_by_role("row", name=re.compile(r"annotator\d@example.com"))).to_have_count(6)  # pace and record
    expect(article.get_by_role("row", name="rocket")).to_contain_text("<b>Stater</b> from a box had confidence")
    coins = article.locator(".disagreement", has_text="coins")
    expect(article.get_by_label("Scheduler")).to_contain_text("Not running")
    expect(coins).to_contain_text("<b>Stater</b> missed by 1; Denarius or As")
    assert [side.locator("polygon").count() for side in coins.locator("svg").all()] == [5, 4]
    assert coins.locator("a").get_attribute("href").endswith(f"/{project.id}/data?task={checked[0]}")
    page.set_viewport_size({"width": 380, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_serve_outlasts_a_server_that_is_down_and_a_project_that_is_gone(
    new_project, server, run, scheduler, backend_variables, monkeypatch
):
    def relay(path):
        if not is_up.is_set():
            return 503, {}, b"{}"
        reply = project.client.send("GET", server.url + path)
        return reply.status_code, {}, reply.content

    project, is_up, port = new_project("flower"), threading.Event(), processes.free_port()
    run("connect", project.address, "--budget", "1m")
    run("run", project.address, "--once")  # so that the next round only reads
    with stand_in(relay) as (url, _):
        monkeypatch.setitem(backend_variables, "LABEL_STUDIO_URL", url)
        with scheduler("serve", "--port", str(port), "--run", "label-studio:99999", "--run", project.address):
            wait_for(lambda: Path("log").read_text().count("is not scheduled yet") == 2)
            assert requests.get(f"http://127.0.0.1:{port}/health", timeout=60).ok
            is_up.set()
            wait_for(lambda: all(each in Path("log").read_text() for each in ("Work goes on", "has no project 99999")))
