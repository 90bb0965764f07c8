"""`connect`, `plan --apply` and `disconnect` on a CVAT project."""

import csv
import json
import socket
from collections import Counter
from pathlib import Path

import pytest

from tests.cvat.helpers import FLOWER_BOX, LABELS

pytestmark = pytest.mark.slow
PHOTOS = "rocket", "coins", "flower", "coffee", "flower2"


def planned(path="plan.csv"):
    with Path(path).open() as file:
        return {Path(row["image"]).stem: row for row in csv.DictReader(file) if row["annotators"] != "0"}


def writes(cvat):
    return [call for call in cvat.state.calls if call[0] != "GET" and "events" not in call[1]]


def test_a_plan_becomes_waves_by_redundancy(cvat, connected, run, monkeypatch):
    monkeypatch.setenv("SUFFICE_JOB_IMAGES", "2")
    project = connected(*PHOTOS, team=3)
    Path("pins.csv").write_text(
        "image,pin_annotators\ncoins.png,3\nrocket.jpg,2\nflower.jpg,1\nflower2.jpg,1\ncoffee.png,1"
    )
    command, before = (
        ("plan", project.address, "--budget", "4m", "--overrides", "pins.csv", "-o", "plan.csv"),
        writes(cvat),
    )
    shown = [line for line in run(*command).out.splitlines() if line.startswith("To create")]
    assert writes(cvat) == before and sorted(line.partition(": ")[2].partition(": ")[2] for line in shown) == [
        "1 annotator an image', with 3 images in 2 jobs.",
        "2 annotators an image', with 1 image in 1 job of 2 replicas.",
        "3 annotators an image', with 1 image in 1 job of 3 replicas.",
    ]

    out, plan = run(*command, "--apply").out, planned()
    assert all(out.index(line) < out.index("Applied") for line in shown)
    assert [wave.name for wave in project.waves()] == [line.split("'")[1] for line in shown]
    frames = project.asked()
    assert Counter(frame.name for frame in frames) == {name: int(row["annotators"]) for name, row in plan.items()}
    assert len({(frame.name, frame.job.person) for frame in frames}) == 8
    assert all(frame.advice["tool"] == plan[frame.name]["tool"] and not frame.shapes for frame in frames)
    singles = [name for name, row in plan.items() if row["annotators"] == "1"]
    assert [frame.name for frame in frames if frame.name in singles] == singles
    assert [job.person for job in project.jobs() if job.task.initial_replicas and job.remote.type == "annotation"] == [
        None
    ] * 2
    assert not project.jobs(project.source)[0].remote.get_annotations().tags

    before = writes(cvat)
    assert "already in place" in run(*command, "--apply").out and writes(cvat) == before


def test_a_smaller_budget_withdraws_jobs_and_a_larger_one_brings_them_back(connected, run, monkeypatch):
    monkeypatch.setenv("SUFFICE_JOB_IMAGES", "2")
    project = connected(*PHOTOS)
    for budget, images, jobs in [("35s", 5, 3), ("21s", 3, 2), ("14s", 2, 1), ("35s", 5, 3)]:
        run("plan", project.address, "--budget", budget, "--apply", "-o", "plan.csv")
        assert sorted(frame.name for frame in project.asked()) == sorted(planned()) and len(planned()) == images
        assert (len(project.waiting()), len(project.waves())) == (jobs, 1)

    first = project.waiting()[0]  # which may be open in an editor, and so keeps its person and its "skip"
    run("plan", project.address, "--budget", "1s", "--apply")
    assert [job.id for job in project.waiting()] == [first.id] and not project.asked()
    run("plan", project.address, "--budget", "35s", "--apply")
    assert len(project.asked()) == 5 and {frame.advice["tool"] for frame in first.frames()} == {"skip"}


def test_a_job_that_is_begun_keeps_its_person_and_its_advice(connected, run, monkeypatch):
    monkeypatch.setenv("SUFFICE_JOB_IMAGES", "2")
    project = connected(*PHOTOS[:4])
    run("plan", project.address, "--budget", "28s", "--apply")
    begun = project.waiting()[1]
    begun.frames()[0].use("box", FLOWER_BOX)
    tags = begun.remote.get_annotations().tags
    assert "may be holding 2 tasks" in run("plan", project.address, "--budget", "14s", "--apply").out
    assert [job.id for job in project.waiting()] == [begun.id]
    assert "may add up to 14s" in run("plan", project.address, "--budget", "1s", "--apply").out
    assert [job.id for job in project.waiting()] == [begun.id]
    assert begun.remote.get_annotations().tags == tags


