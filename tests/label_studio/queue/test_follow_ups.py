"""What a follow-up opens with, and finding its task again."""

import numpy as np
import pytest

from suffice import SufficeError
from suffice.domain.tasks import Doubt, FollowUp
from suffice.segment import Segmentation
from suffice.settings import Settings
from suffice_label_studio.annotations.families import Family, families_of
from suffice_label_studio.annotations.links import Link
from suffice_label_studio.annotations.submissions import submissions
from suffice_label_studio.labeling import tags
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.queue import follow_ups
from suffice_label_studio.results import masks, prompts
from suffice_label_studio.results.advice import AdviceArea
from tests.label_studio.helpers import TEAM_CONFIG, advice_in, as_first_released, points, region

CONFIG = LabelingConfig.parse(tags.add(as_first_released(TEAM_CONFIG))[0])


def box(left, name):
    return region("rectangle", "suffice_box", {"x": left, "y": 10, "width": 20, "height": 20}, id=name)


def outline(left, name, label="Plant"):
    corners = [[left, 10], [left + 20, 10], [left + 20, 30], [left, 30]]
    return region("polygonlabels", "outline", {"points": corners, "polygonlabels": [label]}, id=name)


def mask_from(prompt, name, confidence, width):
    (drawn,), mask = prompts.bare_prompts(prompt, CONFIG), np.zeros((100, 100), bool)
    mask[10:30, int(drawn.bounds_in_percent.x0) :][:, :width] = True
    made, _ = masks.as_result(
        masks.origin_for(drawn, CONFIG, Settings(), "grabcut"), Segmentation(mask, confidence), CONFIG
    )
    return made | {"id": name}


RING = points([(70, 10), (90, 10), (90, 30), (70, 30), (70.5, 10.5)])
GOOD, POOR = mask_from([box(5, "b1")], "good", 0.97, 20), mask_from([box(70, "b2")], "poor", 0.3, 3)
WEATHER = {
    "id": "weather",
    "type": "choices",
    "from_name": "weather",
    "to_name": "photo",
    "value": {"choices": ["Sun"]},
}
FIRST = GOOD, box(70, "b2"), POOR, WEATHER
FOLLOW_UP = FollowUp("11", (Doubt("poor", "Plant", 0.3, "box", "polygon"),))


def annotation(number, result, day=1, **more):
    return {"id": number, "result": list(result), "updated_at": f"2026-01-0{day}", "completed_by": 1, **more}


def task_and_follow_up(correction, first=FIRST, **more):
    task = {"id": 1, "data": {"picture": "a.jpg"}, "annotations": [annotation(11, first)]}
    made = follow_ups.new_task(Family(task), FOLLOW_UP, CONFIG)
    return task, made | {"id": 2, "annotations": [annotation(12, correction, 2, **more)]}


def final(*tasks):
    """The ids of each image's final objects."""
    found = (submissions(family, CONFIG, 100, 100) for family in families_of(tasks, CONFIG) if family.annotations)
    return [sorted([r.origin[1] for r in each.regions] + [s.id for s in each.sketches]) for (each,) in found]


def test_it_opens_with_every_mask_and_choice_and_marks_the_doubtful_mask():
    shown = follow_ups.opening(Family(task_and_follow_up([])[0]), FOLLOW_UP, AdviceArea(CONFIG, Settings()), {})
    assert [(each["id"], each.get("score")) for each in shown[1:]] == [("good", None), ("poor", 0.3), ("weather", None)]
    assert "the Plant at the top right (scored 0.30 in the list of regions) with a polygon" in advice_in(shown)


@pytest.mark.parametrize(
    ("correction", "expected"),
    [
        pytest.param([GOOD, POOR, outline(71, "new")], ["good", "new"], id="drawn over the prompt of a tiny mask"),
        pytest.param([GOOD, POOR, *RING], ["good", RING[0]["id"]], id="a bare ring over it"),
        pytest.param([GOOD, POOR, outline(40, "new")], ["good", "new", "poor"], id="one more object"),
        pytest.param([outline(70, "new")], ["good", "new"], id="nothing was filled in"),
        pytest.param([outline(70, "new"), outline(5, "too")], ["new", "too"], id="all drawn afresh"),
    ],
)
def test_results_become_the_objects_that_the_rule_merges(correction, expected):
    assert final(*task_and_follow_up(correction)) == [expected]


@pytest.mark.parametrize("first", [FIRST, (GOOD, *RING, mask_from(RING, "poor", 0.3, 3))])
def test_a_deleted_masks_prompt_does_not_count_as_bare_again(first):
    assert final(*task_and_follow_up([GOOD], first)) == [["good"]]


def test_a_skip_corrects_nothing():
    assert final(*task_and_follow_up([GOOD], was_cancelled=True)) == [["good", "poor"]]


def test_a_follow_up_whose_task_is_gone_stands_alone_only_if_it_was_answered():
    _, follow_up = task_and_follow_up([GOOD, POOR, outline(70, "new")])
    stranger, untouched = {"id": 1, "data": {"picture": "b.jpg"}}, follow_up | {"id": 3, "annotations": []}
    assert [each.task["id"] for each in families_of([stranger, follow_up, untouched], CONFIG)] == [1, 2]
    assert [each.task["id"] for each in families_of([stranger, untouched], CONFIG)] == [1]
    assert final(stranger, follow_up, untouched) == [["good", "new"]]


@pytest.mark.parametrize("data", [{"picture": "a.jpg", "batch": 7}, {"picture": "s3://moved/a.jpg"}])
def test_a_task_whose_data_the_team_has_changed_keeps_its_follow_up(data):
    task, follow_up = task_and_follow_up([GOOD])
    assert final(task | {"data": data}, follow_up) == [["good"]]


@pytest.mark.parametrize("imported_from", [11, 77], ids=["once", "twice"])
def test_after_an_import_a_follow_up_finds_its_answer_among_copies_of_the_image(imported_from):
    task, follow_up = task_and_follow_up([GOOD], import_id=12)
    twin = task | {"annotations": [annotation(11 + 100, [outline(40, "other")], import_id=5)]}
    imported = task | {"id": 8, "annotations": [annotation(21, FIRST, import_id=imported_from)]}
    assert final(twin, follow_up | {"id": 7}, imported) == [["other"], ["good"]]


@pytest.mark.parametrize("meta", [None, [], {"suffice_follow_up": "yes"}, {"suffice_follow_up": {"task": 1}}])
def test_any_other_meta_makes_no_follow_up(meta):
    assert Link.of({"meta": meta}) is None


def test_a_link_from_a_newer_release_is_refused_and_not_taken_for_a_task():
    with pytest.raises(SufficeError, match="newer Suffice"):
        Link.of({"meta": {"suffice_follow_up": {"format": 99}}})
