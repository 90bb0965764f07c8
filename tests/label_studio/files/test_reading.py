"""Every kind of region, picture and damage in Label Studio's exports."""

import json
from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO

from suffice.datasets import read_examples
from suffice.imaging.shapes import iou
from suffice_label_studio.results import formats
from tests.label_studio.helpers import TWO_CLASSES, masks_in
from tests.support.labelled import (
    DISC,
    HEIGHT,
    WIDTH,
    YOLO_BOX,
    answered,
    coco,
    objects_in,
    picture,
    result,
    square,
    write,
)

BOX = {"x": 18 / 0.96, "y": 8 / 0.64, "width": 44 / 0.96, "height": 44 / 0.64}
POINT = result("keypointlabels", {"x": 5, "y": 5, "width": 1, "keypointlabels": ["tip"]}, "point")


def place(x, y):
    return {"x": (40 + x) / 0.96, "y": (30 + y) / 0.64}


def curved_disc():
    """Four Bezier corners, listed out of their order."""
    corners = [
        {"id": str(turn), "prevPointId": str(turn - 1) if turn else None, "isBezier": True, **place(x, y)}
        | {"controlPoint1": place(x + 0.55 * y, y - 0.55 * x), "controlPoint2": place(x - 0.55 * y, y + 0.55 * x)}
        for turn, (x, y) in enumerate([(20, 0), (0, 20), (-20, 0), (0, -20)])
    ]
    return {"vertices": [corners[turn] for turn in (2, 0, 1, 3)], "closed": True}


SHAPES = {
    "brush": formats.encode(DISC, "brushlabels"),
    "magicwand": formats.encode(DISC, "brushlabels"),
    "bitmask": formats.encode(DISC, "bitmasklabels"),
    "polygon": formats.encode(DISC, "polygonlabels"),
    "ellipse": place(0, 0) | {"radiusX": 20 / 0.96, "radiusY": 20 / 0.64, "rotation": 70},
    "vector": curved_disc(),
    "rectangle": BOX,
}


def export(run, *tasks, config=None):
    flags = ["--config", write("config.xml", config)] if config else []
    outcome = run(
        "export", write("export.json", tasks), "--kind", "instances", "--images", ".", "-o", "coco.json", *flags
    )
    return objects_in("coco.json"), outcome.out + outcome.err


def only_mask():
    read = COCO("coco.json")
    (annotation,) = read.anns.values()
    return read.annToMask(annotation).astype(bool)


@pytest.mark.parametrize("has_config", [False, True])
@pytest.mark.parametrize(
    ("kind", "is_apart"),
    [(kind, is_apart) for kind in SHAPES for is_apart in (True, False)[: 1 + (kind != "magicwand")]],
)
def test_each_kind_of_region_is_read_with_its_own_or_a_separate_class(run, kind, is_apart, has_config):
    picture("one.png")
    tag, row = (kind.title(), "Labels") if is_apart else (None, f"{kind.title()}Labels")
    results = [result(row.lower(), SHAPES[kind] | {row.lower(): ["ball"]}), *[result(kind, SHAPES[kind])] * is_apart]
    tags = f'<{row} name="{row.lower()}" toName="image"><Label value="ball"/></{row}>'
    tags += f'<{tag} name="{kind}" toName="image"/>' * is_apart
    config = f'<View><Image name="image" value="$image"/>{tags}</View>'
    found, said = export(run, answered(1, "one.png", results), config=has_config and config)
    assert found == {"one.png": ["ball"]} and iou(only_mask(), DISC) > 0.95 and "not read" not in said


def test_an_ellipse_turns_clockwise_in_pixels(run):
    value = place(0, 0) | {"radiusX": 25 / 0.96, "radiusY": 4 / 0.64, "rotation": 45, "ellipselabels": ["rod"]}
    export(run, answered(1, "one.png", [result("ellipselabels", value)]))
    assert only_mask()[30 + 15, 40 + 15] and not only_mask()[30 - 15, 40 + 15]
    assert only_mask().sum() == pytest.approx(np.pi * 25 * 4, rel=0.05)


