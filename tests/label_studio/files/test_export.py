"""From three annotators on a real server to a data set. The overlay goes to build/screenshots."""

import json
from pathlib import Path

import numpy as np
import PIL.Image

from suffice import load_image
from suffice.imaging.shapes import Box, Contour, fill, iou
from suffice_label_studio.files import archives
from suffice_label_studio.results import formats
from tests.export.test_export import objects, rows
from tests.label_studio.backend.test_browser import COFFEE_BOX, HANDLE, ellipse
from tests.label_studio.editor import SCREENSHOTS
from tests.label_studio.helpers import masks_in, region
from tests.support.detections import write_coco

CLASSES = "".join(f'<Label value="{name}"/>' for name in ("Spoon", "Saucer", "Coffee", "Handle", "Tea"))
CONFIG = f"""<View>
  <Image name="photo" value="$picture"/>
  <BrushLabels name="mask" toName="photo">{CLASSES}</BrushLabels>
  <RectangleLabels name="found" toName="photo">{CLASSES}</RectangleLabels>
</View>"""
SIZE = {"original_width": 600, "original_height": 400}
TRUTH = {
    "Coffee": ellipse(287, 145, 82, 49),
    "Spoon": ellipse(366, 284, 40, 42),
    "Handle": fill(Contour([HANDLE]), 400, 600),
    "Saucer": ellipse(280, 232, 203, 158) & ~ellipse(290, 170, 125, 150),
}


def drew(name, shift=0, label=None, kind="brushlabels", mask=None):
    value = formats.encode(np.roll(TRUTH[name] if mask is None else mask, shift, (0, 1)), kind) | {
        kind: [label or name]
    }
    return region(kind, "mask" if kind == "brushlabels" else "suffice_polygon", value, id=name, **SIZE)


def overlay(image, found):
    colours = iter([(0, 90, 255), (0, 255, 90), (255, 255, 0), (255, 0, 255)])
    for each in found:
        image[each["mask"]] = image[each["mask"]] // 2 + np.array(next(colours), np.uint8) // 2
    SCREENSHOTS.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(image).save(SCREENSHOTS / "export.png")


def test_five_classes_and_three_annotators_who_disagree(new_project, team, run, client, monkeypatch):
    monkeypatch.setattr(archives, "PAGE_SIZE", 2)
    project = new_project("coffee", "coffee", "coffee", config=CONFIG)
    run("connect", project.address, "--kind", "instances", "--annotators", "3")
    first, second, _ = (task["id"] for task in project.tasks())
    (x0, y0), (x1, y1) = COFFEE_BOX
    corners = {"x": x0 / 6, "y": y0 / 4, "width": (x1 - x0) / 6, "height": (y1 - y0) / 4}
    bare = region("rectanglelabels", "found", corners | {"rectanglelabels": ["Coffee"]}, **SIZE)
    (smart,) = masks_in(project.prompt(first, [region("rectangle", "suffice_box", corners, **SIZE)])["result"])
    smart["value"]["brushlabels"] = ["Tea"]

    crumb = drew("crumb", label="Spoon", mask=fill(Box(520, 40, 540, 60), 400, 600))
    team[0].submit(first, [bare, drew("Spoon", -2), drew("Handle", kind="polygonlabels"), drew("Saucer", 2)])
    team[1].submit(first, [drew("Saucer"), smart, drew("Spoon", 2), crumb])
    team[2].submit(first, [drew("Coffee"), drew("Spoon"), drew("Handle", 1), drew("Saucer", -2)])
    team[0].submit(second, [drew("Spoon")], skip=True)
    team[1].submit(second, [drew("Handle"), drew("Spoon", 4)])
    client.call("POST", f"/api/tasks/{second}/annotations/", {"result": [drew("Spoon")], "ground_truth": True})

    said = run("export", project.address, "-o", "set", "--with-images", "--report", "report.csv").out
    *fused, truth = objects("set/annotations.json")
    overlay(load_image("set/images/coffee.png"), fused)
    assert {each["name"]: each["support"] for each in fused} == {"Coffee": 3, "Spoon": 3, "Saucer": 3, "Handle": 2}
    assert all(iou(each["mask"], TRUTH[each["name"]]) > 0.9 for each in fused) and len(fused) == 4
    assert truth["file"] == f"coffee-{second}.png" and np.array_equal(truth["mask"], TRUTH["Spoon"])
    row, _ = rows("report.csv")
    assert (row["missed"], row["class_conflicts"]) == ("Handle by 1; Spoon by 2", "Coffee 2 / Tea 1")
    assert "1 task without an answer" in said

    Path("export.json").write_bytes(client.send("GET", f"{client.url}{project.path}/export?exportType=JSON").content)
    with monkeypatch.context() as patch:
        patch.delenv("LABEL_STUDIO_URL")
        run("export", "export.json", "-o", "offline.json", "--kind", "instances", "--images", "set/images")
    assert Path("offline.json").read_text() == Path("set/annotations.json").read_text()

    run("disconnect", project.address)
    project.update(label_config=project.read()["label_config"].replace("<Label", '<Label value="Ant"/><Label', 1))
    names = json.loads(run("export", project.address, "-o", "later.json", "--json").out)["classes"]
    assert names == ["Coffee", "Handle", "Saucer", "Spoon", "Tea", "Ant"]


def test_pushed_masks_that_need_nobody_are_exported_as_a_models(new_project, run, photos):
    project = new_project()
    run("prelabel", write_coco(photos), "--push", project.address)
    figures = json.loads(run("export", project.address, "-o", "coco.json", "--json").out)
    (flower,) = objects()
    assert (figures["model_labelled"], figures["unanswered"]) == (2, 1)
    assert (flower["file"], flower["name"], flower["support"]) == ("sure.jpg", "Plant", 0) and flower[
        "confidence"
    ] > 0.8
