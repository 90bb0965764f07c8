"""Splits, filters, and files that lie where their readers look."""

import csv
import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import yaml
from pycocotools.coco import COCO

from suffice.datasets import read_examples
from suffice.imaging.likeness import groups_of, likeness
from suffice.imaging.shapes import iou
from suffice.sources.yolo import label_file
from suffice_label_studio.results import formats
from tests.support.labelled import DISC, YOLO_BOX, answered, coco, objects_in, picture, result, square, write


def task(number):
    """One in ten has the rare class."""
    return answered(
        number, picture(f"photos/{number}.png", number).name, [square("rare" if number % 10 == 3 else "ball")]
    )


def export(run, tasks, *flags):
    return run("export", write("export.json", list(tasks)), "--kind", "instances", "--images", "photos", *flags)


def sides():
    with Path("set/sides.csv").open() as table:
        return {row["image"]: row["side"] for row in csv.DictReader(table)}


def test_a_split_shares_out_each_class_and_stays_as_earlier_tasks_get_their_answers(run):
    export(run, map(task, range(50, 100)), "--split", "80/20", "-o", "set")
    before = sides()
    export(run, map(task, range(100)), "--split", "80/20", "--format", "png", "-o", "set")
    assert before.items() <= sides().items() and Counter(sides().values()) == {"train": 80, "val": 20}
    assert Counter(side for name, side in sides().items() if name.endswith("3.png")) == {"train": 8, "val": 2}
    assert len(list(Path("set/masks/val").iterdir())) == 20 and not Path("set/annotations").exists()


def test_near_duplicates_stay_on_one_side_also_when_they_come_later(run):
    def copy(number):
        original = PIL.Image.open(f"photos/{number}.png")
        (original.transpose(0) if number % 2 else original).save(f"photos/copy{number}.jpg", quality=70)
        return answered(100 + number, f"copy{number}.jpg", [square()])

    tasks = [*map(task, range(20)), *map(copy, range(8))]
    export(run, tasks, "--split", "60/20/20", "-o", "set")
    export(run, [*tasks, *map(copy, range(8, 20))], "--split", "60/20/20", "-o", "set")
    assert all(sides()[f"{number}.png"] == sides()[f"copy{number}.jpg"] for number in range(20))
    assert set(sides().values()) == {"train", "val", "test"}


def test_real_photographs_are_like_their_own_shifted_copies_only(photos):
    images = [np.asarray(PIL.Image.open(path).convert("RGB")) for path in photos.values()]
    groups = groups_of(
        [likeness(np.ascontiguousarray(each)) for image in images for each in (image, image[8::2, 6::2])]
    )
    assert groups[::2] == groups[1::2] and len(set(groups)) == len(images)


def test_a_split_coco_export_is_read_back_with_its_images(run):
    export(run, map(task, range(10)), "--split", "80/20", "--with-images", "-o", "set")
    examples = read_examples(["set/annotations/instances_val.json"])
    assert [each.read_image().shape for each in examples] == [(64, 96, 3)] * 2 and len(read_examples(["set"])) == 10
    export(run, map(task, range(10)), "--split", "80/20", "-o", "coco.json")
    assert objects_in("coco_val.json") == objects_in("set/annotations/instances_val.json")


def test_a_split_says_when_it_could_not_compare_or_fill(run):
    Path("photos").mkdir()
    said = export(run, [answered(1, "gone.png", [square()])], "--split", "80/20", "-o", "set").err
    assert "near-duplicates may be split" in said and "The side val has no image" in said


@pytest.mark.parametrize("split", ["80", "80/30", "100/0", "0.8/0.2", "70/10/10/10"])
def test_shares_that_are_no_split_are_refused(run, split):
    assert "80/20" in run("export", write("export.json", [task(1)]), "--split", split, "-o", "set", check=False).refusal


@pytest.mark.parametrize("split", [(), ("--split", "50/50")])
def test_every_image_is_one_that_ultralytics_reads_with_its_label_where_it_looks(run, split):
    names = "images/a.png", "day/images/b.png", "day/b.png", "c.gif", "images.png", "d.1.jpg"
    for seed, name in enumerate(names):
        picture(f"photos/{name}", seed)
    tasks = [answered(number, name, [square()]) for number, name in enumerate(names)]
    said = export(run, tasks, "--format", "yolo", "--with-images", "-o", "set", *split).err
    described = yaml.safe_load(Path("set/data.yaml").read_text())
    images = {path.absolute() for side in ("train", "val") for path in Path("set", described[side]).rglob("*.*")}
    assert len(images) == len(names) and {path.suffix for path in images} == {".png", ".jpg"}
    assert all(label_file(path).read_text().startswith("0 ") for path in images)
    assert ("validates on the training images" in said) == (not split)

    said = export(run, tasks[1:], "--format", "yolo", "-o", "set", *split).err
    assert "passes over GIFs" in said and "1 files in images/ have no label" in said


