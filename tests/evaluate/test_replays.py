import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from suffice.datasets import read_examples
from suffice.evaluate import budget, redundancy
from suffice.evaluate.curves import PAPER, PERFECT, SCHEDULER, SpendingCurve
from suffice.evaluate.instances import annotator, course, replays
from suffice.evaluate.instances.scene import Scene
from suffice.evaluate.recordings import Recording, record
from suffice.forecast.library import ModelLibrary
from suffice.propose import fitting
from suffice.runtime.progress import silent
from suffice.segment import EngineSpec
from suffice.settings import Settings
from suffice.tools import TOOLS
from suffice.workspace import Workspace
from tests.support import scenes
from tests.support.discs import make_set
from tests.support.models import Filler, install_engine
from tests.support.plans import SCALE, forecast_of
from tests.support.scenes import write_coco
from tests.support.tools import LASSO, install_tool

pytestmark = pytest.mark.slow


def by_method(table):
    return {row.pop("method"): next(iter(row.values())) for row in table}


def test_what_a_curve_spends_is_read_between_its_points_only_if_it_is_a_line():
    spent, reached = np.array([7, 20, 54]), np.array([0.8, 0.9, 1])
    assert [SpendingCurve(spent, reached).spent_for(each) for each in (0.5, 0.85, 1.1)] == [
        7,
        pytest.approx(13.5),
        None,
    ]
    assert SpendingCurve(spent, reached, is_line=False).spent_for(0.85) == 20


def recording(forecast, ious, confidences, clicked=(2, 0.6)):
    """The figures are for a box and a contour."""

    def by_tool(box, contour, polygon):
        return {tool: {"box": box, "contour": contour}.get(TOOLS[tool].shape, polygon) for tool in TOOLS.drawing}

    return Recording(
        "set", forecast, by_tool(*ious, 1), by_tool(*confidences, None), {"box": clicked, "contour": clicked}
    )


def test_clicks_are_paid_one_by_one_and_give_what_was_recorded(monkeypatch):
    monkeypatch.setattr(budget, "BUDGETS", 8)
    found = [recording(forecast_of(0.1, 0.3, 0.3, 0.75, 0.75), (0.75, 0.75), (0.75, 0.75), (2, 0.95))] * 50
    (panel,) = budget.compare(found, Settings(), SCALE, silent)
    assert panel.curves[SCHEDULER].spent_for(0.9) == pytest.approx(7 + 0.75 * 2 * 3, abs=0.5)


def test_the_scheduler_pays_for_both_tools_and_sees_only_confidences(monkeypatch):
    monkeypatch.setattr(budget, "BUDGETS", 8)

    def seconds(is_honest):
        ious = [0.3 if row % 5 == 0 else 0.95 for row in range(50)]
        made = [(iou, iou if is_honest else 0.95) for iou in ious]
        found = [recording(forecast_of(0.1, 0.6, 0.6, 0.82, 0.82), (a, a), (c, c)) for a, c in made]
        (panel,) = budget.compare(found, Settings(contour_seconds=53, clicks_seconds=18), SCALE, silent)
        return {method: curve.spent_for(0.95) for method, curve in panel.curves.items()}

    honest, blind = seconds(True), seconds(False)
    assert honest[PERFECT] == pytest.approx(7 + 47 * 0.13 / 0.7) and honest["Random mix"] == pytest.approx(
        7 + 47 * 13 / 18
    )
    assert 7 + 54 * 0.13 / 0.7 <= honest[SCHEDULER] < 25 < 35 < blind[SCHEDULER]


def curves_where_a_contour_suffices():
    recordings = [recording(forecast_of(0.1, 0.1, 0.9, 0.5, 0.9), (0.5, 0.9), (0.5, 0.9))] * 4
    (panel,) = budget.compare(recordings, Settings(), SCALE, silent)
    return panel.curves


def test_a_fourth_tool_serves_suffices_plans_and_not_the_papers(monkeypatch):
    monkeypatch.setattr(budget, "BUDGETS", 2)
    install_tool(monkeypatch, LASSO)
    curves = curves_where_a_contour_suffices()
    assert curves["Suffice's one-shot plan"].spent_for(0.8999) == pytest.approx(12, abs=0.01)
    assert curves[PAPER].spent_for(0.8999) == pytest.approx(20, abs=0.01)


def test_a_tool_that_only_corrects_is_in_no_plan_that_is_made_beforehand(monkeypatch):
    monkeypatch.setattr(budget, "BUDGETS", 2)
    install_tool(monkeypatch, replace(LASSO, seconds=3, may_start=False))
    curves = curves_where_a_contour_suffices()
    assert curves["One tool for all"].spent.tolist() == [7, 20, 54]
    assert {curve.spent.min() for curve in curves.values()} == {7}


def test_adding_annotators_until_they_agree():
    answers = redundancy._until_they_agree(np.array([[0.9, 0.1, 0.1], [0.2, 0.8, 0.1], [0.2, 0.3, 0.4]]))
    assert list(dict.fromkeys(map(tuple, answers.tolist()))) == [(2, 2, 2), (2, 3, 3), (2, 3, 4), (2, 4, 4), (4, 4, 4)]


def test_evaluate_budget_scores_the_test_half_and_runs_the_engine_once(photos, run, monkeypatch):
    monkeypatch.setattr(budget, "BUDGETS", 4)
    make_set(photos, 8, held_out=6)
    printed = run("evaluate", "budget", "data/discs", "--json").out
    table = json.loads(printed)["seconds an image for IoU 0.9"]
    assert "discs (6)" in table[0] and PIL.Image.open("suffice-plots/budget-grabcut.png").width >= 800
    seconds = by_method(table)
    assert 7 < seconds[PERFECT] <= seconds[SCHEDULER] <= 54 + 27
    assert seconds[PERFECT] <= seconds["Effort Prediction"] <= 54
    monkeypatch.setattr(ModelLibrary, "_engine", None)
    assert run("evaluate", "budget", "data/discs", "--json").out == printed


