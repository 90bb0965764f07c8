"""Clicks on masks that were proposed, imported, brushed, submitted or sent back."""

import threading

import numpy as np
import pytest
from playwright.sync_api import expect

from suffice.datasets import read_examples
from suffice.imaging.shapes import Box, fill, iou
from suffice_label_studio.annotations.answers import answers
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.results import formats, prompts
from tests.label_studio.backend import test_browser
from tests.label_studio.backend.test_live import BOX, BRUSH_CONFIG, HEART, Backend, covers
from tests.label_studio.editor import Editor
from tests.label_studio.helpers import TWO_CLASSES, class_of, click, mask_of, of_type, once, region

STROKE = fill(Box(560, 380, 620, 390), 427, 640)


def painted(mask, label="Plant", tag="outline", **more):
    size = {"original_height": mask.shape[0], "original_width": mask.shape[1]}
    return region("brushlabels", tag, formats.encode(mask, "brushlabels") | {"brushlabels": [label]}, **size, **more)


def only_mask(results):
    (mask,) = of_type(results, "brushlabels")
    return mask


@pytest.fixture
def editor(photos):
    return Backend(photos["flower"])


def test_a_click_keeps_the_brushs_edits_and_the_mask_stays_a_hands_work(editor):
    made = editor.mask(BOX)
    brushed = made | {"value": painted(mask_of(made) | STROKE)["value"]}
    after = only_mask(editor.ask(click(*HEART, positive=False), drafts=[{"result": [brushed]}]))
    assert after["id"] == made["id"] and mask_of(after)[STROKE].all() and not covers(after, HEART)
    assert not (mask_of(after) & ~mask_of(brushed)).any() and prompts.confidence(after) is None


@pytest.mark.parametrize("field", ["drafts", "predictions"])
def test_an_imported_mask_is_corrected_under_its_own_id_with_its_class_notes_and_choices(photos, editor, field):
    flower = mask_of(Backend(photos["flower"]).mask(BOX))
    imported = painted(flower | STROKE, "Cup", id="theirs", meta={"text": ["From the archive"]})
    choice = region("choices", "ripeness", {"choices": ["Ripe"]}, id="theirs")
    task = {field: [{"id": 1, "model_version": "suffice-queue-1", "result": [imported, choice]}]}
    reply = editor.ask(click(92, 90.2, positive=False), **task)
    after = only_mask(reply)
    assert (after["id"], class_of(after), after["meta"]["text"]) == ("theirs", "Cup", ["From the archive"])
    assert choice in reply and not covers(after, (92, 90.2)) and (mask_of(after) == flower)[~STROKE].all()

    annotation = {"id": 1, "result": [after], "was_cancelled": False, "lead_time": 9}
    (answer,) = answers({"annotations": [annotation]}, {"skip_queue": ""}, LabelingConfig.parse(BRUSH_CONFIG))
    assert (answer.clicks, answer.kept) == (1, int(field == "predictions"))


def test_a_click_means_the_mask_whose_pixels_are_nearest(editor):
    ring = fill(Box(100, 100, 300, 300), 427, 640) & ~fill(Box(130, 130, 270, 270), 427, 640)
    masks = [
        painted(ring, id="ring"),
        painted(fill(Box(134, 134, 266, 266), 427, 640) & ~np.roll(ring, (4, 4), (0, 1)), id="inner"),
    ]
    drafts = [{"result": masks}]
    assert only_mask(editor.ask(click(128 / 6.4, 200 / 4.27, positive=False), drafts=drafts))["id"] == "ring"
    assert only_mask(editor.ask(click(200 / 6.4, 200 / 4.27, positive=False), drafts=drafts))["id"] == "inner"


def test_a_submitted_mask_is_corrected_once_its_owners_draft_shows_it(new_project, team, run):
    project = new_project("flower", config=TWO_CLASSES)
    run("connect", project.address)
    task, mask = project.tasks()[0]["id"], painted(fill(Box(160, 75, 455, 380), 427, 640), "Cloud", "mask", id="mine")
    annotation, corner = team[0].submit(task, [mask]), click(27, 20, positive=False)
    saving = threading.Timer(1, team[0].save_draft, [task, [mask, corner], annotation])
    saving.start()
    after = only_mask(project.prompt(task, [corner])["result"])
    saving.join()
    assert (after["id"], class_of(after)) == ("mine", "Cloud") and not covers(after, (27, 20)) and covers(after, HEART)


def test_a_follow_up_opens_ready_for_clicks_which_are_exported_and_priced(browser, server, team, new_project, run):
    project = new_project("coffee", config=test_browser.CONFIG)
    run("connect", project.address, "--kind", "instances", "--budget", "27s", "--label", "Coffee")
    task, size = project.tasks()[0]["id"], {"original_width": 600, "original_height": 400}
    box = region("rectangle", "suffice_box", {"x": 33, "y": 23, "width": 18, "height": 27}, **size)
    half = only_mask(project.prompt(task, [box])["result"])
    team[0].submit(task, [half | {"meta": half["meta"] | {"confidence": 0.6}}], seconds=12)
    assert [doubt["tool"] for doubt in once(run, project)["escalations"][0]["doubts"]] == ["clicks"]

    editor = Editor(browser, server, team[1], project).set_up()
    expect(editor.page.get_by_text("with clicks").first).to_be_visible()
    editor.press("k")
    editor.add((345, 145))  # well beyond the box
    editor.screenshot("follow-up-clicks")
    editor.submit()

    status = once(run, project)
    assert {row["tool"]: row["uses"] for row in status["tools"] if row["uses"]} == {"box": 1, "clicks": 1}
    run("export", project.address, "-o", "coco.json")
    (example,) = read_examples(["coco.json"])
    (exported,) = example.read_objects(400, 600)
    whole, coffee = exported.patch.whole(400, 600), test_browser.ellipse(287, 144, 84, 50)
    assert (
        exported.label == "Coffee"
        and whole[mask_of(half)].all()
        and iou(whole, coffee) > iou(mask_of(half), coffee) + 0.15
    )