@pytest.mark.parametrize("done", range(1, 13))
def test_an_interrupted_plan_is_completed_and_nothing_is_made_twice(cvat, connected, run, pauses, done):
    project = connected("flower", "rocket", team=2)
    Path("pins.csv").write_text("image,pin_annotators\nflower.jpg,2\nrocket.jpg,2")
    command, start = (
        ("plan", project.address, "--budget", "28s", "--overrides", "pins.csv", "--apply"),
        len(writes(cvat)),
    )

    def is_cut():
        written = len(writes(cvat)) - start
        return written == 4 if done == 12 else written > done  # the last case refuses the fourth write alone

    cvat.state.interfere = lambda method, path: 503 if is_cut() else None
    assert "503" in run(*command, check=False).refusal
    cvat.state.interfere = lambda method, path: None
    assert all(frame.tags for job in project.waiting() for frame in job.frames())

    run(*command)
    assert len(project.waves()) == 1
    assert sorted((frame.name, frame.job.person) for frame in project.asked()) == [
        (name, person) for name in ("flower", "rocket") for person in ("worker1", "worker2")
    ]


def test_a_failed_upload_says_why_and_leaves_no_task(cvat, connected, run):
    project, cvat.state.fails_uploads = connected("flower"), True
    command = "plan", project.address, "--budget", "1m", "--apply"
    assert run(*command, check=False).refusal.endswith("an image': OSError: No space left on device")
    cvat.state.fails_uploads = False
    run(*command)
    assert [wave.size for wave in project.waves()] == [1]


def test_an_organizations_workers_are_the_team(cvat, new_project, run, monkeypatch):
    monkeypatch.setenv("SUFFICE_JOB_IMAGES", "1")
    with cvat.client.organization_context("team"):
        project = new_project(*PHOTOS[:3])
    assert "Jobs will go to: worker1, worker2, worker3." in run("connect", project.address).out
    run("plan", project.address, "--budget", "21s", "--apply")
    assert [job.person for job in project.waiting()] == ["worker1", "worker2", "worker3"]


def test_the_teams_own_jobs_are_not_done_twice(connected, run):
    project = connected("coffee", "coins", "flower", "rocket", segment_size=1)
    finished, assigned, saved, _ = project.jobs(project.source)
    finished.frames()[0].use("polygon", FLOWER_BOX)
    finished.complete(seconds=40)
    assigned.remote.update({"assignee": 3})
    saved.frames()[0].use("polygon", FLOWER_BOX)
    outcome = run("plan", project.address, "--budget", "10m", "--apply", "--json")
    assert [frame.name for frame in project.asked()] == ["rocket"]
    assert f"such as {assigned.id}, are assigned and unfinished" in outcome.err
    assert json.loads(outcome.out)["spent_seconds"] == 40 + 54
    assert (
        "the server's working time, and for 54s the tools' prices" in run("plan", project.address, "--budget", "1h").out
    )


def test_disconnect_puts_the_labels_back_unless_work_needs_them(new_project, run):
    own = {"name": "ripe", "input_type": "checkbox", "mutable": False, "values": ["false"]}
    project = new_project("flower", "rocket", labels=[*LABELS, {"name": "Fruit", "type": "mask", "attributes": [own]}])
    before = project.labels()
    run("connect", project.address)
    assert "has all that Suffice needs" in run("connect", project.address).out
    assert list(project.labels()) == ["suffice", *before]  # the newest first
    run("plan", project.address, "--budget", "1m", "--apply")
    assert [job.person for job in project.waiting()] == ["admin"]
    run("disconnect", project.address)
    assert project.labels() == before and not project.waves()
    assert "Nothing to undo" in run("disconnect", project.address).out

    run("connect", project.address)
    run("plan", project.address, "--budget", "1m", "--apply")
    project.asked()[0].use("contour", FLOWER_BOX)
    assert "Kept Suffice's label" in run("disconnect", project.address).out
    assert project.asked()[0].shapes[0]["values"]["rough"] == "true"
    project.waves()[0].remove()
    assert "Removed Suffice's label" in run("disconnect", project.address).out
    assert project.labels() == before