@pytest.mark.parametrize(
    ("unread", "name"),
    [
        (POINT, "keypoint"),
        (result("vectorlabels", curved_disc() | {"closed": False, "vectorlabels": ["wire"]}), "open vector"),
        (result("brushlabels", {"format": "rle", "rle": [1, 2, 3], "brushlabels": ["ball"]}), "damaged region"),
        (result("polygonlabels", {"points": [[1, 2], [3], ["a", 4]], "polygonlabels": ["ball"]}), "damaged region"),
        (result("rectanglelabels", {"x": 1, "y": None, "rectanglelabels": ["ball"]}), "damaged region"),
        (result("rectanglelabels", BOX | {"width": 0, "rectanglelabels": ["ball"]}), "encloses no pixel"),
        (result("polygonlabels", "a triangle"), "damaged region"),
        (result("cuboid", {"x": 1}), "cuboid"),
        (None, "damaged region"),
    ],
)
def test_what_is_not_read_is_named_costs_only_itself_and_never_makes_an_empty_image(run, unread, name):
    for number in range(1, 5):
        picture(f"{number}.png")
    tasks = [[[unread]], [[unread, square()]], [[unread], [unread], [square()]], [[]]]
    found, said = export(run, *(answered(n, f"{n}.png", *answers) for n, answers in enumerate(tasks, start=1)))
    assert found == {"2.png": ["ball"], "3.png": ["ball"], "4.png": []}
    assert f"{name} (4)" in said and "1.png (task 1) is left out" in said


def test_an_image_with_only_unread_regions_teaches_no_model_that_it_is_empty():
    (example,) = read_examples([write("export.json", [answered(1, "one.png", [POINT])])], kind="instances")
    assert example.read_objects(HEIGHT, WIDTH) is None


@pytest.mark.parametrize(
    "damage", [{"annotations": 7}, {"annotations": ["x"]}, {"annotations": [{"result": "x"}]}, {"data": 7}]
)
def test_a_damaged_task_costs_only_itself(run, damage):
    found, said = export(run, answered(1, "1.png", [square()]) | damage, answered(2, "2.png", [square()]))
    assert found == {"2.png": ["ball"]} and "Left out: 1 task" in said


def two_images(first, second):
    rows = (
        f'<PolygonLabels name="on_{tag}" toName="{tag}"><Label value="cat"/><Label value="dog"/></PolygonLabels>'
        for tag in (first, second)
    )
    return (
        f'<View><Image name="{first}" value="$image1"/><Image name="{second}" value="$image2"/>{"".join(rows)}</View>'
    )


@pytest.mark.parametrize(
    ("tags", "has_config"), [(("image1", "image2"), False), (("img-1", "img-2"), False), ("ba", True)]
)
def test_each_of_two_pictures_is_exported_with_its_own_regions(run, tags, has_config):
    results = [square("dog", to_name=tags[1], original_width=200), square("cat", to_name=tags[0])]
    task = answered(1, {"image1": "l.png", "image2": "r.png"}, results)
    assert export(run, task, config=has_config and two_images(*tags))[0] == {"l.png": ["cat"], "r.png": ["dog"]}
    assert [each["width"] for each in json.loads(Path("coco.json").read_text())["images"]] == [WIDTH, 200]


@pytest.mark.parametrize("config", [None, two_images("x", "y")])
def test_regions_whose_picture_is_unknown_are_on_no_picture(run, config):
    task = answered(1, {"image1": "l.png", "image2": "r.png"}, [square("dog", to_name="b"), square("cat", to_name="a")])
    flags = ["--images", ".", *(["--config", write("config.xml", config)] if config else [])]
    picture("l.png"), picture("r.png")
    assert "see --config" in run("export", write("export.json", [task]), "-o", "coco.json", *flags, check=False).err
    assert not Path("coco.json").exists()


PAGES = """<View><Image name="image" valueList="$pages"/>
<PolygonLabels name="polygonlabels" toName="image"><Label value="cat"/><Label value="dog"/></PolygonLabels></View>"""


@pytest.mark.parametrize("config", [None, PAGES])
def test_each_picture_of_a_list_is_exported_with_its_own_regions(run, config):
    picture("2.png")
    task = answered(
        1, {"pages": ["1.png", "2.png", "3.png"]}, [square("dog", item_index=2), square("cat", item_index=0)]
    )
    assert export(run, task, config=config)[0] == {"1.png": ["cat"], "2.png": [], "3.png": ["dog"]}


