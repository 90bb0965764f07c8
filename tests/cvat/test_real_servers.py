"""Older releases, roles, label types and the editor's habits, as real servers have them."""

import json
from pathlib import Path

import pytest

from suffice.workspace import Workspace
from tests.cvat.helpers import FLOWER_BOX, LABELS

pytestmark = pytest.mark.slow
OLD = "2.54.0"


def on(version="2.80.0", user="admin"):
    return pytest.mark.parametrize("cvat", [(version, user)], indirect=True, ids=[f"{version} {user}"])


@pytest.fixture
def once(run):
    return lambda project, *flags: json.loads(run("run", project.address, "--once", "--json", *flags).out)


def apply_for(run, project, people, *names):
    Path("pins.csv").write_text("\n".join(["image,pin_annotators", *(f"{name}.jpg,{people}" for name in names)]))
    return run("plan", project.address, "--budget", "1h", "--overrides", "pins.csv", "--apply")


def findings(run, project):
    return " ".join(run("doctor", project.address, check=False).out.split())


@on(OLD, "owner")
def test_an_older_server_makes_replicas_and_is_not_said_to_delete_attributes(connected, run):
    project = connected("flower", team=3)
    apply_for(run, project, 3, "flower")
    assert sorted(frame.job.person for frame in project.asked()) == ["worker1", "worker2", "worker3"]
    said = run("disconnect", project.address).out
    assert "cannot delete attributes, so Suffice's stay on the labels 'Plant', 'Cup'" in said and "Removed" not in said
    assert "suffice" not in project.labels()


@pytest.mark.parametrize(
    ("cvat", "spent", "finding"),
    [
        ((OLD, "maintainer"), 129, "sees the whole team's working time"),
        ((OLD, "supervisor"), 54, "supervisor is a supervisor, and sees only their own working time"),
    ],
    indirect=["cvat"],
)
def test_time_counts_only_where_it_is_the_whole_teams(cvat, connected, once, run, spent, finding):
    project = connected("flower")
    once(project, "--budget", "7s")
    (frame,) = project.asked()
    frame.use("polygon", FLOWER_BOX)
    frame.job.complete(120)
    cvat.state.events += [(project.id, frame.job.id, lead, 4.5) for lead in ("maintainer", "supervisor")]
    assert once(project)["spent"] == spent and finding in findings(run, project)


@on(user="maintainer")
def test_a_time_that_the_first_release_stored_is_read_again(connected, once):
    project = connected("flower")
    once(project, "--budget", "7s")
    project.asked()[0].job.complete(129)
    (job,) = project.jobs()
    store, key = Workspace().store, Workspace().project(project.address).key
    once(project)
    _, updated, *_ = store.document(key, "times")[str(job.id)]
    store.save_document(key, "times", {str(job.id): [9, updated, 4e9]})
    assert once(project)["spent"] == 129


@on(user="outsider")
def test_outside_an_organization_the_limits_are_named(new_project, run):
    project = new_project("flower")
    assert "Move the project into one" in run("connect", project.address, "--team", "worker1", check=False).refusal
    assert "sees only their own working time" in run("connect", project.address).err


@on(user="owner")
def test_the_doctor_finds_a_weak_token_and_an_old_server(cvat, connected, run, monkeypatch):
    project = connected("flower")
    assert "This is CVAT 2.80.0" in findings(run, project) and not run("doctor", project.address).failed
    monkeypatch.setenv("CVAT_ACCESS_TOKEN", cvat.state.token_for("owner", read_only=True))
    assert "The token is read-only" in findings(run, project)
    monkeypatch.setenv("CVAT_ACCESS_TOKEN", cvat.state.token_for("worker1"))
    assert "worker1 is a worker, and may not create tasks" in findings(run, project)
    cvat.state.version = "2.30.1"
    assert "CVAT 2.30.1 is too old" in findings(run, project)
    assert "too old" in run("connect", project.address, check=False).refusal


@pytest.mark.parametrize(("kind", "tool", "words"), [("polygon", "contour", "a box,"), ("mask", "polygon", "a box or")])
def test_only_tools_that_every_label_takes_are_advised(connected, once, run, kind, tool, words):
    project = connected("flower", "coins", labels=[*LABELS, {"name": "Leaf", "type": kind}])
    once(project, "--budget", "110s" if kind == "mask" else "41s")
    assert [frame.advice["tool"] for frame in project.asked()] == [tool] * 2
    assert f"Plans cannot advise {words}" in findings(run, project)


def test_the_advice_is_on_the_image_and_follows_the_plan(connected, run):
    project = connected("flower")
    for tool, words in ("box", "Use a box"), ("polygon", "Use a polygon"):
        run("plan", project.address, "--budget", "1h", "--tool", tool, "--apply")
        ((frame, caption),) = project.waiting()[0].captions()
        assert frame == 0 and caption.startswith(words) and "To pass the image on, remove the tag" in caption


def test_removing_the_tag_passes_an_image_on_and_leaves_the_others_answers(connected, run):
    project = connected("flower", team=3)
    apply_for(run, project, 2, "flower")
    answered, passed = project.asked()
    answered.use("polygon", FLOWER_BOX)
    answered.job.complete(50)
    passed.pass_on()
    passed.job.complete(4)
    assert json.loads(run("status", project.address, "--json").out)["spent"] == 54
    apply_for(run, project, 2, "flower")
    assert [frame.job.person for frame in project.asked()] == ["worker3"]


@on(OLD)
def test_a_frame_that_one_replica_deletes_costs_nobody_else_their_answer_or_their_turn(connected, run):
    project = connected("flower", team=3)
    apply_for(run, project, 3, "flower")
    answered, deleted, unseen = project.asked()
    answered.use("box", FLOWER_BOX)
    answered.job.complete(9)
    deleted.delete()
    for frame in deleted, unseen:
        frame.job.complete(2)
    assert json.loads(run("status", project.address, "--json").out)["spent"] == 13

    asked = []
    while apply_for(run, project, 3, "flower") and (frames := project.asked()):
        (frame,) = frames
        asked.append(frame.job.person)
        frame.delete() if frame.job.person == deleted.job.person else frame.use("box", FLOWER_BOX)
        frame.job.complete()
    assert sorted(asked) == sorted([deleted.job.person, unseen.job.person])
    (task,) = Workspace().project(project.address).tasks()
    assert {each.annotator for each in task.work if not each.skipped} == {answered.job.person, unseen.job.person}
    assert len(answered.again().masks()) == 1
