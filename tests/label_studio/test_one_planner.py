"""`plan`, `run`, `status` and `prelabel` share one planner. These tests run on the Label Studio in memory."""

import json
from pathlib import Path

import pytest

from suffice_label_studio.annotations.links import Link
from suffice_label_studio.results import advice, versions
from tests.contract import FLOWER, SKY
from tests.label_studio.helpers import TWO_CLASSES, drawn, masks_in, once
from tests.support.detections import write_coco

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("site", ["memory"], indirect=True)]

PHOTOS = "rocket", "flower", "coins", "china", "coffee", "motorcycle_left"


def plan(run, project, *flags):
    return json.loads(run("plan", project.address, "--json", *flags).out)


def queue(project):
    """Return what the server will hand out, first served first: each task's place, tool and open answers."""
    served = []
    for place, task in enumerate(project.tasks()):
        if not task["is_labeled"]:
            shown, link = versions.planned(task), Link.of(task)
            tool = link.doubts[0].tool if link else advice.advised_tool(shown)
            served.append((shown["score"], place, tool, task["overlap"] - len(task["annotations"])))
    return [work[1:] for work in sorted(served)]


def begun_project(site, run, *flags):
    """Return a project of slow people, with a poor box, a good one, and an answer that is gone."""
    project = site.new_project(*PHOTOS, config=TWO_CLASSES)
    run("connect", project.address, *flags)
    rocket, flower, coins, *_ = project.tasks()
    site.team[0].submit(rocket["id"], drawn(rocket, "box", SKY), 21)
    site.team[0].submit(flower["id"], drawn(flower, "box", FLOWER), 21)
    gone = site.team[0].submit(coins["id"], drawn(coins, "box", SKY), 21)
    once(run, project, "--budget", "63s")
    site.team[0].delete("annotations", gone)
    return project


@pytest.mark.parametrize("budget", ["100s", "5m", "1h"])
@pytest.mark.parametrize("strategy", ["joint", "tools"])
def test_a_plan_and_a_round_decide_alike(site, run, strategy, budget):
    planned, scheduled = (begun_project(site, run) for _ in range(2))
    flags = "--budget", budget, "--strategy", strategy
    printed, applied = plan(run, planned, *flags), plan(run, planned, *flags, "--apply")
    status = once(run, scheduled, *flags)

    assert queue(planned) == queue(scheduled) != []
    assert printed == applied | {"writes": None}
    assert printed["spent_seconds"] == status["spent"] == 63
    assert printed["planned_seconds"] == status["committed"]
    assert printed["foreseen_seconds"] == pytest.approx(status["foreseen"], abs=0.01)
    assert printed["expected_iou"] == status["final_iou"]


@pytest.mark.parametrize("strategy", ["joint", "redundancy"])
def test_a_round_opens_one_at_a_time_the_opinions_that_a_plan_opens_at_once(site, run, strategy):
    planned, scheduled = (begun_project(site, run, "--annotators", "3") for _ in range(2))
    flags = "--budget", "1h", "--strategy", strategy, "--audit-share", "0"  # the audit goes by names, which differ
    applied, status = plan(run, planned, *flags, "--apply"), once(run, scheduled, *flags)

    assert [work[:2] for work in queue(planned)] == [work[:2] for work in queue(scheduled)]
    assert max(answers for *_, answers in queue(planned)) > max(answers for *_, answers in queue(scheduled)) == 1
    quoted = applied["planned_seconds"] + applied["foreseen_seconds"]
    assert quoted == pytest.approx(status["committed"] + status["foreseen"], abs=0.01)


def test_a_plan_asks_for_the_correction_that_a_round_would(site, run):
    project = begun_project(site, run)
    assert plan(run, project, "--budget", "1h", "--apply")["follow_ups"] == 1
    assert once(run, project, "--budget", "1h")["writes"] == 0


def test_the_status_after_a_plan_expects_what_the_plan_did(site, run):
    project = begun_project(site, run)
    applied = plan(run, project, "--budget", "5m", "--apply")
    status = json.loads(run("status", project.address, "--json").out)
    assert (status["committed"], status["final_iou"]) == (applied["planned_seconds"], applied["expected_iou"])


def test_pins_hold_in_later_rounds_until_they_are_forgotten(site, run):
    project = site.new_project("flower", "rocket", "coins", config=TWO_CLASSES)
    run("connect", project.address)
    run("plan", project.address, "--budget", "1h", "-o", "plan.csv")
    flower, rocket = (
        next(line.split(",")[0] for line in Path("plan.csv").read_text().splitlines() if photo in line)
        for photo in ("flower", "rocket")
    )
    Path("pins.csv").write_text(f"image,pin_tool,pin_annotators\n{flower},contour,\n{rocket},,0\n")
    plan(run, project, "--budget", "1h", "--tool", "box", "--overrides", "pins.csv", "--apply")

    once(run, project, "--budget", "2h")
    assert sorted(queue(project)) == [(0, "contour", 1), (2, "box", 1)]
    assert plan(run, project)["tools"] == {"box": 1, "contour": 1, "polygon": 0}

    plan(run, project, "--forget-pins")
    assert plan(run, project)["excluded"] == 1, "a plan that is only printed changes nothing"
    plan(run, project, "--forget-pins", "--apply")
    assert once(run, project)["tasks"]["queued"] == 3


@pytest.mark.parametrize("command", [("plan", "--apply"), ("run", "--once")])
def test_accepted_prelabels_stay_finished_and_keep_their_masks(site, run, photos, command):
    project = site.new_project()
    run("prelabel", write_coco(photos), "--push", project.address, "--accept")
    run("connect", project.address, "--annotators", "3")
    run(*command, project.address, "--budget", "1h")
    _, sure, empty = project.tasks()
    assert [place for place, *_ in queue(project)] == [0]
    assert [len(masks_in(task["annotations"][0]["result"])) for task in (sure, empty)] == [1, 0]


def test_prelabel_counts_what_the_project_has_spent(site, run, photos):
    project = site.new_project("flower")
    (flower,) = project.tasks()
    site.team[0].submit(flower["id"], [], 90)
    said = run("prelabel", write_coco(photos), "--push", project.address, "--budget", "90s").out
    assert "Already spent" in said
    assert queue(project) == []


def test_prelabel_leaves_room_for_the_work_that_is_open(site, run, photos):
    project = site.new_project("flower")
    run("connect", project.address)
    command = "prelabel", write_coco(photos), "--project", project.address, "-o", "tasks.json", "--budget"
    needed = json.loads(run(*command, "1h", "--json").out)["minimum_seconds"]
    opened = plan(run, project, "--budget", "1h", "--apply")["planned_seconds"]
    assert "Already open" in run(*command, "1h").out
    for lacking in 0, 1:
        budget = f"{opened + needed - lacking}s"
        assert json.loads(run(*command, budget, "--json").out)["withheld"] == lacking
