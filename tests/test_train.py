import json
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import suffice
from suffice.evaluate.datasets import read_examples
from suffice.forecast import manifest
from suffice.forecast.models import Models
from suffice.train import fitting


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    monkeypatch.setattr(fitting, "SALIENCY_STEPS", 40)


def make_set(photos, count, labels=True):
    """Discs on a photograph. Odd images hold three, and count as ambiguous; their masks follow nothing."""
    random, (rows, columns) = np.random.default_rng(0), np.indices((96, 128))
    sky = suffice.load_image(photos["rocket"])
    for name in ("images", "masks"):
        Path("data/discs", name).mkdir(parents=True)
    for number in range(count):
        image = sky[number * 3 :, 100 + number :][:96, :128].copy()
        centres = [(48, 64)] if number % 2 == 0 else [(22, 22), (25, 104), (74, 64)]
        for y, x in centres + random.integers(-5, 5, (len(centres), 2)):
            mask = np.hypot(rows - y, columns - x) < (16 if number % 2 else 30)
            image[mask] = (230, 120, 20)
        if number % 2:
            mask = np.abs(rows - columns) < 3
        PIL.Image.fromarray(image).save(f"data/discs/images/{number}.png")
        PIL.Image.fromarray(mask).save(f"data/discs/masks/{number}.png")
    splits = "".join(f"{n},{'tune' if n < count - 6 else 'test'}\n" for n in range(count))
    Path("data/discs/split.csv").write_text("id,split\n" + splits)
    if labels:
        Path("data/discs/labels.csv").write_text("id,ambiguous\n" + "".join(f"{n},{n % 2}\n" for n in range(count)))


def test_trained_models_learn_the_labels_and_serve_forecasts(run, photos, monkeypatch):
    make_set(photos, 22)
    report = json.loads(run("train", "data", "-o", "models", "--json").out)
    assert {score["model"]: (score["images"], score["auc"]) for score in report["scores"]}["ambiguity"] == (6, 1)
    assert {score["model"]: score["auc"] for score in report["scores"]}["box"] == 1
    assert sorted(path.name for path in Path("models").iterdir()) == ["heads.safetensors", "models.json"]

    monkeypatch.setenv("SUFFICE_MODELS", "models")
    one, three = (json.loads(run("forecast", f"data/discs/images/{n}.png", "--json").out)[0] for n in (20, 21))
    assert one["ambiguity"] < 0.5 < three["ambiguity"]
    assert one["p_box"] > three["p_box"]


def test_without_ambiguity_labels_only_the_tool_models_change_and_test_images_have_no_say(run, photos):
    make_set(photos, 16, labels=False)
    assert "too few ambiguity labels" in run("train", "data/discs", "-o", "models").err
    trained = Models.load(Path("models")).tools
    assert Path("models", manifest.HEADS).read_bytes() == (manifest.SHIPPED / manifest.HEADS).read_bytes()
    shipped = Models.load(manifest.SHIPPED).tools
    assert trained["grabcut"] != shipped["grabcut"] and trained["sam2"] == shipped["sam2"]

    Path("data/discs/masks/14.png").write_bytes(Path("data/discs/masks/15.png").read_bytes())
    run("train", "data/discs", "-o", "models")
    assert Models.load(Path("models")).tools == trained


def test_a_group_stays_on_one_side_of_the_split(photos):
    make_set(photos, 40)
    Path("data/discs/split.csv").unlink()
    Path("data/discs/groups.csv").write_text("id,group\n" + "".join(f"{n},g{n // 2}\n" for n in range(40)))
    sides = {(example.group, example.is_test) for example in read_examples([Path("data")])}
    assert len(sides) == 20 and {is_test for _, is_test in sides} == {True, False}


def test_too_little_data_is_refused(run, photos):
    assert "holds no data set" in run("train", ".", check=False).refusal
    make_set(photos, 9)
    assert "Found 3 and 3" in run("train", "data", check=False).refusal