def test_recordings_serve_until_the_engine_has_a_new_version(photos, monkeypatch, tmp_path):
    make_set(photos, 1, held_out=1)
    settings = Settings(home=tmp_path / "home")

    def box_confidence(version, confidence):
        install_engine(monkeypatch, "filler", EngineSpec(build=lambda _: Filler(confidence), version=version))
        with_filler = settings.updated({"engine": "filler"})
        (recording,) = record(read_examples(["data/discs"]), Workspace(settings), with_filler, silent).values()
        return recording.confidences["box"]

    assert box_confidence(1, 0.91) == 0.91
    assert box_confidence(1, 0.92) == 0.91
    assert box_confidence(2, 0.92) == 0.92


def test_evaluate_redundancy(photos, run):
    make_set(photos, 8, held_out=8)
    assert "No image has answers from 5 people" in run("evaluate", "redundancy", "data/discs", check=False).refusal
    corners = "5,5,40,40", "85,8,122,42", "45,55,80,92"
    rows = [f"{n},{k},{corners[k % 3] if n == 1 else '34,18,94,78'}\n" for n in range(8) for k in range(5)]
    Path("data/discs/boxes.csv").write_text("id,annotator,x0,y0,x1,y1\n" + "".join(rows))
    found = json.loads(run("evaluate", "redundancy", "data/discs", "--orders", "1", "--json").out)
    effort = by_method(found["effort for half of the region diversity"])
    assert effort["Random"] == pytest.approx(0.375) and effort[PERFECT] < 0.1
    assert effort["Until they agree, by box"] == effort["Until they agree, by mask"] >= 0.25
    assert effort[SCHEDULER] < effort["Random"] and Path("suffice-plots/redundancy.png").exists()


@pytest.mark.slow
def test_a_coco_file_is_replayed_as_a_project_that_learns_and_is_quoted_for(photos, run, monkeypatch):
    monkeypatch.setattr(fitting, "FEWEST_STEPS", 40)
    monkeypatch.setattr(fitting, "MOST_STEPS", 40)
    monkeypatch.setattr(course, "LESSONS", (10,))
    monkeypatch.setattr(replays, "TEAMS", 2)
    data = write_coco([scenes.scene(photos, number) for number in range(20)], "scenes.json")
    command = "evaluate", "budget", data, "--kind", "instances", "--pilot", 10, "--json"
    printed = run(*command).out
    found = json.loads(printed)
    seconds, late = found["seconds_an_object"], found["seconds_an_object_last_third"]
    assert 7 < seconds["box_each"] < 11 and seconds["perfect_knowledge"] < seconds["box_each"]
    assert late["suffice"] < 0.9 * late["box_each"] and late["suffice"] < seconds["suffice"]
    (checked,) = found["with no mask sent back"]
    assert 2 < checked["seconds"] < seconds["box_each"] and 0.7 < checked["quality"] < 1
    quoted = found["quotes for a first answer each"][-1]
    assert quoted["quotes"] == 2 and quoted["median_error"] < 0.3

    monkeypatch.setattr(ModelLibrary, "_engine", None)
    monkeypatch.setattr(course, "learn", None)
    assert run(*command).out == printed
    assert "smaller --pilot" in run(*command, "--pilot", 20, check=False).refusal


def test_evaluate_quality_holds_a_poor_teams_figure_against_the_truth(photos, run, monkeypatch):
    monkeypatch.setattr(course, "LESSONS", ())
    data = write_coco([scenes.scene(photos, number) for number in range(2, 200, 3) if number % 7 != 6], "scenes.json")
    found = json.loads(run("evaluate", "quality", data, "--seeds", 1, "--drawn", "--json").out)
    measured, warnings, mended = (found[title][-1] for title in ("measured quality", "warnings", "mistakes mended"))
    assert measured["error"] < 0.1 < measured["error_of_confidence"]
    assert warnings["confused_named"] == 1 and warnings["in_a_careful_team"] == 0
    assert 0.1 < mended["suffice"] < mended["perfect_knowledge"]


def test_missed_misclassed_and_spurious_objects_count_for_nothing(photos, monkeypatch):
    workspace, true = Workspace(), scenes.scene(photos, 2)
    scene = Scene(true.finished(), 0, workspace.models(workspace.settings), workspace.store)
    right, other = (replace(scene.drawn(place, "polygon"), chance=0.9) for place in (0, 1))
    proposed = [right, replace(other, label="Neither"), replace(right, place=None, iou=0)]
    person, objects = annotator.Annotator(course.TABLE, overlooks_lesser=1), len(true.objects)
    monkeypatch.setattr(annotator, "TIME_SPREAD", 0)
    monkeypatch.setattr(annotator, "OVERLOOKED", 1)

    monkeypatch.setattr(annotator, "WAVED_THROUGH", 1)
    careless = person.answer(scene, "check", proposed)
    assert scene.score(list(careless.marks.values())) == (1, objects + 1) and careless.answer.seconds == 5 + 3 * 2

    monkeypatch.setattr(annotator, "WAVED_THROUGH", 0)
    careful = person.answer(scene, "check", proposed)
    assert scene.score(list(careful.marks.values())) == (2, objects) and careful.answer.seconds == 5 + 5 * 2
    again = person.follow_up(scene, careless.marks, {"1": "check", "2": "check"})
    assert again.marks == careful.marks and again.answer.seconds == 5 + 4 * 2
