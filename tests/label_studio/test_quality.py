"""Gold tasks, reviews and people's records in a live project. Each runs in memory and on the real server."""

from dataclasses import replace
from pathlib import Path

import pytest

from suffice.evaluate.instances.annotator import Annotator
from suffice.evaluate.instances.course import TABLE
from suffice.evaluate.instances.scene import Scene
from suffice.workspace import Workspace
from suffice_label_studio.annotations.links import Link
from tests.export.test_export import objects
from tests.label_studio.helpers import advice_in, class_of, of_type, once
from tests.label_studio.memory import MemoryStudio
from tests.label_studio.teams import Crew
from tests.support import scenes


def as_ball(_):
    return "Ball"


def classes(run, source, *flags):
    run("export", source, "-o", "coco.json", "--kind", "instances", *flags)
    return sorted(each["name"] for each in objects())


def test_gold_is_free_is_served_blind_to_everyone_and_scores_them_without_being_scored(site, balls, run):
    made = balls(4, "--budget", "1h")
    gold = scenes.write_coco([made.scenes[2], scenes.scene(site.photos, 9)], "gold/truth.json")
    assert "ground truth: 1." in (said := run("gold", made.project.address, gold).out) and "lacks: 1." in said
    assert "left as they are: 1." in run("gold", made.project.address, gold).out
    status = once(run, made.project, "--gold-share", 0.2)
    assert status["spent"] == 0 and not status["team"]["people"]

    for person, without in zip(site.team, [(), (), (0, 1)], strict=True):
        served = person.next_task(made.project)
        assert served["id"] == made.tasks[2] and not of_type(served["predictions"][0]["result"], "brushlabels")
        assert not served["annotations"]
        made.answer(person, 2, without=without)
        status = once(run, made.project)
    found = {each["name"]: each["found"]["value"] for each in status["team"]["people"]}
    assert status["spent"] == 60 and found == {site.team[0].email: 1, site.team[1].email: 1, site.team[2].email: 0.5}
    assert classes(run, made.project.address) == ["Ball", "Ball", "Tile", "Tile"]


def test_a_gold_file_with_a_fault_imports_nothing(balls, run):
    made = balls(2)
    boxes = scenes.write_coco(made.scenes, "boxes.json", as_boxes=True)
    assert "needs each object's outline" in run("gold", made.project.address, boxes, check=False).refusal
    path = Path(scenes.write_coco(made.scenes, "cups.json"))
    path.write_text(path.read_text().replace("Tile", "Cup"))
    assert "'Cup'" in run("gold", made.project.address, path, check=False).refusal
    assert not any(task["annotations"] for task in made.project.tasks())


def test_a_review_is_not_for_its_author_and_only_a_named_reviewers_counts(site, balls, run):
    made, (author, bystander, reviewer) = balls(1, "--budget", "1h"), site.team
    made.answer(author, 0, rename=as_ball)
    run("people", made.project.address, "--recheck", author.email.upper())
    once(run, made.project, "--reviewers", reviewer.email, "--audit-share", 0)
    review = bystander.next_task(made.project)
    opened = review["predictions"][0]["result"]
    assert Link.of(review).review and f"It is for {reviewer.email}." in advice_in(opened)
    assert list(map(class_of, of_type(opened, "brushlabels"))) == ["Ball", "Ball"]

    bystander.submit(review["id"], opened, 4)
    status = once(run, made.project)
    assert status["team"]["uncounted_reviews"] == 1 and status["quality"]["reviewed"] == 0
    assert "cannot hand a task to one person" in run("status", made.project.address).out
    again = reviewer.next_task(made.project)
    answer = reviewer.submit(again["id"], opened[:1] + made.marks(0), 6)
    status = once(run, made.project)
    assert status["quality"]["reviewed"] == 1 and status["state"] == "done"
    assert classes(run, made.project.address) == ["Ball", "Tile"]

    reviewer.delete("annotations", answer)
    once(run, made.project)
    assert classes(run, made.project.address) == ["Ball", "Ball"]


def test_work_that_is_left_out_is_done_again_and_comes_back_whole(site, balls, run):
    made, (poor, other, _) = balls(2, "--budget", "1h"), site.team
    made.answer(poor, 0, rename=as_ball)
    made.answer(other, 1)
    assert once(run, made.project, "--audit-share", 0)["state"] == "done"
    assert "Nobody is called 'Zed'" in run("people", made.project.address, "--leave-out", "Zed", check=False).refusal

    run("people", made.project.address, "--leave-out", poor.email)
    assert classes(run, made.project.address) == ["Ball", "Ball", "Tile"]
    once(run, made.project)
    assert other.next_task(made.project)["id"] == made.tasks[0]

    run("people", made.project.address, "--restore", poor.email)
    assert classes(run, made.project.address) == ["Ball"] * 4 + ["Tile"]


def test_a_known_confuser_is_named_and_loses_a_tie_in_the_project_and_in_its_file(site, balls, run):
    made, (confused, careful, _) = balls(6), site.team
    run("gold", made.project.address, scenes.write_coco(made.scenes[1:], "truth.json"))
    for place in range(6):
        made.answer(confused, place, rename=as_ball)
        made.answer(careful, place)
    assert (
        f"{confused.email}: Gives the class 'Ball' to objects of the class 'Tile'"
        in run("people", made.project.address).out
    )
    Path("export.json").write_bytes(made.project.own_export())
    true = sorted(label for each in made.scenes for label, _ in each.objects)
    assert classes(run, made.project.address) == classes(run, "export.json", "--quality-report", "quality.html") == true
    assert "Gives the class &#39;Ball&#39;" in Path("quality.html").read_text()


@pytest.fixture
def memory_server(monkeypatch, tmp_path):
    """A new one for each test, since the simulated people's luck follows the ids of the tasks."""
    monkeypatch.setenv("SUFFICE_HOME", str(tmp_path))
    return MemoryStudio()


@pytest.mark.slow
def test_the_status_of_a_poor_teams_project_holds_the_truth(site, balls, run):
    made, workspace = balls(36, "--budget", "30m"), Workspace()
    models, usual = workspace.models(workspace.settings), Annotator(TABLE)
    habits = {}, {"overlooks_lesser": 0.6}, {"confuses": ("Tile", "Ball")}
    crew = Crew(
        made.project,
        {account: replace(usual, name=str(n), luck=(n,), **habits[n]) for n, account in enumerate(site.team)},
        {each.name: Scene(each.finished(), 0, models, workspace.store) for each in made.scenes},
    )
    run("gold", made.project.address, scenes.write_coco(made.scenes[1:3], "truth.json"))
    assert once(run, made.project, "--gold-share", 0.15, "--audit-share", 0.1)["quality"]["overall"] is None
    while crew.work(turns=5):
        status = once(run, made.project)
    run("export", made.project.address, "-o", "coco.json")
    figure, truth = status["quality"]["overall"], crew.truth_about("coco.json")
    assert figure["low"] - 0.02 <= truth.quality <= figure["high"] + 0.02 and figure["high"] - figure["low"] < 0.2
    warned = {each["name"]: [concern["kind"] for concern in each["warnings"]] for each in status["team"]["people"]}
    assert [warned[account.email] for account in site.team] == [[], ["misses"], ["confuses"]]