def test_cocos_polygons_keep_pieces_and_holes(run):
    mask = DISC.copy()
    mask[24:36, 34:46], mask[50:60, 70:90] = False, True
    Path("photos").mkdir()
    painted = result("brushlabels", formats.encode(mask, "brushlabels") | {"brushlabels": ["ring"]})
    export(run, [answered(1, "one.png", [painted])], "--polygons", "-o", "coco.json")
    read = COCO("coco.json")
    assert len(read.anns[1]["segmentation"]) == 2 and iou(read.annToMask(read.anns[1]).astype(bool), mask) > 0.97


def test_filters_leave_masks_out_and_make_no_image_empty(run):
    for number in range(4):
        picture(f"photos/{number}.png")
    box = result("rectanglelabels", {"x": 19, "y": 12, "width": 46, "height": 69, "rectanglelabels": ["boxed"]})
    tasks = [answered(n, f"{n}.png", each) for n, each in enumerate([[box], [box, square(left=70)], [square()], []])]
    for flags in ["--checked-only"], ["--min-confidence", "1"]:
        said = export(run, tasks, *flags, "-o", "coco.json")
        assert objects_in("coco.json") == {"1.png": ["ball"], "2.png": ["ball"], "3.png": []}
        assert "Filtered out: 2 masks, and 1 task" in said.out and "1 images lose a mask" in said.err
    export(run, tasks, "--min-confidence", "0.5", "-o", "coco.json")
    assert objects_in("coco.json")["0.png"] == ["boxed"]


@pytest.fixture
def boxes():
    lines = {
        "train/a": f"1 {YOLO_BOX}",
        "train/empty": "",
        "train/bad": "1 x",
        "val/b": f"1 {YOLO_BOX}\n0 .85 .8 .2 .3",
    }
    for name, text in lines.items():
        picture(f"boxes/images/{name}.png")
        write(f"boxes/labels/{name}.txt", text)
    picture("boxes/images/train/unlabelled.png")
    return write("boxes/data.yaml", "train: images/train\nval: images/val\nnames: [lawn, ball, unused]").parent


def test_a_yolo_sets_boxes_become_outlines_with_the_same_classes_and_sides(run, boxes):
    said = run("prelabel", boxes, "--format", "yolo", "-o", "masks")
    described = yaml.safe_load(Path("masks/data.yaml").read_text())
    assert described == {"train": "images/train", "val": "images/val", "names": {0: "lawn", 1: "ball", 2: "unused"}}
    examples = {each.id: each.read_objects(64, 96) for each in read_examples(["masks/data.yaml"])}
    assert {name: [each.label for each in found] for name, found in examples.items()} == {
        "images/train/a": ["ball"],
        "images/train/empty": [],
        "images/val/b": ["ball", "lawn"],
    }
    assert iou(examples["images/train/a"][0].patch.whole(64, 96), DISC) > 0.95
    assert "masks/doubtful.jpg shows" in said.out and PIL.Image.open("masks/doubtful.jpg").size == (200, 230)

    run("prelabel", boxes, "--format", "png", "--min-confidence", "0.8", "-o", "masks")
    assert np.unique(PIL.Image.open("masks/masks/images/val/b.png")).tolist() == [0, 2]
    assert not Path("masks/doubtful.jpg").exists()


def test_the_boxes_of_coco_and_of_an_export_become_a_coco_file(run):
    picture("one.png")
    box = result("rectanglelabels", {"x": 19, "y": 12, "width": 46, "height": 69, "rectanglelabels": ["ball"]})
    for content in coco("one.png"), [answered(1, "one.png", [box])]:
        run("prelabel", write("boxes.json", content), "--images", ".", "--format", "coco", "-o", "masks.json")
        assert objects_in("masks.json") == {"one.png": ["ball"]}


def test_a_data_set_is_never_written_over_its_source(run, boxes):
    shutil.copytree(boxes, "before")
    for source in boxes, boxes / "data.yaml":
        assert run("prelabel", source, "--format", "yolo", "-o", boxes, check=False).refusal
    assert Path("boxes/labels/val/b.txt").read_text() == Path("before/labels/val/b.txt").read_text()


def test_a_sets_own_masks_are_proposed_as_they_are(run):
    picture("images/one.png")
    content = coco("..\\upload\\one.png", {"segmentation": [[0, 0, 30, 0, 30, 20, 0, 20]]}, {})
    run("prelabel", write("set.json", content), "--keep-masks", "--url-prefix", "s3://bucket/", "-o", "tasks.json")
    (made,) = json.loads(Path("tasks.json").read_text())
    own, boxed = (formats.decode(each, 64, 96) for each in made["predictions"][0]["result"] if "rle" in each["value"])
    assert made["data"]["image"] == "s3://bucket/one.png" and own.sum() == own[:20, :30].sum() == 600
    assert iou(boxed, DISC) > 0.95


def test_an_image_with_a_label_that_cannot_be_read_is_never_accepted_as_finished(run, boxes):
    write("boxes/labels/train/a.txt", f"1 {YOLO_BOX}\n1 x")
    run("prelabel", boxes, "--accept", "-o", "tasks.json")
    assert [each["data"]["file"] for each in json.loads(Path("tasks.json").read_text()) if each.get("annotations")] == [
        "images/train/empty.png"
    ]
