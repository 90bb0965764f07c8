"""Clicks, corrections, warnings and formats, as the editor meets them."""

import math
import queue
import threading
from contextlib import contextmanager

import numpy as np
import pytest

import suffice
from suffice.imaging.shapes import iou
from suffice.segment.grabcut import GrabCut
from suffice.segment.sam.engine import Sam2
from suffice_label_studio.api.context import ProjectContext
from suffice_label_studio.api.remote import key_of
from suffice_label_studio.backend import image_cache, recent_masks, unanswered
from suffice_label_studio.labeling import tags
from suffice_label_studio.results import formats
from suffice_label_studio.results.advice import HURRIED
from tests.contract import SKY
from tests.label_studio.helpers import (
    FLOWER_BOX,
    FLOWER_RING,
    SAM_CONFIG,
    TEAM_CONFIG,
    TWO_CLASSES,
    advice_in,
    as_first_released,
    class_of,
    click,
    data_url,
    drawn,
    is_the_flower,
    mask_of,
    masks_in,
    points,
    region,
)
from tests.support.web import caller

BRUSH_CONFIG = tags.add(as_first_released(TEAM_CONFIG.replace("PolygonLabels", "BrushLabels")))[0]
BOX = region("rectangle", "suffice_box", FLOWER_BOX)
LEAVES = region("rectangle", "suffice_box", {"x": 75, "y": 5, "width": 23, "height": 42}, id="leaves")
HEART, PETAL = (48.5, 54), (36, 45)


class Backend:
    def __init__(self, photo):
        self.web, self.task = caller(), {"id": 1, "data": {"$undefined$": data_url(photo)}}

    def ask(self, *prompt, config=BRUSH_CONFIG, **task):
        body = {"label_config": config, "tasks": [self.task | task], "params": {"context": {"result": prompt}}}
        return self.web.post("/predict", json=body).json["results"][0].get("result")

    def mask(self, *prompt, **more):
        (mask,) = masks_in(self.ask(*prompt, **more))
        return mask


@pytest.fixture
def backend_for(photos):
    return lambda: Backend(photos["flower"])


@pytest.fixture
def editor(backend_for):
    return backend_for()


def covers(result, place):
    return mask_of(result)[int(place[1] * 4.27), int(place[0] * 6.4)]


def as_class(mask, label):
    return mask | {"value": mask["value"] | {"brushlabels": [label]}}


@pytest.mark.parametrize("prompt", [[BOX], points(FLOWER_RING)])
def test_clicks_correct_the_mask_under_them_and_earlier_corrections_stand(editor, prompt):
    first, other = editor.mask(*prompt), editor.mask(LEAVES)
    second = editor.mask(click(*HEART, positive=False))
    third = editor.mask(click(*PETAL, positive=False))
    assert first["id"] == second["id"] == third["id"] != other["id"]
    assert [(covers(m, HEART), covers(m, PETAL)) for m in (first, second, third)] == [(1, 1), (0, 1), (0, 0)]
    assert iou(mask_of(third), mask_of(first)) > 0.6 and third["meta"]["tool"] == first["meta"]["tool"]


def test_a_pending_click_that_is_deleted_no_longer_counts(editor):
    editor.mask(BOX)
    assert not covers(editor.mask(click(*PETAL), click(*HEART, positive=False)), HEART)
    assert covers(editor.mask(click(*PETAL)), HEART)


def test_a_ring_that_is_still_pending_arrives_with_its_clicks(editor):
    ring = editor.mask(*points(FLOWER_RING))
    corrected = editor.mask(*points(FLOWER_RING), click(*HEART, positive=False))
    assert corrected["id"] == ring["id"] and not covers(corrected, HEART)
    assert editor.ask(click(*HEART), *points(FLOWER_RING[:4])) is None


def test_clicks_away_from_every_prompt_begin_a_new_object(editor):
    leaves = editor.mask(LEAVES)
    one, three = editor.mask(click(*HEART)), editor.mask(click(*HEART), click(*PETAL), click(60, 70))
    assert leaves["id"] != one["id"] == three["id"]
    assert is_the_flower(three) and three["meta"]["tool"] == "clicks"
    assert editor.mask(click(50, 40))["id"] != three["id"]


def test_a_negative_click_without_a_mask_is_explained(editor):
    editor.mask(BOX, id=2)
    assert "there is none here" in advice_in(editor.ask(click(*HEART, positive=False)))


