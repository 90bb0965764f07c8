"""Masks that are appended to a job which its annotator still has open, and so cannot see."""

import numpy as np
import pytest
from cvat_sdk.masks import encode_mask

from tests.cvat.helpers import FLOWER_BOX, SKY, is_the_flower
from tests.cvat.test_rounds import filled
from tests.export.test_export import objects

pytestmark = pytest.mark.slow


@pytest.fixture
def boxed(connected, run):
    """Return a project's one frame, in a job that is begun with a box around the flower."""
    project = connected("flower", flags=["--kind", "instances"])
    run("plan", project.address, "--budget", "12s", "--apply")
    (frame,) = project.asked()
    frame.use("box", FLOWER_BOX)
    return frame.again()


@pytest.fixture
def masked(boxed, run):
    """Return that frame once its box has a mask."""
    run("run", boxed.job.project.address, "--once")
    frame = boxed.again()
    assert is_the_flower(*frame.masks())
    return frame


def exported(frame, run):
    frame.job.complete()
    run("export", frame.job.project.address, "-o", "coco.json")
    return objects()


@pytest.mark.parametrize("command", [("run", "--once"), ("plan", "--apply")], ids=["run", "plan"])
def test_a_begun_job_gains_one_mask_and_is_otherwise_left_as_it_is(boxed, run, command):
    name, flag = command
    for _ in range(2):
        run(name, boxed.job.project.address, "--budget", "12s", flag)
    (frame,) = boxed.job.project.asked("worker1")
    assert frame.job.remote.state == "in progress"
    assert frame.tags == boxed.tags
    assert frame.shapes[:-1] == boxed.shapes
    assert is_the_flower(*frame.masks())


def test_a_plan_that_is_only_printed_appends_nothing(boxed, run):
    run("plan", boxed.job.project.address, "--budget", "12s")
    assert boxed.again().shapes == boxed.shapes


@pytest.mark.parametrize("deletes_the_box", [False, True])
def test_the_annotators_own_outline_takes_the_place_of_the_mask(masked, run, deletes_the_box):
    if deletes_the_box:
        masked.job.save("delete", masked.shapes[:1])
    masked.use("polygon", FLOWER_BOX)
    (flower,) = exported(masked, run)
    assert np.array_equal(flower["mask"], filled(FLOWER_BOX))


@pytest.mark.parametrize(("place", "label"), [(SKY, "Plant"), (FLOWER_BOX, "Cup")], ids=["elsewhere", "another class"])
def test_an_outline_of_another_object_leaves_the_mask(masked, run, place, label):
    masked.use("polygon", place, label)
    assert sorted(found["tool"] for found in exported(masked, run)) == ["box", "polygon"]


def test_a_mask_that_the_annotator_has_edited_never_gives_way(masked, run):
    _, mask = masked.shapes
    brushed = masked.masks()[0] | filled(SKY)
    masked.job.save("update", [mask | {"points": list(map(float, encode_mask(brushed)))}])
    masked.use("polygon", FLOWER_BOX)
    areas = sorted(found["mask"].sum() for found in exported(masked, run))
    assert areas == [brushed.sum(), filled(FLOWER_BOX).sum()]


@pytest.mark.parametrize("deletes_the_box", [False, True])
def test_the_export_names_a_mask_whose_box_is_deleted(masked, run, caplog, deletes_the_box):
    box, mask = masked.shapes
    if deletes_the_box:
        masked.job.save("delete", [box])
    assert len(exported(masked, run)) == 1
    assert (f"Shape {mask['id']} still counts" in caplog.text) == deletes_the_box
