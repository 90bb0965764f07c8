"""Gold tasks and reviews on a CVAT project."""

import json

import pytest

from tests.cvat.helpers import FLOWER_BOX, SKY
from tests.export.test_export import objects

pytestmark = pytest.mark.slow
INSTANCES = ["--kind", "instances", "--budget", "1h"]


def once(run, project, *flags):
    return json.loads(run("run", project.address, "--once", "--json", "--audit-share", 0, *flags).out)


def test_a_ground_truth_job_is_served_blind_to_everyone_and_scores_them(cvat, connected, run):
    project, state = connected("flower", "rocket", team=2, flags=INSTANCES), cvat.state
    (own,) = project.jobs(project.source)
    state.jobs[number] = state.jobs[own.id] | {"id": (number := next(state.ids)), "type": "ground_truth"}
    truth = project.jobs(project.source)[-1].frames()[0]
    truth.use("polygon", FLOWER_BOX)
    truth.use("polygon", SKY, "Cup")
    assert once(run, project, "--gold-share", 0.1)["spent"] == 0

    for person, boxes in ("worker1", {"Plant": FLOWER_BOX, "Cup": SKY}), ("worker2", {"Plant": FLOWER_BOX}):
        (served,) = [frame for frame in project.asked(person) if frame.name == "flower"]
        assert not served.shapes
        for label, box in boxes.items():
            served.use("polygon", box, label)
        served.job.complete(seconds=60)
    found = {each["id"]: each["found"]["value"] for each in once(run, project)["team"]["people"]}
    assert found == {"worker1": 1, "worker2": 0.5}


def test_a_review_goes_to_the_named_reviewer_and_its_changes_are_exported(connected, run):
    project = connected("flower", team=3, flags=INSTANCES)
    once(run, project)
    (first,) = project.asked()
    first.use("polygon", FLOWER_BOX)
    first.job.complete(seconds=60)
    reviewer = "worker2" if first.job.person == "worker3" else "worker3"
    run("people", project.address, "--recheck", first.job.person, "--reviewers", reviewer)
    once(run, project)

    (review,) = project.asked()
    assert review.job.person == reviewer and len(review.shapes) == 1 and review.advice["note"].startswith("A review.")
    review.use("polygon", SKY, "Cup")
    review.job.complete(seconds=60)
    status = once(run, project)
    assert status["quality"]["reviewed"] == 1 and not project.asked()
    run("export", project.address, "-o", "coco.json")
    assert sorted(each["name"] for each in objects()) == ["Cup", "Plant"]