def test_a_correction_takes_the_class_in_the_draft_and_says_which_it_has(editor):
    mask = editor.mask(BOX)
    assert "class is Plant" in advice_in(editor.ask(click(*PETAL)))
    reply = editor.ask(click(*HEART), drafts=[{"result": [as_class(mask, "Cup")]}])
    assert class_of(reply[0]) == "Cup" and "class is Cup" in advice_in(reply)


def test_a_labeled_click_leaves_other_classes_alone(editor):
    def point(label):
        return region("keypointlabels", "tag2", {"x": HEART[0], "y": HEART[1], "keypointlabels": [label]}, id=label)

    box = region("rectanglelabels", "tag3", FLOWER_BOX | {"rectanglelabels": ["Flower"]})
    flower, leaf, corrected = (editor.mask(each, config=SAM_CONFIG) for each in (box, point("Leaf"), point("Flower")))
    assert corrected["id"] == flower["id"] != leaf["id"]
    assert (class_of(corrected), class_of(leaf)) == ("Flower", "Leaf")


def test_without_an_advice_area_a_correction_waits_until_the_class_is_known(editor):
    mask = editor.mask(BOX, config=SAM_CONFIG)
    assert editor.ask(click(*HEART), config=SAM_CONFIG) is None
    drafts = [{"result": [as_class(mask, "Flower")]}]
    assert class_of(editor.mask(click(*HEART), config=SAM_CONFIG, drafts=drafts)) == "Flower"


@pytest.mark.parametrize("field", ["drafts", "predictions"])
def test_a_restarted_backend_finds_the_prompt_in_the_stored_mask(backend_for, field):
    mask = as_class(backend_for().mask(BOX), "Cup")
    stored = {field: [{"model_version": "suffice-queue-1", "result": [mask]}]}
    corrected = backend_for().mask(click(*HEART, positive=False), **stored)
    assert (corrected["id"], class_of(corrected)) == (mask["id"], "Cup")
    assert covers(corrected, PETAL) and not covers(corrected, HEART)


def test_someone_elses_mask_is_never_brought_up(editor, monkeypatch):
    mask = editor.mask(BOX)
    assert editor.mask(click(*HEART), annotations=[{"result": [mask]}])["id"] != mask["id"]
    editor.mask(click(5, 5), drafts=[{"result": [mask]}])
    assert editor.mask(click(*PETAL), drafts=[])["id"] != mask["id"]
    mask = editor.mask(LEAVES)
    monkeypatch.setattr(recent_masks, "REMEMBERED", 0)
    assert editor.mask(click(85, 20))["id"] != mask["id"]


@pytest.mark.parametrize("has_own", [False, True])
def test_on_a_task_for_two_a_click_meets_only_what_the_callers_draft_shows(editor, has_own):
    own_box = region("rectangle", "suffice_box", FLOWER_BOX | {"x": 24}, id="own")
    own = editor.mask(own_box, overlap=2) if has_own else None
    colleagues = editor.mask(BOX, overlap=2)
    for draft in [[own_box], [own]] if has_own else [[]]:  # before the tick, and after it
        found = editor.mask(click(*HEART), overlap=2, drafts=[{"result": draft}])
        assert found["id"] != colleagues["id"]
        assert found["id"] == own["id"] if has_own else found["meta"]["tool"] == "clicks"


def test_a_colleagues_clicks_on_a_proposed_mask_do_not_reach_the_caller(editor):
    task = {"overlap": 2, "predictions": [{"model_version": "suffice-queue-1", "result": [editor.mask(BOX)]}]}
    assert not covers(editor.mask(click(*HEART, positive=False), **task), HEART)
    assert covers(editor.mask(click(*PETAL, positive=False), **task), HEART)


def test_low_confidence_is_said_at_once_with_the_next_tool_and_a_good_mask_clears_it(editor):
    reply = editor.ask(LEAVES)
    confidence = reply[0]["meta"]["confidence"]
    assert advice_in(reply).startswith(f"Low confidence ({confidence:.2f})") and "a rough contour" in advice_in(reply)
    assert advice_in(editor.ask(BOX)) == ""
    assert advice_in(editor.ask(BOX, config=as_first_released(TEAM_CONFIG))).startswith("Confidence 0.9")


def test_after_a_doubtful_contour_comes_the_polygon(backend_for, monkeypatch):
    monkeypatch.setenv("SUFFICE_LOW_CONFIDENCE", "1")
    assert advice_in(backend_for().ask(*points(FLOWER_RING))).endswith("try a polygon.")


