"""COCO, YOLO and VOC sets as other tools write them."""

from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from suffice import SufficeError
from suffice.datasets import read_examples
from suffice.imaging.shapes import Box, iou
from suffice.sources import labelled
from tests.support.labelled import DISC, HEIGHT, VOC_BOX, WIDTH, YOLO_BOX, coco, picture, voc, write

CORNERS = [18, 8, 62, 8, 62, 52, 18, 52]
LAYOUTS = {  # each one's source, its image, and its other files
    "ultralytics": (
        "set",
        "images/train/one.png",
        {"labels/train/one.txt": f"1 {YOLO_BOX}\n", "data.yaml": "names: [no, ball]"},
    ),
    "roboflow": (
        "set/data.yaml",
        "valid/images/one.png",
        {
            "valid/labels/one.txt": f"0 {YOLO_BOX}",
            "data.yaml": "train: ../train/images\nval: ../valid/images\nnames: ['ball']",
        },
    ),
    "another machine's": (
        "set/coins.yml",
        "images/val/one.png",
        {
            "labels/val/one.txt": f"3 {YOLO_BOX} 0.9",
            "coins.yml": "path: /content/coins\ntrain: [/content/coins/images/val]\nnames:\n  3: ball",
        },
    ),
    "a list": (
        "set/data.yaml",
        "images/one.png",
        {
            "labels/one.txt": f"0 {YOLO_BOX}",
            "train.txt": "data\\images\\one.png\r\n",
            "data.yaml": "train: train.txt\nnames: {0: ball}",
        },
    ),
    "darknet": ("set", "obj_train_data/one.png", {"obj_train_data/one.txt": f"0\t{YOLO_BOX}", "obj.names": "ball\n"}),
    "windows": (
        "set",
        "images/one.png",
        {"labels/one.txt": f"\ufeff0 {YOLO_BOX}\r\n\r\n", "classes.txt": "\ufeffball\r\n"},
    ),
    "only images named": ("set/images", "images/one.png", {"labels/one.txt": f"0 {YOLO_BOX}", "classes.txt": "ball"}),
    "poses": (
        "set",
        "images/one.png",
        {"labels/one.txt": f"0 {YOLO_BOX} .1 .1 2", "data.yaml": "kpt_shape: [1, 3]\nnames: [ball]"},
    ),
    "voc": ("set", "JPEGImages/one.png", {"Annotations/one.xml": voc()}),
    "voc, renamed": ("set", "a/two.png", {"a/two.xml": voc(file_name="IMG_7.jpg")}),
    "one voc file": ("set/Annotations/x.xml", "JPEGImages/one.png", {"Annotations/x.xml": voc()}),
    "roboflow's coco": ("set", "train/one.png", {"train/_annotations.coco.json": coco("one.png")}),
    "coco without boxes": (
        "set/a.json",
        "one.png",
        {"a.json": coco("one.png", {"bbox": [], "segmentation": [CORNERS]})},
    ),
}


def yolo_set(**lines):
    write("set/classes.txt", "ball\n")
    for name, text in lines.items():
        picture(f"set/images/{name}.png")
        if text is not None:
            write(f"set/labels/{name}.txt", text)


@pytest.mark.parametrize(("source", "image", "files"), LAYOUTS.values(), ids=LAYOUTS)
def test_each_layout_gives_the_same_image_class_and_box(source, image, files):
    picture(Path("set", image))
    for name, content in files.items():
        write(Path("set", name), content)
    (example,) = read_examples([source])
    (found,) = example.read_objects(*example.read_image().shape[:2])
    assert (found.label, found.patch.box) == ("ball", Box(18, 8, 62, 52))


def test_yolos_outlines_and_vocs_painted_objects_are_exact_masks():
    angles = np.linspace(0, 2 * np.pi, 60)
    ring = np.column_stack([(40 + 20 * np.cos(angles)) / WIDTH, (30 + 20 * np.sin(angles)) / HEIGHT])
    yolo_set(one=f"0 {' '.join(map(str, ring.ravel()))}")
    picture("voc/JPEGImages/one.png")
    write("voc/Annotations/one.xml", voc())
    Path("voc/SegmentationObject").mkdir()
    PIL.Image.fromarray(DISC.astype(np.uint8)).save("voc/SegmentationObject/one.png")
    for example in (examples := read_examples(["set", "voc"])):
        (truth,) = example.load()[1].truths
        assert example.has_mask and iou(truth.mask, DISC) > 0.97
    assert len(examples) == 2


@pytest.mark.parametrize("line", ["0 0,4 0,4 0,2 0,2", "0 40 30 44 44", "0 .5 .5", f"7 {YOLO_BOX}", "0 nan .5 .5 .5"])
def test_a_bad_yolo_line_costs_only_itself_and_its_image_is_not_finished(line, caplog):
    yolo_set(bad=f"0 {YOLO_BOX}\n{line}", empty="", good=f"0 {YOLO_BOX}", unlabelled=None)
    write("set/labels/gone.txt", f"0 {YOLO_BOX}")
    found = [(each.classes, each.read_objects is not None) for each in read_examples(["set"])]
    assert found == [(("ball",), False), ((), True), (("ball",), True), ((), False)]
    assert "1 passed over" in caplog.text and "bad.txt line 2" in caplog.text and "gone.txt" in caplog.text


def test_a_bad_voc_object_or_file_costs_only_itself(caplog):
    for name in "one", "two":
        picture(f"set/{name}.png")
    write("set/one.xml", voc("<name>ball</name>", f"<name>ball</name><part><name>seam</name>{VOC_BOX}</part>{VOC_BOX}"))
    write("set/two.xml", voc()[:-5])
    assert [(each.classes, each.read_objects) for each in read_examples(["set"])] == [(("ball",), None), ((), None)]
    assert "one.xml object 1" in caplog.text and "two.xml" in caplog.text


@pytest.mark.parametrize(
    "form", [CORNERS, np.reshape(CORNERS, (4, 2)).tolist(), np.reshape(CORNERS, (1, 4, 2)).tolist()]
)
def test_a_coco_outline_may_be_flat_or_in_pairs(form):
    (annotation,) = labelled.read(write("a.json", coco("one.png", {"segmentation": form}))).content.annotations
    assert annotation.segmentation == [CORNERS]


@pytest.mark.parametrize("bad", [{"bbox": [1, 2]}, {"bbox": "wide"}, {"category_id": 9}, {"image_id": 9}, None])
def test_a_bad_coco_annotation_costs_only_itself(bad, caplog):
    content = labelled.read(write("a.json", coco("one.png", {"segmentation": {}}, bad))).content
    assert len(content.annotations) == 1 and "(annotations.1)" in caplog.text
    with pytest.raises(SufficeError, match=r"annotations\.0"):
        labelled.read(write("a.json", coco("one.png", bad)))


def test_a_category_that_only_stands_above_the_others_is_no_class():
    categories = [
        {"id": 0, "name": "toys"},
        {"id": 1, "name": "ball", "supercategory": "toys"},
        {"id": 2, "name": "top"},
    ]
    assert labelled.read(write("a.json", coco("one.png", categories=categories))).content.classes == ["ball", "top"]


def test_captions_are_no_labels_and_labels_of_another_format_are_named(caplog):
    picture("set/one.png")
    write("set/one.txt", "A red ball")
    write("set/one.json", {"shapes": []})
    assert labelled.read(Path("set")) is None and "1 .json files beside the images are not read" in caplog.text
