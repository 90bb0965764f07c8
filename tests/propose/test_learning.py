"""The proposer with its real networks. The first test that needs it trains it."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from cvat_sdk.auto_annotation import annotate_task

from suffice import SufficeError
from suffice.domain.proposals import CheckPrices
from suffice.domain.submissions import MarkedObject
from suffice.imaging.patches import Patch
from suffice.propose import decoding, fitting
from suffice.propose.encoder import TILE
from suffice.propose.learning import learn
from suffice.propose.network import Maps
from suffice.propose.trained import FILE, TrainedModel
from suffice.runtime.progress import silent
from suffice.settings import load_settings
from suffice.workspace import Workspace
from suffice_cvat.functions import detector
from tests.cvat.functions.test_functions import deployed
from tests.cvat.helpers import Project, stand_in
from tests.label_studio.helpers import advice_in, class_of, mask_of
from tests.support.scenes import CLASSES, scene, write_coco

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("proposer")]
PRICES = CheckPrices(check=2, draw=7)
LEARNED, NEW, EMPTY = range(9), (10, 11), 13


@pytest.fixture(autouse=True)
def proposing(monkeypatch):
    monkeypatch.delenv("SUFFICE_PROPOSE")
    monkeypatch.setattr(fitting, "FEWEST_STEPS", 40)
    monkeypatch.setattr(fitting, "MOST_STEPS", 40)


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    return tmp_path_factory.mktemp("trained")


@pytest.fixture
def models(run, photos, kept):
    """A folder from `suffice train`, on Suffice's own export of masks that people accepted."""
    if not (kept / FILE).exists():
        scenes = [scene(photos, number) for number in LEARNED]
        done = run("train", write_coco(scenes, "export.json", tool="box", confidence=0.9, support=1), "-o", kept)
        assert "has learned from 9 images" in done.out and "The forecast models stay as they are" in done.err
    return shutil.copytree(kept, Path("models").absolute())


def proposer_in(models, kind="instances"):
    settings = load_settings().updated({"models": models, "kind": kind})
    return Workspace(settings).proposer(None, settings)


def found_in(task):
    results = [result for result in task["predictions"][0]["result"] if result["type"] == "brushlabels"]
    return [(class_of(result), mask_of(result)) for result in results]


def test_perfect_maps_of_hundreds_of_objects_on_several_tiles_decode_to_those_objects():
    places = [(top, left) for top in range(3, TILE - 20, 29) for left in range(5, 2 * TILE - 25, 29)]
    objects = [MarkedObject(Patch(*place, np.ones((14, 22), bool)), "ab"[sum(place) % 3 % 2]) for place in places]
    wanted = fitting.Targets.of(objects, ["a", "b"], TILE, 2 * TILE)
    classes = 9 * torch.eye(2)[wanted.classes]
    found = decoding.candidates(Maps(wanted.bell.logit(1e-3), wanted.bell, wanted.sides.log(), classes))
    decoded = {(*(each.box * TILE).round().astype(int).tolist(), "ab"[each.label]) for each in found}
    assert len(objects) == 450 and decoded == {(*vars(each.patch.box).values(), each.label) for each in objects}


def test_new_images_get_their_objects_with_either_engine_and_an_empty_one_is_known(models, photos, engine):
    proposer = proposer_in(models)
    for new in (scene(photos, number) for number in NEW):
        made = proposer.propose(new.image, engine, PRICES)
        found = [(each.label, each.mask.unpack().whole(*made.size)) for each in made.objects]
        assert new.hits(found) == len(new.objects) == len(found)
        assert made.expected == pytest.approx(len(found), abs=1) and made.empty_chance < 0.1
        assert [proposer.classify(new.image, mask, CLASSES) for _, mask in new.objects] == [n for n, _ in new.objects]
    nothing = proposer.propose(scene(photos, EMPTY).image, engine, PRICES)
    assert not nothing.objects and nothing.empty_chance > 0.5


def test_a_new_proposer_is_kept_only_if_it_is_better_on_held_out_answers(models, photos, monkeypatch):
    old, scenes = proposer_in(models), [scene(photos, number) for number in LEARNED]
    swapped = [each.finished(lambda label: CLASSES[label == "Ball"]) for each in scenes]
    lesson = learn(swapped, "instances", old.encoder, PRICES, old, silent)
    assert lesson.is_better and lesson.model.folds == old.model.folds
    monkeypatch.setattr(fitting, "MOST_STEPS", 1)
    lesson = learn([each.finished() for each in scenes], "instances", old.encoder, PRICES, old, silent)
    assert not lesson.is_better and "the earlier one stays" in lesson.summary