@pytest.mark.parametrize(("tag", "least"), [("BitmaskLabels", 1), ("PolygonLabels", 0.98)])
def test_each_format_holds_the_same_mask_with_its_hole(editor, tag, least):
    def with_a_hole(config):
        editor.mask(BOX, config=config)
        return editor.mask(click(*HEART, positive=False), config=config)

    brush, other = with_a_hole(BRUSH_CONFIG), with_a_hole(tags.add(TEAM_CONFIG.replace("PolygonLabels", tag))[0])
    assert (other["type"], other["from_name"], class_of(other)) == (tag.lower(), "outline", "Plant")
    assert iou(mask_of(other), mask_of(brush)) >= least and not covers(other, HEART)
    assert list(vars(formats.extent_in_percent(other)).values()) == pytest.approx(
        list(vars(formats.extent_in_percent(brush)).values()), abs=1
    )


def test_a_missing_model_is_told_to_the_annotator(backend_for, monkeypatch):
    monkeypatch.setenv("SUFFICE_ENGINE", "sam2")
    monkeypatch.setenv("SUFFICE_SAM2", "nowhere")
    assert "SUFFICE_SAM2" in advice_in(backend_for().ask(BOX))


def test_the_projects_engine_serves_and_forecasts(new_project, run, sam, photos):
    project, other = new_project("flower", config=BRUSH_CONFIG), new_project("flower", config=BRUSH_CONFIG)
    run("connect", project.address, "--engine", "sam2")
    run("connect", other.address)
    ours, default = (mask_of(each.prompt(each.tasks()[0]["id"], [BOX])["result"][0]) for each in (project, other))
    expected = sam.segment(suffice.load_image(photos["flower"]), suffice.Box(160, 74.725, 454.4, 380.03)).mask
    assert iou(ours, expected) > 0.999 > iou(default, expected)

    forecast = run("forecast", project.address).out
    assert forecast == run("forecast", project.address, "--engine", "sam2").out
    assert forecast != run("forecast", project.address, "--engine", "grabcut").out


def test_the_image_of_a_follow_up_is_encoded_ahead(new_project, run, photos, monkeypatch, team):
    project = new_project("rocket", config=TWO_CLASSES)
    run("connect", project.address)
    (task,) = project.tasks()
    team[0].submit(task["id"], drawn(task, "box", SKY), 7)
    run("run", project.address, "--once", "--budget", "1h")
    prepared = queue.Queue()
    monkeypatch.setattr(GrabCut, "prepare", lambda _, image: prepared.put(image), raising=False)
    stamp = key_of(project.read()).partition(":")[2]
    caller().post("/setup", json={"project": stamp, "schema": project.read()["label_config"]})
    assert np.array_equal(prepared.get(timeout=60), suffice.load_image(photos["rocket"]))


def test_an_image_that_was_fetched_ahead_is_not_fetched_again_for_a_prompt(new_project, run, monkeypatch):
    project = new_project("flower", config=BRUSH_CONFIG)
    run("connect", project.address)
    prepared, fetched, read_image = threading.Event(), [], ProjectContext.read_image
    monkeypatch.setattr(GrabCut, "prepare", lambda *_: prepared.set(), raising=False)
    monkeypatch.setattr(ProjectContext, "read_image", lambda *given: fetched.append(1) or read_image(*given))
    web, stamp = caller(), key_of(project.read()).partition(":")[2]
    web.post("/setup", json={"project": stamp, "schema": BRUSH_CONFIG})
    assert prepared.wait(60)
    body = {"project": stamp, "label_config": BRUSH_CONFIG, "tasks": project.tasks()}
    reply = web.post("/predict", json=body | {"params": {"context": {"result": [BOX]}}}).json
    assert mask_of(reply["results"][0]["result"][0]).any()
    assert len(fetched) == 1


def test_a_damaged_file_works_as_soon_as_it_is_mended(backend_for, photos, monkeypatch):
    contents = [b"half an upload"]
    monkeypatch.setattr(ProjectContext, "read_image", lambda *_: contents[-1])
    backend = backend_for()
    assert advice_in(backend.ask(BOX)).startswith("No mask")
    contents.append(photos["flower"].read_bytes())
    assert mask_of(backend.mask(BOX)).any()