def test_a_project_with_a_list_of_pictures_is_exported_from_its_server(new_project, team, run):
    project = new_project(config=PAGES)
    (task,) = project.add({"data": {"pages": ["https://host.example/1.png", "https://host.example/2.png"]}})
    team[0].submit(task, [square("dog", item_index=1), square("cat", item_index=0)])
    run("export", project.address, "-o", "coco.json")
    assert objects_in("coco.json") == {"1.png": ["cat"], "2.png": ["dog"]}
    assert "one image a task" in run("connect", project.address, check=False).refusal


def test_the_servers_own_json_min_gives_what_its_json_does(new_project, team, run):
    rows = '<Labels name="labels" toName="image"><Label value="ball"/></Labels><Ellipse name="ellipse" toName="image"/>'
    project = new_project(config=PAGES.replace('valueList="$pages"/>', f'value="$image"/>{rows}'))
    first, second, _ = project.add(*({"data": {"image": f"https://host.example/{n}.png"}} for n in (1, 2, 3)))
    apart = [result("ellipse", SHAPES["ellipse"]), result("labels", SHAPES["ellipse"] | {"labels": ["ball"]})]
    for person in team[:2]:
        person.submit(first, [*apart, square("cat", 70)])
    team[0].submit(second, [square("dog")])
    exports = []
    for kind in "JSON", "JSON_MIN":
        Path("export.json").write_bytes(project.own_export(kind))
        run("export", "export.json", "--kind", "instances", "-o", "coco.json")
        exports.append(Path("coco.json").read_text())
    assert exports[0] == exports[1] and objects_in("coco.json") == {"1.png": ["ball", "cat"], "2.png": ["dog"]}


def test_the_boxes_of_a_json_min_file_get_masks_from_a_folder_of_images(run):
    picture("pictures/one.png")
    drawn = BOX | {"rectanglelabels": ["Sky"], "original_width": WIDTH, "original_height": HEIGHT}
    row = {"picture": "/data/upload/3/0a1b2c3d-one.png", "id": 1, "boxes": [drawn], "annotator": 1, "annotation_id": 1}
    config = TWO_CLASSES.replace("</View>", '<RectangleLabels name="boxes" toName="photo"/></View>')
    run(
        "prelabel",
        write("min.json", [row]),
        "--images",
        "pictures",
        "--config",
        write("config.xml", config),
        "-o",
        "tasks.json",
    )
    (task,) = json.loads(Path("tasks.json").read_text())
    assert task["data"]["picture"] == row["picture"] and not task["data"].keys() & {"boxes", "annotator"}
    assert len(masks_in(task["predictions"][0]["result"])) == 1


def test_a_plain_brush_gets_its_masks_with_separate_labels_which_the_server_takes(new_project, run):
    picture("one.png")
    tags = '<Brush name="paint" toName="image"/><Labels name="what" toName="image"><Label value="Ball"/></Labels>'
    project = new_project(config=f'<View><Image name="image" value="$image"/>{tags}</View>')
    run("prelabel", write("boxes.json", coco("one.png")), "--push", project.address, "--accept")
    shape, labels = project.tasks()[0]["predictions"][0]["result"]
    assert (shape["type"], shape["id"], labels["value"]["labels"]) == ("brush", labels["id"], ["Ball"])
    run("export", project.address, "-o", "coco.json")
    assert objects_in("coco.json") == {"one.png": ["Ball"]} and iou(only_mask(), DISC) > 0.95


def test_a_sets_boxes_become_predictions_of_the_tasks_that_a_project_has(new_project, team, run, photos):
    project = new_project("coins", "flower", "rocket", config=TWO_CLASSES)
    team[0].submit(project.tasks()[2]["id"], [])
    for name in "flower", "rocket", "coffee":
        write(f"set/labels/{name}.txt", f"0 {YOLO_BOX}")
        write(f"set/images/{photos[name].name}", "").write_bytes(photos[name].read_bytes())
    write("set/classes.txt", "cloud")
    said = run("prelabel", "set", "--push", project.address, "--existing")
    assert "has an answer (images/rocket.jpg)" in said.err and "no image of that name (images/coffee.png)" in said.err
    assert "1 had one already" in run("prelabel", "set", "--push", project.address, "--existing").out
    assert [len(task["predictions"]) for task in project.tasks()] == [0, 1, 0]
    (mask,) = masks_in(project.tasks()[1]["predictions"][0]["result"])
    assert mask["value"]["brushlabels"] == ["Cloud"]