def test_prelabel_learns_from_examples_and_its_proposals_are_never_accepted_unseen(run, photos):
    write_coco([scene(photos, number) for number in LEARNED], "finished.json")
    new = {each.name: each for each in (scene(photos, number) for number in (*NEW, EMPTY))}
    for each in new.values():
        each.save("new")
    flags = "--examples", "finished.json", "--kind", "instances", "--accept", "--json"
    figures = json.loads(run("prelabel", "new", "-o", "tasks.json", *flags).out)
    tasks = json.loads(Path("tasks.json").read_text())
    assert figures["proposals"] == 7 and all(name in Path("tasks.config.xml").read_text() for name in CLASSES)
    for task in tasks:
        its, found = new[task["data"]["file"]], found_in(task)
        assert its.hits(found) == len(found) == task["data"]["suffice_proposals"] and "annotations" not in task
        assert advice_in(task["predictions"][0]["result"]).startswith("Check the" if found else "Use a")


def test_a_saved_proposer_runs_on_a_worker_and_proposes_only_the_projects_classes(run, models, photos, monkeypatch):
    monkeypatch.setenv("SUFFICE_MODELS", str(models))
    (new := scene(photos, NEW[0])).save("new")
    masks = '<BrushLabels name="mask" toName="image"><Label value="tile"/></BrushLabels>'
    Path("config.xml").write_text(f'<View><Image name="image" value="$image"/>{masks}</View>')
    run("prelabel", "new", "-o", "tasks.json", "--kind", "instances", "--config", "config.xml", "--workers", 1)
    ((label, mask),) = found_in(*json.loads(Path("tasks.json").read_text()))
    assert label == "tile" and new.hits([("Tile", mask)]) == 1


def test_cvats_detector_gives_the_proposals(models, photos, monkeypatch):
    monkeypatch.setenv("SUFFICE_MODELS", str(models))
    monkeypatch.setenv("SUFFICE_KIND", "instances")
    new, detect = scene(photos, NEW[0]), deployed("detector")
    tag, *shapes = detect(new.save().read_bytes(), threshold=0.5)
    found = []
    for shape in shapes:
        *pixels, left, top, right, bottom = shape["mask"]
        patch = Patch(top, left, np.array(pixels, bool).reshape(bottom - top + 1, right - left + 1))
        found.append((shape["label"], patch.whole(*new.image.shape[:2])))
    assert new.hits(found) == len(found) == 3 and "Check the 3 proposed" in str(tag["attributes"])
    assert len(detect(new.save().read_bytes(), threshold=1)) == 1


def test_cvats_auto_annotation_saves_proposals_that_count_as_nobodys_work(run, models, photos, monkeypatch):
    with stand_in() as cvat:
        monkeypatch.setenv("CVAT_URL", cvat.url)
        monkeypatch.setenv("CVAT_ACCESS_TOKEN", cvat.token)
        labels = [{"name": "Ball", "type": "polygon"}, {"name": "Tile"}, {"name": "Cup"}]
        project = Project(cvat, [scene(photos, NEW[0]).save()], labels)
        run("connect", project.address, "--kind", "instances", "--models", models)
        cvat.client.config.cache_dir = Path("cache")
        annotate_task(cvat.client, project.source.id, detector.create(project=project.id))
        (frame,) = project.jobs(project.source)[0].frames()
        assert sorted(shape["type"] for shape in frame.shapes) == ["mask", "polygon", "polygon"]
        (task,) = Workspace().project(project.address).tasks()
        assert not task.answered and len(task.predicted) == 3 and min(task.predicted) > 0.5


@pytest.mark.parametrize("damage", [lambda content: content[:-100], lambda content: content[:-4] + b"\1\2\3\4", len])
def test_with_a_damaged_proposer_work_goes_on_by_drawing(run, models, photos, monkeypatch, damage):
    (models / FILE).write_bytes(bytes(damage((models / FILE).read_bytes())))
    with pytest.raises(SufficeError, match="is damaged"):
        TrainedModel.read(models / FILE)
    monkeypatch.setenv("SUFFICE_MODELS", str(models))
    scene(photos, NEW[0]).save("new")
    assert "is damaged" in run("prelabel", "new", "-o", "tasks.json", "--kind", "instances").err
    assert not found_in(*json.loads(Path("tasks.json").read_text()))


def test_a_proposer_of_the_other_kind_is_refused_and_too_few_examples_are_reported(run, models, photos):
    with pytest.raises(SufficeError, match="learned for the kind instances"):
        proposer_in(models, "foreground")
    write_coco([scene(photos, number) for number in range(3)], "few.json")
    said = run("prelabel", "images", "--examples", "few.json", "--kind", "instances", "-o", "tasks.json").err
    assert "No proposer is learned from 3 finished images" in said
    assert not any(map(found_in, json.loads(Path("tasks.json").read_text())))


def test_evaluate_scores_the_last_images_beside_a_peer(run, photos):
    write_coco([scene(photos, number) for number in (*LEARNED, *NEW)], "all.json")
    tables = json.loads(run("evaluate", "proposals", "all.json", "--finished", 80, "--scored", 2, "--json").out)
    (row,), (mean,) = tables["sets"], tables["means"]
    assert (row["finished"], row["scored"], row["objects"]) == (9, 2, 7)
    assert row["f1"] == mean["f1"] > 0.9 and row["peer_f1"] > 0.5 and row["hit_iou"] > 0.85
    assert "--scored lowers" in run("evaluate", "proposals", "all.json", check=False).refusal
