"""`prelabel --push` and `judge` on CVAT."""

import csv
import json
import re
import shutil
from pathlib import Path

import pytest

from tests.cvat.helpers import FLOWER_BOX, Project, is_the_flower

pytestmark = pytest.mark.slow


@pytest.fixture
def boxes(photos):
    """A COCO file of two flowers with a box each, whose files have one name."""
    images = []
    for number, folder in enumerate(["a", "b"]):
        Path(folder).mkdir()
        shutil.copy(photos["flower"], folder)
        images.append({"id": number, "file_name": f"{folder}/flower.jpg", "width": 640, "height": 427})
    left, top, right, bottom = FLOWER_BOX
    box = {"category_id": 1, "bbox": [left, top, right - left, bottom - top]}
    annotations = [box | {"id": number, "image_id": number} for number in range(2)]
    coco = {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "Cup"}]}
    Path("boxes.json").write_text(json.dumps(coco))
    return "boxes.json"


def own_frames(project):
    tasks = [task for task in project.remote.get_tasks() if task.subset != "suffice"]
    return [frame for task in tasks for job in project.jobs(task) for frame in job.frames()]


def test_pushed_boxes_arrive_as_masks_once_and_open_in_the_waves(cvat, connected, boxes, run):
    project = connected(flags=["--kind", "instances"])
    cvat.state.interfere = lambda method, path: 500 if method == "PATCH" and "annotations" in path else None
    assert "500" in run("prelabel", boxes, "--push", project.address, check=False).refusal
    cvat.state.interfere = lambda method, path: None
    assert "Added 0 images to 'Photos', and gave 2 their masks" in run("prelabel", boxes, "--push", project.address).out
    assert "gave 0 their masks" in run("prelabel", boxes, "--push", project.address).out

    frames = own_frames(project)
    assert sorted(frame.file for frame in frames) == ["a_flower.jpg", "b_flower.jpg"]
    for frame in frames:
        frame.file = "flower.jpg"
        ((shape,), (mask,)) = frame.shapes, frame.masks()
        assert shape["label_id"] == project.labels()["Cup"].id and is_the_flower(mask)
    assert json.loads(run("run", project.address, "--once", "--json", "--budget", "10m").out)["spent"] == 0
    assert [len(frame.shapes) for frame in project.asked()] == [1, 1]
    assert project.asked()[0].advice["note"].startswith("Check the proposed object")
    project.waiting()[0].complete()
    run("export", project.address, "-o", "coco.json")
    assert len(json.loads(Path("coco.json").read_text())["annotations"]) == 2


def test_another_picture_with_a_known_name_is_added_and_a_known_one_is_not(new_project, photos, run):
    project = new_project("flower", "rocket")
    shutil.copy(photos["china"], "copies/rocket.jpg")
    assert "Added 1 images" in run("prelabel", "copies", "--push", project.address).out
    assert sorted(frame.file for frame in own_frames(project)) == ["flower.jpg", "rocket.jpg", "rocket.jpg"]


def test_masks_go_to_existing_images_and_unknown_classes_are_refused(new_project, boxes, run):
    coco = json.loads(Path(boxes).read_text())
    Path(boxes).write_text(json.dumps(coco | {"images": coco["images"][:1], "annotations": coco["annotations"][:1]}))
    project = new_project("flower")
    run("prelabel", boxes, "--push", project.address, "--existing")
    ((mask,),) = [frame.masks() for frame in own_frames(project)]
    assert is_the_flower(mask)
    other = new_project(labels=[{"name": "Car"}])
    assert "a mask of 'Cup'" in run("prelabel", boxes, "--push", other.address, check=False).refusal


@pytest.mark.parametrize("cvat", [("2.54.0", "owner")], indirect=True)
def test_five_replicas_judge_each_image(cvat, new_project, copies, run):
    copies("flower", "coins")
    started = run("judge", "start", "copies", "--server", "cvat")
    project = Project(cvat, [], existing=int(re.search(r"cvat:(\d+)", started.out)[1]))
    replicas = [job for job in project.jobs(project.remote.get_tasks()[0]) if job.remote.parent_job_id]
    assert [job.person for job in replicas] == ["worker1", "worker2", "worker3", None, None]
    assert f"a different person: {replicas[3].id}, {replicas[4].id}" in started.err
    assert "would everyone pick the same one?" in replicas[0].captions()[0][1]

    yes, no = (label.id for _, label in sorted(project.labels().items(), reverse=True))
    for job in replicas:
        job.save("create", tags=[{"frame": 0, "label_id": no}, {"frame": 1, "label_id": yes}])
    replicas[0].save("create", tags=[{"frame": 0, "label_id": yes}])
    read = run("judge", "read", f"cvat:{project.id}", "-o", "votes.csv")
    assert "9 votes settle 2 images, 1 as ambiguous" in read.out and "has both tags from worker1" in read.err
    votes = {(row["id"], row["same_object"]) for row in csv.DictReader(Path("votes.csv").read_text().splitlines())}
    assert len(votes) == 2 and {Path(image).stem for image, _ in votes} == {"coins", "flower"}
    assert "not a judging project" in run("judge", "read", new_project().address, "-o", "x.csv", check=False).refusal
