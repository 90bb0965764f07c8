"""What is exported after follow-ups, edits, deletions and imports. Each runs in memory and on the real server."""

import json
from dataclasses import dataclass
from pathlib import Path

import pytest

from suffice.datasets import read_labelled
from suffice_label_studio.annotations.links import Link
from tests.contract import FLOWER, SKY
from tests.label_studio.helpers import TWO_CLASSES, drawn, exported, masks_in, once


@dataclass
class SentBack:
    """A rocket whose one mask, of some sky, is doubtful and has a follow-up."""

    project: object
    task: dict
    answer: int
    follow_up: dict

    @property
    def shown(self):
        return self.follow_up["predictions"][0]["result"]

    @property
    def advice(self):
        return self.shown[:1]

    def saved(self):
        return self.project.tasks()[0]["annotations"][0]["result"]


@pytest.fixture
def back(site, run):
    project = site.new_project("rocket", config=TWO_CLASSES)
    run("connect", project.address, "--kind", "instances", "--label", "Sky", "--budget", "1h")
    (task,) = project.tasks()
    answer = site.team[0].submit(task["id"], drawn(task, "box", SKY), 12)
    once(run, project)
    return SentBack(project, task, answer, site.team[1].next_task(project))


@pytest.fixture
def corrected(site, back, run):
    """The id of the follow-up's answer, which a round has seen."""
    answer = site.team[1].submit(back.follow_up["id"], back.advice + drawn(back.task, "polygon", SKY, "Sky"), 59)
    once(run, back.project)
    return answer


def test_a_polygon_inside_a_far_too_large_mask_replaces_it(site, back, run):
    (x0, y0, *_) = masks_in(back.shown)[0]["meta"]["made"]["extent"].values()
    site.team[1].submit(back.follow_up["id"], back.shown + drawn(back.task, "polygon", (x0 + 3, y0 + 3, 3, 3), "Sky"))
    assert exported(run, back.project.address).objects == [("Sky", "polygon")]


def test_deleting_the_only_mask_in_a_follow_up_deletes_the_object(site, back, run):
    site.team[1].submit(back.follow_up["id"], back.advice)
    found = exported(run, back.project.address)
    assert (found.images, found.objects, found.warnings) == (1, [], "")


@pytest.mark.parametrize("kind", ["annotations", "tasks"])
def test_a_correction_stands_and_is_not_paid_for_again_once_the_original_is_deleted(site, back, corrected, run, kind):
    site.team[0].delete(kind, back.answer if kind == "annotations" else back.task["id"])
    status = once(run, back.project)
    assert (status["state"], status["tasks"]["finished"]) == ("done", 1)
    run("plan", back.project.address, "--budget", "1h", "--apply")
    assert [person.next_task(back.project) for person in site.team] == [None] * 3
    run("disconnect", back.project.address)
    assert site.team[2].next_task(back.project) is None
    assert exported(run, back.project.address).objects == [("Sky", "polygon")]


@pytest.mark.parametrize("kind", ["annotations", "tasks"])
def test_deleting_a_correction_brings_the_poor_mask_back_with_a_warning(site, back, corrected, run, kind):
    site.team[1].delete(kind, corrected if kind == "annotations" else back.follow_up["id"])
    warning = f"rocket.jpg (task {back.task['id']}): A follow-up or its answer has been deleted"
    assert warning in run("run", back.project.address, "--once").err
    run("disconnect", back.project.address)
    found = exported(run, back.project.address)
    assert found.objects == [("Sky", "box")]
    assert warning in found.warnings


@pytest.mark.parametrize("edit", ["renames", "redraws"])
def test_a_later_edit_of_the_original_wins_and_the_loser_is_named(site, back, corrected, run, edit):
    box, mask = back.saved()
    mask["value"]["brushlabels"] = ["Cloud"]
    results = [box, mask] if edit == "renames" else drawn(back.task, "polygon", (4, 4, 15, 15), "Cloud")
    site.team[0].update(back.answer, result=results, lead_time=20)
    found = exported(run, back.project.address)
    assert [name for name, _ in found.objects] == ["Cloud"]
    assert f"(task {back.task['id']}): An object of the class 'Sky' in its correction {corrected}" in found.warnings


def test_a_skip_of_a_follow_up_is_paid_for_though_its_task_is_deleted(site, back, run):
    back.project.add(back.task["data"])
    spent = once(run, back.project)["spent"]
    site.team[0].delete("tasks", back.task["id"])
    site.team[1].submit(back.follow_up["id"], back.advice, 9, skip=True)
    assert once(run, back.project)["spent"] == spent + 9


def test_a_mask_that_suffice_appends_does_not_make_an_answer_the_later(site, back, run):
    site.team[1].submit(back.follow_up["id"], back.advice + drawn(back.task, "polygon", SKY, "Sky"), 59)
    box, mask = back.saved()
    mask["value"]["brushlabels"] = ["Cloud"]
    site.team[0].update(back.answer, result=[box, mask], lead_time=20)
    once(run, back.project)  # which turns the follow-up's polygon into a mask
    assert [name for name, _ in exported(run, back.project.address).objects] == ["Cloud"]


def test_an_export_that_is_imported_into_another_project_has_each_image_once(site, back, corrected, run):
    other = site.new_project(config=back.project.read()["label_config"])
    other.add(*(task | {"predictions": []} for task in json.loads(back.project.own_export())))
    assert [bool(Link.of(task)) for task in other.tasks()] == [False, True]
    Path("export.json").write_bytes(other.own_export())
    for source in other.address, "export.json":
        found = exported(run, source)
        assert (found.images, found.objects) == (1, [("Sky", "polygon")])


def test_of_one_persons_two_annotations_the_later_counts_and_a_second_opinion_gets_through(site, run, monkeypatch):
    project = site.new_project("flower", config=TWO_CLASSES)
    run("connect", project.address, "--annotators", "2")
    (task,) = project.tasks()
    older, _ = (site.team[0].submit(task["id"], drawn(task, "polygon", FLOWER, name), 54) for name in ("Sky", "Cloud"))
    found = exported(run, project.address)
    assert found.objects == [("Cloud", "polygon")]
    assert f"Answer {older} is not used" in found.warnings
    site.team[0].update(older, lead_time=60)
    assert exported(run, project.address).objects == [("Sky", "polygon")]

    monkeypatch.setenv("SUFFICE_AMBIGUITY_THRESHOLD", "0")
    run("plan", project.address, "--budget", "1h", "--apply")
    assert site.team[1].next_task(project)["id"] == task["id"]
    assert site.team[2].next_task(project) is None


def test_a_follow_ups_polygon_reaches_training(back, corrected):
    (example,) = read_labelled([back.project.address], None, None)
    assert example.has_mask
