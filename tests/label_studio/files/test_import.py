"""Pre-labeled tasks and pilots on a real server."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

from suffice_label_studio.demo.project import create_project
from tests.label_studio.editor import SCREENSHOTS, label_all_tasks
from tests.label_studio.helpers import (
    FLOWER_BOX,
    Project,
    advice_in,
    data_url,
    is_the_flower,
    masks_in,
    region,
)
from tests.label_studio.queue.test_queue import plan, work_through
from tests.support.detections import results_of, tasks_in, write_coco

SLOW_PUSH = """
import time
from suffice import cli
from suffice_label_studio.api import bulk
from suffice_label_studio.files import tasks
bulk.BATCH_TASKS, make = 2, tasks.TaskMaker.task
tasks.TaskMaker.task = lambda *arguments: time.sleep(0.3) or make(*arguments)
cli.main()
"""


def upload(project, path="tasks.json"):
    """As the Import button does."""
    client = project.client
    reply = client.send("POST", f"{client.url}{project.path}/import", files={path: Path(path).read_bytes()})
    assert reply.status_code == 201, reply.text
    return reply.json()


def write_tasks(photos, count):
    images = [data_url(photos[name]) for name in ("flower", "rocket", "china")]
    Path("in.json").write_text(json.dumps([{"picture": images[n % 3], "n": n // 6} for n in range(count)]))
    return "in.json"


def sorted_by(project, column):
    query = json.dumps({"ordering": [f"tasks:data.{column}"]})
    reply = project.client.call("GET", "/api/tasks", project=project.id, query=query)
    return [task["data"][column] for task in reply["tasks"]]


def test_a_detection_set_imports_as_it_is_and_people_get_only_the_doubtful(run, photos, server, client, team, browser):
    run("prelabel", write_coco(photos), "-o", "tasks.json", "--accept")
    project = Project(client, create_project(client, "Boxes", [], Path("tasks.config.xml").read_text()))
    reply = upload(project)
    assert [reply[f"{name}_count"] for name in ("task", "prediction", "annotation")] == [3, 3, 2]
    (accepted,) = project.tasks()[1]["annotations"][0]["result"]
    assert is_the_flower(accepted) and "Model-labelled" in accepted["meta"]["text"][-1]

    page = label_all_tasks(browser, server, team[0], project)
    page.get_by_text("Doubtful masks: 1 of 2").wait_for()
    page.get_by_text(f"{tasks_in()[0]['data']['confidence']:.2f}", exact=True).wait_for()
    page.wait_for_function("[...document.images].some(image => image.naturalWidth == 640)")
    page.screenshot(path=SCREENSHOTS / "prelabeled.png")
    page.context.close()
    assert [task["data"]["file"] for _, task in work_through(project, team[:1])] == ["mixed.jpg"]


def test_a_file_for_a_project_sorts_by_its_columns_and_is_served_by_rank(run, photos, new_project, team):
    project = new_project()
    run("prelabel", write_tasks(photos, 12), "-o", "tasks.json", "--project", project.address)
    assert project.tasks() == [] and upload(project)["prediction_count"] == 12

    assert sorted_by(project, "rank") == list(range(1, 13))
    for column in "ambiguity", "tool":
        planned = [task["data"][column] for task in tasks_in()]
        assert sorted_by(project, column) == sorted(planned) and len(set(planned)) > 1
    assert [person.next_task(project)["data"]["rank"] for person in team] == [1, 2, 3]


def test_a_killed_push_carries_on_and_duplicates_nothing(run, photos, new_project):
    project = new_project()
    arguments = ["prelabel", write_tasks(photos, 12), "--budget", "100s", "--annotators", "2"]
    run(*arguments, "-o", "tasks.json", "--project", project.address)
    with subprocess.Popen([sys.executable, "-c", SLOW_PUSH, *arguments, "--push", project.address]) as process:
        while project.read()["task_number"] < 4 and process.poll() is None:
            time.sleep(0.05)
        process.kill()
    assert 4 <= len(project.tasks()) < 12

    assert "were there already" in run(*arguments, "--push", project.address).out
    assert "Added 0 tasks" in run(*arguments, "--push", project.address).out
    assert [task["data"] for task in project.tasks()] == [task["data"] for task in tasks_in()]


def test_a_push_holds_its_plan_and_later_plans_leave_sure_masks_alone(run, photos, new_project, team):
    project = new_project()
    run("prelabel", write_coco(photos), "--push", project.address)
    assert [(task["overlap"], task["is_labeled"]) for task in project.tasks()] == [(1, False), (0, True), (0, True)]

    run("connect", project.address, "--annotators", "3")
    figures, rows = plan(run, project, "1h", "--apply")
    assert (figures["queued"], figures["settled"], figures["planned_seconds"]) == (1, 2, 54)
    assert next(iter(rows.values()))["image"].startswith("mixed.jpg (task ")
    ((_, task),) = work_through(project, team)
    assert len(masks_in(results_of(task))) == 2 and "using a polygon" in advice_in(results_of(task))

    run("disconnect", project.address)
    assert [(task["overlap"], len(masks_in(results_of(task)))) for task in project.tasks()] == [(1, 2), (0, 1), (0, 0)]


def test_a_pilot_goes_first_and_then_prices_the_rest(run, photos, new_project, team):
    project = new_project()
    project.add(*[{"picture": data_url(photos["flower"])}] * 12)
    run("connect", project.address, "--kind", "instances")
    before, rows = plan(run, project, "144s", "--pilot", "4", "--apply")
    pilot = list(rows)[:4]
    assert pilot != sorted(rows)[:4] and before["seconds_range"] is None and before["queued"] == 12

    box = region("rectangle", "suffice_box", FLOWER_BOX)
    (mask,) = masks_in(project.prompt(pilot[0], [box])["result"])
    mask["meta"]["confidence"] = 0.5
    for task, seconds in zip(pilot, (30, 40, 36, 38), strict=True):
        assert team[0].next_task(project)["id"] == task
        team[0].submit(task, [mask | {"id": name} for name in "abc"], seconds)

    after = json.loads(run("plan", project.address, "--budget", "1h", "--tool", "box", "--json").out)
    low, high = after["seconds_range"]
    assert after["planned_seconds"] == pytest.approx(8 * 36, rel=0.02) and low < 12 * 36 < high
    assert after["expected_iou"] < 0.6 and "3 objects an image" in after["assumptions"][1]
