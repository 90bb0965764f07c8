import json
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from suffice.datasets import read_examples
from suffice.evaluate import layout
from suffice.evaluate.instances import course
from suffice.evaluate.recordings import Ending, mask_of, record
from suffice.propose import fitting
from suffice.runtime.progress import silent
from suffice.segment import EngineSpec
from suffice.workspace import Workspace
from tests.support import scenes
from tests.support.discs import make_set
from tests.support.models import Filler, install_engine

pytestmark = pytest.mark.slow


def table(run, *arguments):
    (rows,) = json.loads(run("evaluate", *arguments, "--json").out).values()
    return rows


def with_classes(photos):
    make_set(photos, 14, held_out=14)
    groups = "".join(f"{n},{'band' if n % 2 else 'disc'}\n" for n in range(14))
    Path("data/discs/groups.csv").write_text("id,group\n" + groups)


def test_good_cheap_masks_train_as_well_as_polygons(photos, run):
    with_classes(photos)
    rows = {row["class"]: row for row in table(run, "recognition", "data/discs")}
    disc = rows["discs/disc"]
    assert set(rows) == {"discs/disc", "discs/band"} and disc["images"] == 7
    assert disc["tight"] > 0.9 and disc["cascade"] == pytest.approx(disc["tight"], abs=0.03)
    # The discs' chances lie near one half, so the processor's rounding decides how many the cascade gives a polygon.
    assert 0 < disc["cascade_saves"] <= disc["scheduler_saves"]
    assert 0.5 < disc["scheduler_saves"] <= 1 - 7 / 54 + 0.001


def test_the_classifier_really_learns_from_the_engines_masks(photos, run, monkeypatch):
    class Inverted(Filler):
        def segment(self, image, prompt=None, clicks=()):
            found = super().segment(image, prompt, clicks)
            return type(found)(~found.mask, found.confidence)

    with_classes(photos)
    install_engine(monkeypatch, "inverted", EngineSpec(build=lambda _: Inverted(0.99), forecasts_like="grabcut"))
    disc, _ = table(run, "recognition", "data/discs", "--engine", "inverted")
    assert disc["tight"] > 0.9 and disc["cascade"] < 0.2


def test_a_set_without_a_class_of_five_images_is_refused(photos, run):
    make_set(photos, 4, held_out=4)
    assert "No class has 5 images" in run("evaluate", "recognition", "data/discs", check=False).refusal


def test_a_recorded_mask_can_be_made_again(photos):
    make_set(photos, 2, held_out=2)
    workspace = Workspace()
    engine, endings = workspace.models(workspace.settings).engine, []
    for example, recording in record(read_examples(["data/discs"]), workspace, workspace.settings, silent).items():
        image, marks = example.load()
        (truth,) = marks.truths
        for ending in [*map(Ending, ("box", "contour", "polygon")), *(Ending(s, True) for s in recording.clicked)]:
            mask = mask_of(ending, image, truth, example.prompts(truth), engine)
            assert truth.iou(mask) == pytest.approx(recording.iou_after(ending))
            endings.append(ending)
    assert any(ending.is_clicked for ending in endings)


def test_the_proposer_learns_instances_from_each_kind_of_mask(photos, run, monkeypatch):
    monkeypatch.setattr(fitting, "FEWEST_STEPS", 40)
    monkeypatch.setattr(fitting, "MOST_STEPS", 40)
    monkeypatch.setattr(course, "LESSONS", ())
    data = scenes.write_coco([scenes.scene(photos, number) for number in range(13)], "scenes.json")
    assert "--scored lowers" in run("evaluate", "recognition", data, check=False).refusal
    rows = table(run, "recognition", data, "--scored", 2)
    assert [row["class"].rpartition("/")[2] for row in rows] == ["Ball", "Tile"]
    assert all(min(row["tight"], row["cascade"], row["scheduler"]) > 0.5 and row["cascade_saves"] > 0.3 for row in rows)


def test_the_sheet_shows_the_engines_masks(photos, run):
    make_set(photos, 4, held_out=4)
    assert "among 4 images" in run("evaluate", "sheet", "data/discs").out
    pixels = np.array(PIL.Image.open("suffice-plots/sheet-grabcut.png").convert("RGB")).astype(int)
    tinted_disc = (np.array([30, 220, 60]) + np.array([255, 0, 255])) // 2
    assert (np.abs(pixels - tinted_disc).max(axis=2) < 4).sum() > 1000


def test_shares_come_from_labels_where_there_are_any(photos, run):
    make_set(photos, 5, name="labelled")
    make_set(photos, 3, name="bare", labels=False)
    rows = {row.pop("set"): row for row in table(run, "shares", "data")}
    assert rows["labelled"] == {"labelled": 5, "forecast": 0, "ambiguous": 0.4}
    forecasts = json.loads(run("forecast", "data/bare/images", "--json").out)
    expected = np.mean([row["ambiguity"] for row in forecasts])
    assert rows["bare"] == {"labelled": 0, "forecast": 3, "ambiguous": pytest.approx(expected, abs=0.001)}


def test_alike_features_get_neighbouring_cells_of_their_own():
    clusters = np.arange(48) % 3
    cells = layout.cells(np.eye(3)[clusters] * 10 + np.random.default_rng(0).normal(size=(48, 3)))
    distances = np.linalg.norm(cells[:, None] - cells, axis=2)
    is_alike = clusters[:, None] == clusters
    assert len(np.unique(cells, axis=0)) == 48 and distances[is_alike].mean() < 0.7 * distances[~is_alike].mean()


def test_a_folder_and_its_forecasts_give_the_same_map(copies, run):
    folder = copies("coffee", "flower", "rocket", "chelsea", "coffee2")[0].parent
    (folder / "broken.jpg").write_bytes(b"no image")
    placed = json.loads(run("evaluate", "map", folder, "--json").out)
    assert len({(image["row"], image["column"]) for image in placed}) == 5
    assert PIL.Image.open("ambiguity-map.png").width >= 600
    run("forecast", folder, "-o", "forecasts.csv")
    assert json.loads(run("evaluate", "map", "forecasts.csv", "--images", folder, "--json").out) == placed
    assert "at least 4 images" in run("evaluate", "map", folder, "--limit", 3, check=False).refusal
