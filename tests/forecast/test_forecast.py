import csv
import json
import shutil
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import safetensors.numpy
from transformers import Dinov2Config

from suffice.forecast import manifest
from suffice.forecast.tool_features import ImageView
from tests.support.models import write_models
from tests.support.plans import forecast_of


@pytest.fixture
def passes(monkeypatch, tmp_path):
    """An empty store, and a list that grows with every image that is really forecast."""
    monkeypatch.setenv("SUFFICE_HOME", str(tmp_path / "home"))
    seen, whole = [], ImageView.whole
    monkeypatch.setattr(ImageView, "whole", lambda image, backbone: seen.append(image.shape) or whole(image, backbone))
    return seen


def folder(photos, **names):
    for photo, name in names.items():
        Path("images", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(photos[photo], Path("images", name))
    return "images"


@pytest.mark.parametrize(("box", "contour", "tool"), [(0.5, 0.1, "box"), (0.4, 0.6, "contour"), (0.4, 0.4, "polygon")])
def test_the_cascade_takes_the_quickest_likely_tool(box, contour, tool):
    assert forecast_of(0, box, contour).tool == tool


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
    assert list(rows[0]) == ["image", "ambiguity", "p_box", "p_contour", "tool", "iou_box", "iou_contour"]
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
    run("forecast", "images", "--quality", "0.7")
    assert len(passes) == 3
    write_models("other", 2)
    monkeypatch.setenv("SUFFICE_MODELS", "other")
    run("forecast", "images")
    assert len(passes) == 5


def test_one_image_gets_a_sentence_and_a_picture(run, photos):
    said = run("forecast", photos["flower"], "--explain", "why.png").out
    assert said.startswith("The image probably shows one clear object") and "use a box" in said
    assert run("forecast", photos["coins"]).out.startswith("People may pick different objects")
    red, green, blue = np.moveaxis(np.array(PIL.Image.open("why.png").convert("RGB")), 2, 0)
    assert ((red == 255) & (green == 212) & (blue == 59)).sum() > 300  # the estimate's outline, beyond its key


def test_a_higher_quality_lowers_the_chances_and_leaves_the_expected_iou(run, photos):
    low, high = (json.loads(run("forecast", photos["coffee"], "--quality", q, "--json").out)[0] for q in (0.6, 0.97))
    assert low["p_box"] > high["p_box"] + 0.3 and low["p_contour"] > high["p_contour"] + 0.3
    assert low["iou_box"] == high["iou_box"] and 0.6 < low["iou_contour"] < 0.97


def test_a_box_is_forecast_for_what_it_holds(run, photos):
    def chance(box):
        return json.loads(run("forecast", photos["flower"], "--box", box, "--json").out)[0]["p_box"]

    assert chance("160,75,454,380") > 0.8 and chance("10,170,140,380") < 0.5
    assert "no pixel" in run("forecast", photos["flower"], "--box", "700,0,800,50", check=False).refusal


def test_an_explanation_needs_one_image_and_spares_it(run, photos):
    folder(photos, coffee="a.png")
    assert "need one image" in run("forecast", "images", "--explain", "why.png", check=False).refusal
    for flag in ("--explain", "-o"):
        assert "would overwrite" in run("forecast", "images/a.png", flag, "images/a.png", check=False).refusal


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("models.json", '{"format": 99}', "newer Suffice"),
        ("models.json", "[", "damaged"),
        (manifest.HEADS, "", "damaged"),
    ],
)
def test_models_that_cannot_be_used_are_named(run, photos, monkeypatch, file, content, message):
    shutil.copytree(manifest.SHIPPED, "other")
    Path("other", file).write_text(content)
    monkeypatch.setenv("SUFFICE_MODELS", "other")
    assert message in run("forecast", photos["flower"], check=False).refusal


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


@pytest.mark.parametrize("fault", ["another model", "cut short", "a broken download"])
@pytest.mark.parametrize("variable", ["SUFFICE_BACKBONE", "SUFFICE_SAM2"])
def test_a_wrong_or_broken_model_file_is_named(run, photos, monkeypatch, tmp_path, variable, fault):
    def interrupted(*_, **__):
        raise EOFError("peer closed connection")  # the HTTP libraries' own errors are no OSError either

    Path("model").mkdir()
    Dinov2Config(hidden_size=384, num_attention_heads=6, num_hidden_layers=1).save_pretrained("model")
    weights = safetensors.numpy.save({"classifier.weight": np.zeros((100, 100), np.float32)})
    Path("model/model.safetensors").write_bytes(weights[:1000] if fault == "cut short" else weights)
    monkeypatch.setenv("SUFFICE_HOME", str(tmp_path))
    if fault == "a broken download":
        monkeypatch.setattr("suffice.segment.sam.weights.hf_hub_download", interrupted)
        monkeypatch.setattr("transformers.Dinov2Model.from_pretrained", interrupted)
    else:
        monkeypatch.setenv(variable, "model")
    masking = "segment", photos["flower"], "--box", "1,1,99,99", "-o", "mask.png", "--engine", "sam2"
    command = masking if variable == "SUFFICE_SAM2" else ("forecast", photos["flower"])
    assert variable in run(*command, check=False).refusal
