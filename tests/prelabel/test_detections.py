"""A team's own detections, proposed in new tasks."""

import json
import unicodedata
from dataclasses import replace
from pathlib import Path

import pytest

from tests.label_studio.helpers import advice_in, class_of, mask_of, of_type
from tests.support.scenes import scene, write_coco

pytestmark = pytest.mark.slow


def test_the_files_own_masks_are_proposed_whichever_way_their_names_are_composed(run, photos):
    new = replace(scene(photos, 0), name="café.png")
    new.save("new")
    Path("model").mkdir()
    write_coco([replace(new, name=unicodedata.normalize("NFD", new.name))], "model/found.json", score=0.7)
    run("prelabel", "new", "--detections", "model/found.json", "--kind", "instances", "--accept", "-o", "tasks.json")
    (task,) = json.loads(Path("tasks.json").read_text())
    results = task["predictions"][0]["result"]
    found = [(class_of(result), mask_of(result).tolist()) for result in of_type(results, "brushlabels")]
    assert found == [(label, mask.tolist()) for label, mask in new.objects] and "annotations" not in task
    assert advice_in(results).startswith("Check the 2 proposed objects")


def test_detections_of_other_images_are_refused(run, photos):
    scene(photos, 0).save("new")
    write_coco([scene(photos, 1)], "found.json")
    refused = run("prelabel", "new", "--detections", "found.json", "-o", "tasks.json", check=False)
    assert "names none of the images" in refused.refusal