@pytest.mark.parametrize("planned", [False, True])
def test_the_next_tasks_of_the_queue_are_encoded_ahead(new_project, run, photos, monkeypatch, team, planned):
    names = ["coins", "flower", "chelsea", "rocket", "coffee"]
    project = new_project(*names)
    run("connect", project.address, "--engine", "sam2")
    if planned:
        run("plan", project.address, "--budget", "1h", "--apply")
    tasks = dict(zip(names, project.tasks(), strict=True))
    order = sorted(names, key=lambda name: tasks[name]["predictions"][0]["score"]) if planned else names
    team[0].submit(tasks[order[1]]["id"], [])

    prepared = queue.Queue()
    monkeypatch.setattr(image_cache, "FRESH", math.inf)
    monkeypatch.setattr(Sam2, "prepare", lambda _, image: prepared.put(image))
    event = {"action": "ANNOTATION_CREATED", "project": project.read(), "task": tasks[order[1]]}
    stamp = key_of(project.read()).partition(":")[2]
    web = caller()
    web.post("/webhook", json=event)
    web.post("/setup", json={"project": stamp, "schema": project.read()["label_config"]})
    for name in [*order[2:], order[0]]:
        assert np.array_equal(prepared.get(timeout=60), suffice.load_image(photos[name]))


def lit(prompt, label):
    """A box or click that is made while a class is lit."""
    value = prompt["value"] | {"brushlabels": [label]}
    return prompt, prompt | {"from_name": "outline", "type": "brushlabels", "value": value}


@contextmanager
def still_being_answered(editor, monkeypatch, *prompt):
    """Hold the reply to that prompt back for the length of the block."""
    began, may_end, image = threading.Event(), threading.Event(), image_cache.ImageCache.image

    def slowly(*given):
        if not began.is_set():
            began.set()
            may_end.wait(60)
        return image(*given)

    monkeypatch.setattr(image_cache.ImageCache, "image", slowly)
    asking = threading.Thread(target=editor.ask, args=prompt)
    asking.start()
    began.wait(60)
    yield
    may_end.set()
    asking.join()


def test_a_box_takes_the_lit_class_and_one_without_takes_the_previous(editor):
    assert class_of(editor.mask(*lit(BOX, "Cup"))) == "Cup"
    assert class_of(editor.mask(LEAVES)) == "Cup"
    assert class_of(editor.mask(LEAVES, id=2)) == "Plant"


def test_a_reply_brings_the_mask_whose_own_reply_the_editor_will_ignore(editor, monkeypatch):
    with still_being_answered(editor, monkeypatch, *lit(BOX, "Cup")):
        flower, clicked = masks_in(editor.ask(click(85, 20)))
    assert (flower["id"], class_of(flower), clicked["meta"]["tool"]) == (BOX["id"], "Cup", "clicks")


def test_no_reply_gives_a_waiting_box_another_class(editor, monkeypatch):
    with still_being_answered(editor, monkeypatch, *lit(BOX, "Cup")):
        assert editor.ask(*lit(LEAVES, "Plant")) is None
    assert [class_of(each) for each in masks_in(editor.ask(click(5, 95)))[:2]] == ["Cup", "Plant"]


def test_a_colleagues_waiting_box_is_not_brought(editor, monkeypatch):
    with still_being_answered(editor, monkeypatch, *lit(BOX, "Cup")):
        assert editor.mask(LEAVES, overlap=2)["id"] == LEAVES["id"]


def test_a_class_that_may_have_been_pressed_before_the_last_mask_came_gets_a_warning(editor, monkeypatch):
    monkeypatch.setattr(unanswered, "KEY_AND_DRAG", 60)
    editor.ask(*lit(LEAVES, "Plant"))
    assert advice_in(editor.ask(*lit(BOX, "Cup"))) == HURRIED
    monkeypatch.setattr(unanswered, "KEY_AND_DRAG", 0)
    assert HURRIED not in advice_in(editor.ask(*lit(LEAVES, "Plant")))


def test_two_quick_clicks_on_two_masks_each_correct_their_own(editor):
    flower, leaves = editor.mask(BOX), editor.mask(LEAVES)
    rows, columns = np.nonzero(mask_of(leaves))
    leaf = columns[len(rows) // 2] / 6.4, rows[len(rows) // 2] / 4.27
    reply = masks_in(editor.ask(click(*HEART, positive=False), click(*leaf, positive=False)))
    assert [(each["id"], len(each["meta"]["made"]["drawn"]["marks"])) for each in reply] == [
        (flower["id"], 1),
        (leaves["id"], 1),
    ]


def test_a_box_that_a_reload_left_beside_its_mask_is_not_answered_again(editor):
    box = region("rectanglelabels", "tag3", FLOWER_BOX | {"rectanglelabels": ["Flower"]})
    drafts = [{"result": [box, as_class(editor.mask(box, config=SAM_CONFIG), "Leaf")]}]
    later = box | {"id": "later", "value": box["value"] | LEAVES["value"]}
    assert editor.mask(box, later, config=SAM_CONFIG, drafts=drafts)["meta"]["made"]["drawn"]["id"] == "later"
