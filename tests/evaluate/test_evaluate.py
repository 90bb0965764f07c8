import json
from pathlib import Path

import pytest

from suffice.evaluate.masks import MaskTrial, summarize
from tests.support.discs import make_set


def test_scores_are_those_worked_out_by_hand():
    rows = (0.9, 0.8, 1), (0.7, 0.85, 2), (0.5, 0.45, 9)
    box, contour = summarize([*(MaskTrial("set", "box", *row) for row in rows), MaskTrial("set", "contour", 1, 1, 1)])
    assert (box.images, box.iou, box.confidence_error, box.confidence_auc, box.seconds) == pytest.approx(
        (3, 0.7, 0.1, 0.5, 2)
    )
    assert contour.confidence_auc is None


def test_the_command_scores_the_test_half_or_a_whole_set_without_one(run, photos):
    def images(*arguments):
        return [score["images"] for score in json.loads(run("evaluate", "masks", "data", "--json", *arguments).out)]

    make_set(photos, 10)
    assert (images(), images("--split", "tune"), images("--split", "all", "--limit", "7")) == ([6, 6], [4, 4], [7, 7])
    Path("data/discs/split.csv").unlink()
    assert images() == [10, 10]


@pytest.mark.slow
def test_a_broken_image_is_named_and_the_rest_are_scored(run, photos):
    make_set(photos, 6)
    for number in 1, 3, 5:  # only the single discs are left
        Path(f"data/discs/images/{number}.png").write_text("broken")
    outcome = run("evaluate", "masks", "data", "--engine", "sam2")
    assert "discs/3 is left out" in outcome.err
    prompt, dataset, images, score, *_ = outcome.out.splitlines()[1].split()
    assert (prompt, dataset, images) == ("box", "discs", "3") and float(score) > 0.9
