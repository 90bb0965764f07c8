"""The scheduler and the export on a CVAT project."""

import json
from pathlib import Path

import numpy as np
import pytest
from cvat_sdk.masks import encode_mask

from suffice.imaging.shapes import Box, fill, iou
from suffice.runtime.progress import silent
from suffice.scheduler.round import Scheduler
from suffice.workspace import Workspace
from suffice_cvat.reading import timing
from tests import released
from tests.cvat.functions.test_functions import deployed
from tests.cvat.helpers import FLOWER_BOX, FLOWER_RING, SKY, corners, is_the_flower
from tests.export.test_export import objects

pytestmark = pytest.mark.slow
ROCKET = [305, 125, 340, 400]


@pytest.fixture
def once(run):
    return lambda project, *flags: json.loads(run("run", project.address, "--once", "--json", *flags).out)


@pytest.fixture
def export(run):
    def export(project, *flags):
        run("export", project.address, "-o", "coco.json", *flags)
        return objects()

    return export


def filled(box):
    return fill(Box(*box), 427, 640)


def test_a_saved_rough_polygon_gets_its_mask_once_and_again_when_it_is_moved(connected, once):
    project = connected("flower")
    once(project, "--budget", "20s")
    (frame,) = project.asked()
    frame.draw("polygon", FLOWER_RING, "Cup", rough=True)
    frame.draw("polygon", corners(SKY))
    frame.draw("rectangle", [700, 500, 710, 510])  # outside the image
    drawn = frame.again().shapes
    assert [once(project)["writes"] for _ in range(2)] == [1, 0]
    *theirs, ours = (frame := frame.again()).shapes
    assert theirs == drawn and is_the_flower(*frame.masks()) and ours["label_id"] == drawn[0]["label_id"]
    assert ours["source"] == "auto" and ours["values"]["suffice"].startswith("tool=contour confidence=0.9")

    frame.job.save("update", [drawn[0] | {"points": list(map(float, corners([20, 300, 120, 400])))}])
    once(project)
    assert not is_the_flower(*frame.again().masks())
    touched = frame.again().shapes[-1] | {"points": list(map(float, encode_mask(filled(FLOWER_BOX))))}
    frame.job.save("update", [drawn[0], touched])
    assert once(project)["writes"] == 0 and np.array_equal(*frame.again().masks(), filled(FLOWER_BOX))


def test_in_the_teams_own_job_only_a_rough_shape_gets_a_mask(connected, once, export):
    project = connected("flower", "flower2", labels=[{"name": "Plant", "type": "polygon"}, {"name": "Cup"}])
    rough, boxed = project.jobs(project.source)[0].frames()
    rough.draw("polygon", FLOWER_RING, rough=True)
    boxed.use("box", FLOWER_BOX, "Cup")
    once(project, "--budget", "1m")
    assert [shape["type"] for shape in rough.again().shapes] == ["polygon"] * 2 and len(boxed.again().shapes) == 1
    found = export(project)
    assert [(region["name"], region["tool"]) for region in found] == [("Plant", "contour"), ("Cup", "box")]
    assert all(is_the_flower(region["mask"]) for region in found) and not project.waves()


@pytest.mark.parametrize("habit", ["deletes", "draws on top", "clears the frame"])
def test_a_doubtful_mask_goes_back_in_a_new_wave(connected, once, export, run, habit):
    project = connected("rocket", flags=["--kind", "instances"])
    once(project, "--budget", "12s")
    (first,) = project.asked()
    first.use("polygon", ROCKET, "Cup")
    first.use("box", SKY)
    first.job.complete(seconds=66)
    status = once(project, "--budget", "3m")

    (second,), (escalation,) = project.asked(), status["escalations"]
    good, doubtful = second.shapes
    assert second.job.task.name == "Suffice 2: corrections" and "the Plant at the top left" in second.advice["note"]
    assert "doubtful" in doubtful["values"]["suffice"] and "doubtful" not in good["values"]["suffice"]
    assert escalation["link"].endswith(f"/tasks/{second.job.task.id}/jobs/{second.job.id}?frame=0")
    assert once(project)["writes"] == 0

    earlier = first.again().shapes
    if habit == "clears the frame":
        second.job.save("delete", second.shapes, second.tags)
        second.use("polygon", ROCKET, "Cup")
    elif habit == "deletes":
        second.job.save("delete", [doubtful])
    second.use("polygon", SKY)
    second.job.complete(seconds=59)
    status = once(project)
    assert (status["state"], status["spent"], status["escalations"][0]["state"]) == ("done", 125, "done")
    assert first.again().shapes == earlier

    first.job.save("update", [earlier[0] | {"points": list(map(float, corners([300, 120, 345, 405])))}])
    run("disconnect", project.address)
    found = export(project, "--kind", "instances")
    masks = {region["name"]: region["mask"] for region in found}
    assert len(found) == 2 and np.array_equal(masks["Plant"], filled(SKY))
    assert np.array_equal(masks["Cup"], filled([300, 120, 345, 405]))


