"""How a follow-up's answer is merged into the one that it corrects."""

import numpy as np
import pytest

from suffice.projects import Doubt, FollowUp
from suffice.segment import Segmentation
from suffice.settings import Settings
from suffice_label_studio import prompts, results, tags
from suffice_label_studio.config import LabelingConfig
from suffice_label_studio.follow_ups import Family, Link, families
from tests.label_studio.helpers import TEAM_CONFIG, advice_in, class_of, points, region

CONFIG = LabelingConfig.parse(tags.add(TEAM_CONFIG)[0])


def box(left, name):
    return region("rectangle", "suffice_box", {"x": left, "y": 10, "width": 20, "height": 20}, id=name)


def outline(left, name, label="Plant"):
    corners = [[left, 10], [left + 20, 10], [left + 20, 30], [left, 30]]
    return region("polygonlabels", "outline", {"points": corners, "polygonlabels": [label]}, id=name)


def mask_from(prompt, name, confidence, width):
    (drawn,), mask = prompts.bare_prompts(prompt, CONFIG), np.zeros((100, 100), bool)
    mask[10:30, int(drawn.bounds.x0) :][:, :width] = True
    return results.of(results.planned(drawn, CONFIG, Settings()), Segmentation(mask, confidence), CONFIG)[0] | {
        "id": name
    }


RING = points([(70, 10), (90, 10), (90, 30), (70, 30), (70.5, 10.5)])
GOOD, POOR = mask_from([box(5, "b1")], "good", 0.97, 20), mask_from([box(70, "b2")], "poor", 0.3, 3)
FIRST = GOOD, box(70, "b2"), POOR
FOLLOW_UP = FollowUp("11", (Doubt("poor", "Plant", 0.3, "box", "polygon"),))


def annotation(number, result, at=1, **more):
    return {"id": number, "result": result, "updated_at": f"2026-01-0{at}", "was_cancelled": False, **more}


def family(correction, original=None, first=FIRST, **more):
    task = {"id": 1, "data": {"picture": "a.jpg"}, "annotations": [annotation(11, list(first))]}
    follow_up = Family(task).new_task(FOLLOW_UP, CONFIG) | {
        "id": 2,
        "annotations": [annotation(12, correction, 2, **more)],
    }
    (found,) = families([task | ({"annotations": [original]} if original else {}), follow_up], [follow_up])
    return found


def merged(*arguments, **more):
    (one,) = family(*arguments, **more).corrected()["annotations"]
    return sorted(each["id"] for each in one["result"])


def test_it_opens_with_every_mask_and_marks_the_doubtful_one():
    shown = family([], was_cancelled=True).opening(FOLLOW_UP, CONFIG)
    assert [(each["id"], each.get("score")) for each in shown[1:]] == [("good", None), ("poor", 0.3)]
    assert "the Plant at the top right (scored 0.30 in the list of regions) with a polygon" in advice_in(shown)


@pytest.mark.parametrize(
    ("correction", "expected"),
    [
        pytest.param([GOOD, outline(70, "new")], ["good", "new"], id="replaced"),
        pytest.param([GOOD, POOR, outline(71, "new")], ["good", "new"], id="drawn over"),
        pytest.param([GOOD, POOR, *RING], ["good", *sorted(each["id"] for each in RING)], id="a bare ring over it"),
        pytest.param([GOOD, POOR, outline(40, "new")], ["b2", "good", "new", "poor"], id="one more object"),
        pytest.param([GOOD, POOR], ["b2", "good", "poor"], id="left as it is"),
        pytest.param([GOOD], ["good"], id="no object"),
        pytest.param([POOR], ["b2", "poor"], id="the other was none"),
        pytest.param([outline(70, "new")], ["good", "new"], id="nothing was filled in"),
        pytest.param([outline(70, "new"), outline(5, "too")], ["new", "too"], id="all drawn afresh"),
        pytest.param([], ["b2", "good", "poor"], id="empty"),
    ],
)
def test_the_correction_supersedes_the_doubtful_mask_and_loses_nothing_else(correction, expected):
    assert merged(correction) == expected


def test_a_superseded_masks_ring_does_not_count_as_bare_again():
    assert merged([GOOD], first=(GOOD, *RING, mask_from(RING, "poor", 0.3, 3))) == ["good"]


def test_later_edits_of_the_original_hold():
    correction, renamed = [GOOD, outline(70, "new")], outline(5, "good", "Cup")
    assert merged(correction, annotation(11, [POOR, outline(40, "added")], at=3)) == ["added", "new"]
    for at, label in (1, "Plant"), (3, "Cup"):
        (one,) = family(correction, annotation(11, [renamed, POOR], at)).corrected()["annotations"]
        assert [class_of(each) for each in one["result"] if each["id"] == "good"] == [label]


def test_a_skip_corrects_nothing_and_ground_truth_stays():
    assert merged([GOOD], was_cancelled=True) == ["b2", "good", "poor"]
    assert merged([GOOD], annotation(11, [GOOD, POOR], ground_truth=True)) == ["good", "poor"]


def test_a_follow_up_whose_task_is_gone_stands_alone_only_if_it_was_answered():
    ((follow_up, _),) = family([GOOD]).follow_ups
    stranger, untouched = {"id": 1, "data": {"picture": "b.jpg"}}, follow_up | {"id": 3, "annotations": []}
    found = list(families([stranger, follow_up, untouched], [follow_up, untouched]))
    assert [(each.task["id"], len(each.follow_ups)) for each in found] == [(1, 0), (2, 0)]


@pytest.mark.parametrize("meta", [None, [], {"suffice_follow_up": "yes"}, {"suffice_follow_up": {"task": 1}}])
def test_any_other_meta_makes_no_follow_up(meta):
    assert Link.of({"meta": meta}) is None
