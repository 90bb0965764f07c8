import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from suffice.forecast.linear import Linear, ToolModel, grade, levels
from suffice.forecast.manifest import SHIPPED, ModelFiles
from suffice.segment import EngineSpec
from suffice.settings import Settings
from suffice.train import regression
from suffice.workspace import Workspace
from tests.support.discs import make_set
from tests.support.models import Filler, install_engine, write_confidence, write_models

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("short_training")]


def changed(folder):
    """The parts of the models that differ from the shipped ones."""
    new, old = ModelFiles.read(Path(folder)).arrays, ModelFiles.read(SHIPPED).arrays
    assert new.keys() == old.keys()
    different = (name.split("/") for name in new if not np.array_equal(new[name], old[name]))
    return {parts[1] if parts[0] == "tools" else parts[0] for parts in different}


def test_trained_models_learn_the_labels_and_serve_forecasts(run, photos, monkeypatch):
    make_set(photos, 22)
    report = json.loads(run("train", "data", "-o", "models", "--json").out)
    scores = {score["model"]: (score["images"], score["auc"]) for score in report["scores"]}
    assert scores["ambiguity"] == scores["box"] == (6, 1)
    assert all(each["replaced"] == (each["error_after"] < each["error_before"]) for each in report["models"])
    assert {"ambiguity", "grabcut"} <= changed("models") and "sam2" not in changed("models")
    assert report["version"] != ModelFiles.read(SHIPPED).version

    monkeypatch.setenv("SUFFICE_MODELS", "models")
    one, three = (json.loads(run("forecast", f"data/discs/images/{n}.png", "--json").out)[0] for n in (20, 21))
    assert one["ambiguity"] < 0.5 < three["ambiguity"]
    assert one["p_box"] > 0.5 > three["p_box"] and one["iou_box"] > three["iou_box"]


def test_a_model_that_got_worse_is_not_taken(run, photos):
    make_set(photos, 18)
    Path("data/discs/masks").rename("elsewhere")
    wrong = "".join(f"{n},{(n + (n < 12)) % 2}\n" for n in range(18))  # but for the held-out images
    Path("data/discs/labels.csv").write_text("id,ambiguous\n" + wrong)
    outcome = run("train", "data", "-o", "models")
    assert "too few masks" in outcome.err and outcome.out.splitlines()[1].split()[::5] == ["ambiguity", "kept"]
    assert ModelFiles.read(Path("models")).version == ModelFiles.read(SHIPPED).version


def test_held_out_images_have_no_say_in_the_weights(run, photos):
    make_set(photos, 16)
    run("train", "data", "--from-scratch", "-o", "before")
    Path("data/discs/masks/14.png").write_bytes(Path("data/discs/masks/15.png").read_bytes())
    Path("data/discs/labels.csv").write_text(Path("data/discs/labels.csv").read_text().replace("14,0", "14,1"))
    run("train", "data", "--from-scratch", "-o", "after")
    before, after = (ModelFiles.read(Path(each)).arrays for each in ("before", "after"))
    assert before.keys() == after.keys()
    assert all(np.allclose(before[name], after[name], atol=1e-5) for name in before)  # float32 sums vary by thread


def test_a_new_engine_gets_tool_models_of_its_own_and_the_confidence_is_carried_over(run, photos, monkeypatch):
    install_engine(monkeypatch, "filler", EngineSpec(build=lambda _: Filler(), forecasts_like="sam2"))
    write_models("start", 1)
    write_confidence("start", "grabcut", 1)
    monkeypatch.setenv("SUFFICE_MODELS", "start")
    make_set(photos, 16)
    Path("data/discs/labels.csv").unlink()
    report = json.loads(run("train", "data", "--engine", "filler", "-o", "models", "--json").out)
    assert all(contest["error_before"] is not None for contest in report["models"])  # the stand-in's

    trained = Workspace().models(Settings(engine="filler", models=Path("models")))
    assert trained.forecaster.modelled_engine() == "filler"
    assert Path("models/confidence.json").read_text() == Path("start/confidence.json").read_text()


def test_too_little_data_is_refused(run, photos):
    assert "There are no images in ." in run("train", ".", check=False).refusal
    assert "is labelled" in run("train", photos["flower"].parent, check=False).refusal
    make_set(photos, 9)
    assert "Found masks (3 to train on, 6 held out)" in run("train", "data", check=False).refusal


def test_logistic_regression_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    features = random.uniform(-1, 1, (300, 3))
    labels = random.random(300) < 1 / (1 + np.exp(-features @ [2, -1, 0] - 0.5))
    ours = regression.fit_logistic(regression.untrained(features), features, labels, np.full(3, 0.5))
    theirs = LogisticRegression(C=0.5, tol=1e-8).fit(ours.terms(features)[:, :-1], labels)
    assert ours.weights == pytest.approx([*theirs.coef_[0], *theirs.intercept_], abs=0.01)


def test_features_that_tell_nothing_give_chances_near_the_true_share():
    random = np.random.default_rng(0)
    features, ious = random.normal(size=(600, 20)), random.beta(8, 2, 600)
    start, variances = regression.untrained(features), np.full(20, 0.005)
    fitted, unseen = regression.cross_fit(start, features, grade(ious), variances, np.arange(600) % 5)
    chances = ToolModel(fitted, np.quantile(grade(ious) - unseen, levels())).chances(
        random.normal(size=(200, 20)), 0.85
    )
    assert chances.mean() == pytest.approx((ious >= 0.85).mean(), abs=0.03) and chances.std() < 0.08


@given(st.floats(0, 1), st.floats(0.01, 0.98))
def test_chances_fall_as_the_threshold_rises_and_expectations_undo_the_grade(iou, quality):
    unused = Linear(np.zeros(0), np.ones(0), np.zeros(1))
    model = ToolModel(unused, levels() * 2 - 1)
    assert 0 < model.chance(grade(iou), quality + 0.01) <= model.chance(grade(iou), quality) < 1
    assert ToolModel(unused, levels() * 0).expected_iou(grade(iou)) == pytest.approx(iou, abs=1e-9)