def test_a_project_is_forecast_as_its_files_are_without_being_connected(new_project, run):
    project = new_project("coins", "flower")
    assert run("forecast", project.address).out == run("forecast", "copies").out


def test_mistakes_are_named(cvat, new_project, run, monkeypatch):
    def refusal(*arguments):
        return run(*arguments, check=False).refusal

    project = new_project("flower")
    apply = "plan", project.address, "--budget", "1m", "--apply"
    assert "has no project 999" in refusal("forecast", "cvat:999")
    assert "is a number" in refusal("forecast", "cvat:photos")
    assert f"'Plant' lacks the attribute 'rough'. Run `suffice connect {project.address}`" in refusal(*apply)
    assert "no user 'nobody'" in refusal("connect", project.address, "--team", "worker1, nobody")
    assert "for 3 annotators, and the team is only admin" in refusal("connect", project.address, "--annotators", "3")
    assert "takes the images by --push" in refusal("prelabel", ".", "--project", project.address, "-o", "tasks.json")
    run("connect", project.address)
    project.remote.update({"labels": [{"id": project.labels()["suffice"].id, "deleted": True}]})
    assert "The label 'suffice' is missing" in refusal(*apply) and not project.waves()

    boxes = new_project("flower", labels=[{"name": "Car", "type": "rectangle"}])
    assert "no label that can hold a mask" in refusal("connect", boxes.address)
    theirs = {"name": "rough", "input_type": "text", "mutable": False, "values": [""]}
    taken = new_project(labels=[{"name": "Road", "attributes": [theirs]}])
    assert "'Road' has an attribute 'rough' of its own" in refusal("connect", taken.address)
    assert "has no tasks" in refusal("forecast", taken.address)

    cvat.state.interfere = lambda method, path: 403 if method != "GET" else None
    assert "may be read-only" in refusal("connect", project.address)
    monkeypatch.setenv("CVAT_ACCESS_TOKEN", "expired-secret")
    assert "refused the token in CVAT_ACCESS_TOKEN" in (line := refusal(*apply)) and "expired-secret" not in line
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        monkeypatch.setenv("CVAT_URL", f"http://127.0.0.1:{silent.getsockname()[1]}")
        assert "CVAT does not answer" in refusal(*apply)
    monkeypatch.delenv("CVAT_URL")
    assert "Set CVAT_URL" in refusal(*apply)


def test_videos_and_oversized_images_are_named_and_left_out(cvat, new_project, copies, run):
    Path("walk.mp4").write_bytes(b"\0\0\0\x18ftypmp42")
    project = new_project()
    video = project.add(["walk.mp4"])
    assert f"Task {video.id} (Upload) is a video" in run("forecast", project.address, check=False).refusal

    task = project.add(copies("coins", "flower"))
    cvat.state.frames[task.id][0] |= {"width": 20000, "height": 9000}
    run("connect", project.address)
    err = run("plan", project.address, "--budget", "1m", "--apply").err
    assert err.count("is a video, and is left out") == 1 and "coins.png is too large: 20000 x 9000 pixels" in err
    assert [frame.name for frame in project.asked()] == ["flower"]


def test_the_doctor_checks_each_connected_project(cvat, connected, new_project, run, monkeypatch):
    project = connected("flower", team=2)
    report = run("doctor").out
    assert project.address in report and "worker1, worker2" in report and cvat.token not in report
    assert "suffice connect" in run("doctor", new_project("coins").address, check=False).out
    monkeypatch.setenv("CVAT_ACCESS_TOKEN", "wrong")
    assert "refused the token" in (outcome := run("doctor", check=False)).out and outcome.failed


def test_an_answered_image_that_is_raised_to_three_people_goes_into_a_new_wave(connected, run):
    project = connected("flower", team=3)
    for people in 1, 3:
        Path("pins.csv").write_text(f"image,pin_annotators\nflower.jpg,{people}")
        run("plan", project.address, "--budget", "1h", "--overrides", "pins.csv", "--apply")
        if people == 1:
            for job in project.waiting():
                job.complete(7)
    assert len(project.waves()) == 2 and sorted(frame.job.person for frame in project.asked()) == ["worker2", "worker3"]
