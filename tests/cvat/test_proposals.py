"""Proposals as the shapes of a CVAT job."""

import json
from pathlib import Path

import pytest
from cvat_sdk.masks import decode_mask, encode_mask

from suffice.datasets import read_examples
from tests.cvat.helpers import Project
from tests.support.scenes import CLASSES, HEIGHT, WIDTH, scene, write_coco

pytestmark = pytest.mark.slow


@pytest.fixture
def scenes(photos):
    return {f"scene{number}": scene(photos, number) for number in range(3)}


@pytest.fixture
def project(cvat, scenes, monkeypatch):
    monkeypatch.setenv("SUFFICE_JOB_IMAGES", "1")
    monkeypatch.setenv("SUFFICE_WAVE_MINUTES", "0.1")  # one image
    return Project(cvat, [each.save() for each in scenes.values()], [{"name": name} for name in CLASSES])


@pytest.fixture
def once(run, project):
    return lambda *flags: json.loads(run("run", project.address, "--once", "--json", *flags).out)


def connect(run, project, *flags):
    run(
        "connect", project.address, "--team", "worker1", "--kind", "instances", "--objects", 1, "--budget", "1h", *flags
    )


def regions_of(frame, project):
    names = {label.id: name for name, label in project.labels().items()}
    size = {"image_width": WIDTH, "image_height": HEIGHT}
    return [(names[shape["label_id"]], decode_mask(shape["points"], **size)) for shape in frame.shapes]


def test_a_job_gets_its_proposals_before_it_is_assigned_and_the_checked_ones_are_exported(run, project, scenes, once):
    connect(run, project, "--detections", write_coco(scenes.values(), "boxes.json", as_boxes=True))
    once()
    (first,) = project.asked()
    assert not first.shapes and first.advice["note"].startswith("Use a")  # its person may have it open already
    first.job.complete()
    once()
    (frame,) = project.asked()
    its, proposed = scenes[frame.name], regions_of(frame, project)
    assert its.hits(proposed) == len(proposed) == len(its.objects) and once()["writes"] == 0
    assert frame.advice["note"].startswith(f"Check the {len(proposed)} proposed objects")

    removed, renamed, *_ = frame.shapes
    other = next(
        label.id for name, label in project.labels().items() if name in CLASSES and label.id != renamed["label_id"]
    )
    frame.job.save("delete", [removed])
    frame.job.save("update", [renamed | {"label_id": other, "attributes": []}])
    frame.job.complete()
    assert once()["proposals"]["kept"] == len(proposed) - 1
    run("export", project.address, "-o", "coco.json")
    (example,) = [each for each in read_examples(["coco.json"]) if each.id == frame.name]
    exported = [(each.label, each.patch.whole(HEIGHT, WIDTH)) for each in example.read_objects(HEIGHT, WIDTH)]
    assert (len(exported), its.hits(exported)) == (len(proposed) - 1, len(proposed) - 2)


def test_the_shapes_that_the_teams_model_left_in_its_own_job_are_proposed(run, project, scenes, once):
    (job,) = project.jobs(project.source)
    for frame in job.frames():
        for label, mask in scenes[frame.name].objects:
            frame.draw("mask", encode_mask(mask), label, source="auto")
    before = [frame.shapes for frame in job.frames()]
    connect(run, project, "--propose")
    once()
    project.asked()[0].job.complete()
    once()
    (frame,) = project.asked()
    assert scenes[frame.name].hits(regions_of(frame, project)) == len(scenes[frame.name].objects)
    assert [len(frame.shapes) for frame in job.frames()] == list(map(len, before))


def test_a_job_that_waits_loses_its_proposals_when_its_image_is_wanted_for_opinions(
    run, project, scenes, once, monkeypatch
):
    connect(run, project, "--detections", write_coco(scenes.values(), "masks.json"))
    once()
    monkeypatch.setenv("SUFFICE_WAVE_MINUTES", "60")
    once()
    assert [bool(frame.shapes) for frame in project.asked()] == [False, True, False]
    Path("pins.csv").write_text("image,pin_annotators\n" + "".join(f"{name}.png,2\n" for name in scenes))
    run("connect", project.address, "--team", "worker1,worker2")
    run("plan", project.address, "--overrides", "pins.csv", "--apply")
    assert len(project.asked()) == 6
    assert not any(frame.shapes or "Check" in frame.advice["note"] for frame in project.asked())