def test_the_interactors_confidence_reaches_the_scheduler_unless_a_hand_changed_the_mask(connected, once, photos):
    project = connected("rocket", "rocket2")
    once(project, "--budget", "14s")
    mask = np.array(deployed("interactor")(photos["rocket"].read_bytes(), obj_bbox=[SKY[:2], SKY[2:]])["mask"], bool)
    accepted, brushed = project.asked()
    accepted.draw("mask", encode_mask(mask), source="semi-auto")
    brushed.draw("mask", encode_mask(mask | filled(ROCKET)), source="semi-auto")
    accepted.job.complete()
    once(project, "--budget", "5m")
    assert [frame.name for frame in project.asked()] == [accepted.name]


def test_spending_says_what_it_goes_by(cvat, connected, once, run, monkeypatch):
    project, cvat.state.has_analytics = connected("flower", "flower2"), False
    once(project, "--budget", "14s")
    (job,) = project.waiting()
    for frame, tool in zip(job.frames(), ("box", "polygon"), strict=True):
        frame.use(tool, FLOWER_BOX)
    job.complete(seconds=30)
    priced = run("status", project.address)
    assert "1m 1s" in priced.out and "the tools' prices, since the server has no working time" in priced.out
    assert "the events database cannot be reached" in priced.err

    cvat.state.has_analytics = True
    assert (once(project)["spent"], once(project)["untimed"]) == (30, 0)
    assert "Timed by      the server's working time\n" in run("status", project.address).out
    answers = [task.answers[0] for task in Workspace().project(project.address).tasks()]
    assert {answer.tools: round(answer.seconds) for answer in answers} == {("box",): 3, ("polygon",): 27}

    job.record_time(5)  # which arrives late
    assert once(project)["spent"] == 30
    monkeypatch.setattr(timing.time, "time", lambda now=timing.time.time: now() + timing.LAG)
    assert once(project)["spent"] == 35


def test_the_scheduler_hands_out_only_what_is_needed_next(cvat, connected, once, monkeypatch):
    monkeypatch.setenv("SUFFICE_JOB_IMAGES", "1")
    monkeypatch.setenv("SUFFICE_WAVE_MINUTES", "0.2")
    project = connected(*(f"flower{n}" for n in range(7)), team=2)
    assert once(project, "--budget", "49s", "--audit-share", "0")["committed"] == 49
    assert sorted(job.person for job in project.waiting()) == ["worker1"] * 2 + ["worker2"] * 2

    workspace = Workspace()
    running = Scheduler(workspace, workspace.project(project.address), silent)
    running.round()
    cvat.state.calls.clear()
    running.round()
    assert set(cvat.state.calls) == {("GET", f"/api/{kind}") for kind in ("labels", "jobs", "tasks")}
    for waves in (1, 2):
        (frame, *_) = project.asked("worker1")
        frame.use("box", FLOWER_BOX)
        frame.job.complete(seconds=7)
        running.round()
        assert len(project.waves()) == waves
    assert [len(project.asked(person)) for person in ("worker1", "worker2")] == [2, 2]


def test_a_deleted_frame_is_a_skip_in_a_wave_and_gone_in_the_teams_task(connected, once):
    project = connected("flower", "rocket", team=2)
    once(project, "--budget", "14s", "--audit-share", "0")
    skipped, dropped = project.asked("worker1")
    skipped.job.task.remove_frames_by_ids([skipped.number])
    project.source.remove_frames_by_ids([["flower", "rocket"].index(dropped.name)])
    assert sum(once(project)["tasks"].values()) == 1
    assert [frame.name for frame in project.asked("worker2")] == [skipped.name]
    assert dropped.again().advice["tool"] == "skip"


def test_a_second_store_is_refused_until_it_takes_over(connected, once, run, monkeypatch, tmp_path):
    project = connected("flower")
    once(project, "--budget", "7s")
    monkeypatch.setenv("SUFFICE_HOME", str(tmp_path))
    assert "another scheduler may have" in run("run", project.address, "--budget", "7s", "--once", check=False).refusal
    run("plan", project.address, "--budget", "7s", "--apply")
    assert once(project, "--budget", "7s")["writes"] == 0 and len(project.waves()) == 1


