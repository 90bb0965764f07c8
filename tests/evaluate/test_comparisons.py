import json
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

from suffice.evaluate import ambiguity, statistics, tools
from suffice.evaluate.comparison import MEAN, OURS, Comparison, Guesses, standings
from suffice.evaluate.papers import fine_tuning, imagenet
from suffice.evaluate.replay import cascade, replay
from tests.support.discs import make_set

pytestmark = pytest.mark.slow
SECONDS = np.array([7, 20, 54])


def record(monkeypatch, module, name):
    """The names of the samples that each call of that function trains on."""
    calls, real = [], getattr(module, name)

    def recorded(samples, *more):
        calls.append({each.example.name for each in samples})
        return real(samples, *more)

    monkeypatch.setattr(module, name, recorded)
    return calls


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans(), st.integers(0, 3)), min_size=2, max_size=30))
def test_auc_and_average_precision_are_scikit_learns(rows):
    scores, labels, counts = (np.array(column) for column in zip(*rows, strict=True))
    assume(len(set(labels[counts > 0])) == 2)
    repeated = labels.repeat(counts), scores.repeat(counts)
    assert statistics.auc(scores, labels, counts[None]) == pytest.approx(roc_auc_score(*repeated))
    assert statistics.average_precision(scores, labels, counts[None]) == pytest.approx(
        average_precision_score(*repeated)
    )


def test_calibration_error_is_that_worked_out_by_hand():
    chances, outcomes = np.array([0.12, 0.18, 0.92, 1, 0.96]), np.array([0, 1, 1, 1, 1], bool)
    assert statistics.calibration_error(chances, outcomes) == pytest.approx((2 * 0.35 + 3 * 0.04) / 5)
    assert statistics.calibration_floor(np.full(100, 0.5)) == pytest.approx(0.04, abs=0.005)


def test_intervals_are_paired_and_widen_when_images_come_in_groups():
    random = np.random.default_rng(0)
    labels = random.random(40) < 0.5
    scores = (labels + random.normal(size=40)).repeat(10)
    methods = {OURS: Guesses(scores), "twin": Guesses(scores * 2), "inverse": Guesses(-scores)}

    def compared(groups):
        return standings(Comparison("?", np.full(400, "set"), groups, labels.repeat(10), methods))

    (ours, twin, inverse), (ungrouped, *_) = compared(np.arange(400) // 10), compared(np.arange(400))
    assert twin.lead == (0, 0, 0) and inverse.lead.value == pytest.approx(2 * ours.auc.value - 1, abs=1e-3)
    assert ours.auc.high - ours.auc.low > 2.5 * (ungrouped.auc.high - ungrouped.auc.low)


def test_a_replay_rewards_a_true_forecast_and_punishes_a_false_one():
    sufficed = np.array([[1, 1], [0, 1], [0, 0], [0, 0]] * 25, bool)
    for true, false in zip(
        replay(sufficed * 1.0, sufficed, SECONDS), replay(1.0 - sufficed, sufficed, SECONDS), strict=True
    ):
        assert true.planned > true.random == false.random > false.planned
    assert cascade(sufficed * 1.0, np.full((100, 2), 0.9), SECONDS) == pytest.approx(((7 + 20 + 54 + 54) / 4, 0.95))


@pytest.mark.usefixtures("short_training")
def test_tools_are_compared_on_images_that_nothing_was_trained_on(run, photos, monkeypatch):
    make_set(photos, 22, name="sky", held_out=20)
    make_set(photos, 20, name="$fur^{", held_out=20, photo="chelsea")
    trained_on = record(monkeypatch, tools, "fit_saliency")
    tables = json.loads(run("evaluate", "tools", "data", "--prompts", "paper", "--folds", "2", "--json").out)

    assert [{name.partition("/")[0] for name in each} for each in trained_on[:2]] == [{"sky"}, {"$fur^{"}]
    assert trained_on[2] & trained_on[3] == {"sky/0", "sky/1"}  # the tune side
    found = {row["method"]: row for row in tables["grabcut, box, across sets"] if row["dataset"] == MEAN}
    baselines = ["Global features", "Effort Prediction", "Otsu", "Random"]
    assert list(found) == [OURS, tools.BOXED, "Paper", "Paper, GT-Input", *baselines]
    seconds = {row["method"]: row["sky (20)"] for row in tables["grabcut, within a set: seconds an image for IoU 0.9"]}
    assert list(seconds) == list(found) and seconds[OURS] < seconds["Random"]
    assert found[OURS]["images"] == 40 and min(found[each]["auc"][0] for each in (OURS, "Paper, GT-Input")) > 0.9
    assert found["Random"]["lead"][1] > 0 and found["Otsu"]["calibration_error"] is None
    assert len(tables["grabcut, within a set: the paper's feature weights"]) == 17
    assert [PIL.Image.open(each).format for each in Path("suffice-plots").iterdir()] == ["PNG"] * 6


@pytest.mark.usefixtures("short_training")
def test_ambiguity_is_compared_on_images_that_nothing_was_trained_on(run, photos, monkeypatch):
    make_set(photos, 22, held_out=20)
    monkeypatch.setattr(fine_tuning, "EPOCHS", 4)
    trained_on = record(monkeypatch, ambiguity, "fit_ambiguity")
    _, header, *rows = run("evaluate", "ambiguity", "data", "--folds", "2", "-o", "plots").out.strip().splitlines()

    assert trained_on[0] & trained_on[1] == {"discs/0", "discs/1"}
    aucs = {row[header.index("method") : header.index("images")].strip(): row[header.index("auc") :] for row in rows}
    learned = OURS, "SVM on VGG16", "Fine-tuned VGG16", "SVM on GIST"
    assert len(aucs) == 11 and all(float(aucs[each][:5]) > 0.8 for each in learned), aucs
    assert Path("plots/one-clear-object.png").is_file() and Path("plots/ambiguity-sheet.png").is_file()


@pytest.mark.usefixtures("short_training")
def test_judgments_serve_as_labels_and_are_counted_against_drawings(run, photos, monkeypatch):
    make_set(photos, 20, labels=False, held_out=20)
    monkeypatch.setattr(fine_tuning, "EPOCHS", 1)
    votes = "".join(f"{n},{judge},{'no' if n % 2 else 'yes'}\n" for n in range(20) for judge in "abc")
    Path("votes.csv").write_text("id,judge,same_object\n" + votes)
    boxes = "".join(f"{n},{person},0,0,50,50\n" for n in range(3) for person in "ab")
    Path("data/discs/boxes.csv").write_text("id,annotator,x0,y0,x1,y1\n" + boxes)
    monkeypatch.setattr(imagenet, "hf_hub_download", None)  # as on a machine that reaches no hub
    outcome = run("evaluate", "ambiguity", "data", "--judgments", "votes.csv", "--folds", "2", "--json")
    (ours, *others), (counts,) = json.loads(outcome.out).values()
    assert len(others) == 7 and "SVM on VGG16" not in outcome.out
    assert ours["images"] == 20 and ours["auc"][0] > 0.9
    assert counts == {"both": 0, "judges_only": 1, "drawings_only": 0, "neither": 2}


def test_a_set_too_small_to_compare_is_refused(run, photos):
    make_set(photos, 8)
    assert "discs has 6 images with masks to score" in run("evaluate", "tools", "data", check=False).refusal
