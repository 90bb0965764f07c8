import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

import suffice
from suffice.segment.boxes.network import shipped_network
from suffice.segment.tuning import BOXES_FILE
from suffice.train import box_network, outlines
from tests.support.discs import make_set

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("short_training")]
ROWS, COLUMNS = np.indices((96, 128))
DISTANCE = np.hypot(ROWS - 48, COLUMNS - 64)
DISC, SQUARE = DISTANCE < 30, (np.abs(ROWS - 48) < 30) & (np.abs(COLUMNS - 64) < 30)


def outline_discs(photos, earlier, held_out):
    """Make a set of green discs, whose team has drawn those two masks around them."""
    make_set(photos, 20, labels=False)
    for number in range(20):
        path = f"data/discs/images/{number}.png"
        image = cv2.imread(path)
        image[:] = image[:, :1]
        image[DISC] = 60, 220, 30
        cv2.imwrite(path, image)
        cv2.imwrite(path.replace("images", "masks"), (earlier if number < 14 else held_out) * np.uint8(255))


def contest(run):
    report = json.loads(run("train", "data", "-o", "models", "--no-propose", "--json").out)
    return next(each for each in report["models"] if each["model"] == "outlines")


@pytest.fixture(autouse=True)
def enough_steps(short_training, monkeypatch):
    monkeypatch.setattr(outlines, "FEWEST_STEPS", 60)
    monkeypatch.setattr(outlines, "MOST_STEPS", 60)


def test_the_engine_learns_a_team_that_leaves_a_margin(run, photos, monkeypatch):
    outline_discs(photos, DISTANCE < 35, DISTANCE < 35)
    image, box = suffice.load_image("data/discs/images/19.png"), suffice.Box(28, 12, 100, 84)
    before = suffice.load_engine().segment(image, box).mask.sum()
    result = contest(run)
    assert result["replaced"] and result["error_after"] < result["error_before"] / 2
    monkeypatch.setenv("SUFFICE_MODELS", "models")
    after = suffice.load_engine().segment(image, box).mask.sum()
    assert abs(after - np.pi * 35**2) < abs(before - np.pi * 35**2) / 2


def test_a_way_of_outlining_that_loses_on_the_held_out_masks_is_not_kept(run, photos):
    outline_discs(photos, SQUARE, DISC)
    assert not contest(run)["replaced"]
    assert not Path("models", BOXES_FILE).exists()


@pytest.mark.parametrize("name", ["grabcut", "sam2"])
def test_the_network_that_is_trained_is_the_one_that_serves(name):
    network = shipped_network(name)
    planes = np.random.default_rng(0).normal(size=(64, 64, network.arrays["first.weight"].shape[1])).astype(np.float32)
    model = box_network._Trainable(planes.shape[2], is_fresh=False)
    model.take(network)
    with torch.no_grad():
        trained = model(torch.tensor(planes).permute(2, 0, 1)[None])[0]
    np.testing.assert_allclose(network.odds(planes), trained, rtol=1e-3, atol=1e-2)
    assert model.network().digest == network.digest