def test_the_export_reads_what_the_editor_can_save(connected, export, run):
    project = connected("flower", flags=["--kind", "instances"])
    (frame,) = project.jobs(project.source)[0].frames()
    frame.draw("polygon", corners(SKY), "Cup", group=4)
    frame.draw("mask", encode_mask(filled([500, 10, 600, 60])), "Cup", group=4)
    frame.draw("rectangle", [155, 80, 460, 374], rotation=90.0)
    frame.draw("polygon", corners([10, 300, 60, 400]), "Cup")
    frame.draw("rectangle", [10, 300, 60, 400], "Cup")  # a team's box around its own outline
    frame.draw("ellipse", [50, 50, 60, 40])
    frame.draw("mask", [3, 3, 0, 0, 9, 9])
    parts, plant, outlined = sorted(export(project), key=lambda region: region["bbox"][1])
    assert np.array_equal(parts["mask"], filled(SKY) | filled([500, 10, 600, 60])) and is_the_flower(plant["mask"])
    assert np.array_equal(outlined["mask"], filled([10, 300, 60, 400]))
    err = run("export", project.address, "-o", "set", "--with-images").err
    assert "type ellipse are not read" in err and "runs do not fill its box" in err
    assert Path("set/classes.txt").read_text() == "Cup\nPlant\n" and Path("set/images/flower.jpg").exists()


def test_replicas_are_opinions_and_a_merge_counts_only_once_a_hand_has_gone_over_it(connected, export):
    project = connected("flower", initial_replicas=2)
    merge, *replicas = (job.frames()[0] for job in project.jobs(project.source))
    for frame, box in zip(replicas, (FLOWER_BOX, SKY), strict=True):
        frame.use("polygon", box)
    merge.draw("polygon", corners(SKY), source="consensus")
    merge.job.complete()
    assert [region["support"] for region in export(project, "--all-interpretations")] == [1, 1]
    merge.job.save("update", [merge.again().shapes[0] | {"source": "manual", "points": list(map(float, FLOWER_RING))}])
    (chosen,) = export(project)
    assert 0.7 < iou(chosen["mask"], filled(FLOWER_BOX)) < 0.9


def test_answers_outlast_the_task_that_their_images_came_from(connected, once, export):
    project = connected("flower")
    once(project, "--budget", "7s")
    (frame,) = project.asked()
    frame.use("box", FLOWER_BOX)
    frame.job.complete()
    project.source.remove()
    (found,) = export(project)
    assert found["file"] == "flower.jpg" and is_the_flower(found["mask"])


def sent_back(connected, once):
    """Return a project, its one answer with a doubtful mask, and the follow-up for that."""
    project = connected("rocket")
    once(project, "--budget", "7s")
    (first,) = project.asked()
    first.use("box", SKY)
    first.job.complete(seconds=7)
    once(project, "--budget", "3m")
    return project, first.again(), *project.asked()


@pytest.mark.parametrize("deleted", ["nothing", "the answer", "the correction"])
def test_the_cores_rule_decides_what_a_correction_comes_to(connected, once, export, run, deleted):
    project, first, second = sent_back(connected, once)
    second.use("polygon", inside := [60, 40, 80, 60])
    second.job.complete(seconds=54)
    once(project)
    if deleted != "nothing":
        (first if deleted == "the answer" else second).job.task.remove()
    assert once(project)["state"] == "done"
    (found,) = export(project)
    assert np.array_equal(found["mask"], filled(inside)) == (deleted != "the correction")
    said = run("export", project.address, "-o", "coco.json").err
    assert ("A follow-up or its answer has been deleted" in said) == (deleted == "the correction")


def test_a_follow_up_that_the_release_recorded_is_still_merged(connected, once, export):
    project, first, second = sent_back(connected, once)
    then = json.dumps(released.read("cvat.json")["waves"]).replace('"26"', f'"{first.shapes[1]["id"]}"')
    now = then.replace("job22-0", f"job{first.job.id}-0").replace("job30-0", f"job{second.job.id}-0")
    workspace = Workspace()
    workspace.store.save_document(f"{workspace.project(project.address).key}/waves", "queue", json.loads(now))
    second.use("polygon", SKY)
    second.job.complete(seconds=54)
    assert [escalation["state"] for escalation in once(project)["escalations"]] == ["done"]
    assert [region["tool"] for region in export(project)] == ["polygon"]


def test_only_a_flag_gives_the_teams_own_rectangles_masks_and_never_in_a_merge(connected, once, run):
    project = connected("flower", initial_replicas=2)
    merge, replica, _ = (job.frames()[0] for job in project.jobs(project.source))
    merge.use("contour", FLOWER_BOX)
    replica.use("box", FLOWER_BOX)
    once(project, "--budget", "1m")
    assert [len(frame.again().shapes) for frame in (merge, replica)] == [1, 1]
    run("connect", project.address, "--mask-earlier-boxes")
    once(project)
    assert [len(frame.again().shapes) for frame in (merge, replica)] == [1, 2]


def test_a_label_that_is_added_while_connected_gets_the_attributes(connected, once):
    project = connected("flower")
    project.remote.update({"labels": [{"name": "Bird"}]})
    once(project, "--budget", "1m")
    assert [spec.name for spec in project.labels()["Bird"].attributes] == ["rough", "suffice"]
