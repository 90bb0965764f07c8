import csv
import json
import shutil
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from suffice.forecast import manifest
from suffice.forecast.backbone import Backbone
from suffice.projects import Forecast


@pytest.fixture
def passes(monkeypatch, tmp_path):
    """An empty store, and a list that grows with every pass through the real backbone."""
    monkeypatch.setenv("SUFFICE_HOME", str(tmp_path / "home"))
    seen, tokens = [], Backbone.tokens
    monkeypatch.setattr(Backbone, "tokens", lambda self, image: seen.append(image.shape) or tokens(self, image))
    return seen


def folder(photos, **names):
    for photo, name in names.items():
        Path("images", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(photos[photo], Path("images", name))
    return "images"


@pytest.mark.parametrize(("box", "contour", "tool"), [(0.5, 0.1, "box"), (0.4, 0.6, "contour"), (0.4, 0.4, "polygon")])
def test_the_cascade_takes_the_quickest_likely_tool(box, contour, tool):
    assert Forecast(0, box, contour).tool == tool


def test_the_shipped_models_tell_a_lone_flower_from_a_cluttered_garage(run, photos):
    rows = json.loads(run("forecast", folder(photos, flower="a.jpg", motorcycle_left="b.png"), "--json").out)
    flower, garage = rows
    assert flower["tool"] == "box" and garage["tool"] != "box"
    assert flower["ambiguity"] < 0.3 and flower["ambiguity"] < garage["ambiguity"]


def test_a_folder_as_people_keep_it(run, photos):
    folder(photos, flower="sub/Blüte.JPG", coffee="=cup.png", rocket=".thumbnails/rocket.jpg")
    Path("images/notes.txt").write_text("stray")
    Path("images/broken.jpg").write_text("not an image")
    outcome = run("forecast", "images", "-o", "forecasts.csv")

    rows = list(csv.DictReader(Path("forecasts.csv").read_text().splitlines()))
    assert list(rows[0]) == ["image", "ambiguity", "p_box", "p_contour", "tool"]
    assert [row["image"] for row in rows] == ["'=cup.png", "sub/Blüte.JPG"]
    assert "broken.jpg is not a JPEG" in outcome.err and "Forecasting: 3/3" in outcome.err
    assert "1 unreadable" in run("plan", "images", "--budget", "1m").out


def test_nothing_is_computed_twice(run, photos, passes, monkeypatch):
    first = run("forecast", folder(photos, flower="a.jpg", coffee="b.png")).out
    assert len(passes) == 2
    Path("images/a.jpg").rename("images/a2.jpg")
    assert run("forecast", "images").out == first.replace("a.jpg", "a2.jpg")
    assert len(passes) == 2

    run("forecast", folder(photos, rocket="b.png"))  # new content under an old name
    assert len(passes) == 3
    shutil.copytree(manifest.SHIPPED, "other")
    Path("other/models.json").write_text(Path("other/models.json").read_text() + "\n")
    monkeypatch.setenv("SUFFICE_MODELS", "other")
    run("forecast", "images")
    assert len(passes) == 5


def test_odd_images_get_a_forecast(run):
    Path("images").mkdir()
    for height, width in (1, 1), (2, 900), (900, 3), (64, 64):
        PIL.Image.fromarray(np.full((height, width), 7, np.uint8)).save(f"images/{height}x{width}.png")
    rows = json.loads(run("forecast", "images", "--json").out)
    assert len(rows) == 4
    assert all(0 <= row[name] <= 1 for row in rows for name in ("ambiguity", "p_box", "p_contour"))


def test_sources_with_nothing_to_forecast_are_refused(run):
    assert "nowhere does not exist" in run("forecast", "nowhere", check=False).refusal
    assert "holds no images" in run("forecast", ".", check=False).refusal
    Path("broken.jpg").touch()
    assert "No image could be read" in run("forecast", ".", check=False).refusal


@pytest.mark.usefixtures("passes")
@pytest.mark.parametrize("variable", ["SUFFICE_BACKBONE", "SUFFICE_MODELS"])
def test_a_missing_model_names_its_setting(run, photos, monkeypatch, variable):
    monkeypatch.setenv(variable, "nowhere")
    assert variable in run("forecast", photos["flower"], check=False).refusal
