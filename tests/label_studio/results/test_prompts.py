import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from suffice.imaging.shapes import Box, bounding_box, fill
from suffice_label_studio.labeling import tags
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.results import rle
from suffice_label_studio.results.prompts import bare_prompts, live_prompts, objects_drawn
from tests.label_studio.helpers import FLOWER_BOX, FLOWER_RING, TEAM_CONFIG, as_first_released, points, polygon, region

CONFIG = LabelingConfig.parse(tags.add(as_first_released(TEAM_CONFIG))[0])
BOX = region("rectangle", "suffice_box", FLOWER_BOX)


def brush(box, **more):
    return region(
        "brushlabels", "suffice_mask", {"rle": rle.encode(fill(box, 427, 640)), "brushlabels": ["Cup"]}, **more
    )


@pytest.mark.parametrize(("rotation", "expected"), [(0, Box(100, 20, 140, 30)), (90, Box(90, 20, 100, 60))])
def test_a_box_goes_from_percent_to_pixels_and_turns_about_its_corner(rotation, expected):
    value = {"x": 50, "y": 20, "width": 20, "height": 10, "rotation": rotation}
    (drawn,) = live_prompts([region("rectangle", "box", value)], CONFIG)
    assert bounding_box(fill(drawn.prompt(100, 200), 100, 200)) == expected


@given(st.floats(1, 45), st.integers(3, 14))
def test_a_ring_of_any_size_closes_only_beside_its_first_click(radius, clicks):
    angles = [*np.linspace(0, 2 * np.pi, clicks, endpoint=False), -0.05]
    ring = points([(50 + radius * np.cos(angle), 50 + radius * np.sin(angle)) for angle in angles])
    assert [len(live_prompts(ring[:count], CONFIG)) for count in range(len(ring) + 1)] == [0] * len(ring) + [1]


def test_further_clicks_beside_the_start_keep_the_ring_closed():
    (drawn,) = live_prompts(points([*FLOWER_RING, (25.2, 50.5)]), CONFIG)
    assert len(drawn.points) == len(FLOWER_RING) + 1


def test_each_closed_ring_is_an_object():
    second = points([(80, 10), (95, 10), (95, 30), (80, 30), (80, 11)])
    assert [len(drawn.points) for drawn in live_prompts(points(FLOWER_RING) + second, CONFIG)] == [9, 5]
    assert live_prompts(points(FLOWER_RING) + second[:2], CONFIG) == []


def test_a_label_may_come_from_a_separate_tag():
    (drawn,) = live_prompts([BOX, region("labels", "names", {"labels": ["Cup"]}, id=BOX["id"])], CONFIG)
    assert drawn.labels == ("Cup",)


def test_a_saved_prompt_is_bare_unless_an_outline_stands_in_its_place():
    assert len(bare_prompts([BOX, brush(Box(0, 0, 50, 50))], CONFIG)) == 1
    assert bare_prompts([BOX, brush(Box(165, 80, 450, 375))], CONFIG) == []
    assert bare_prompts([BOX, polygon()], CONFIG) == []


def test_one_outline_leaves_the_other_of_two_overlapping_boxes_bare():
    behind = region("rectangle", "suffice_box", FLOWER_BOX | {"x": FLOWER_BOX["x"] + 8}, id="behind")
    made_from_box = polygon(meta={"made": {"drawn": {"id": BOX["id"]}}})
    for outline in polygon(), made_from_box:
        assert [prompt.id for prompt in bare_prompts([behind, BOX, outline], CONFIG)] == ["behind"]


@pytest.mark.parametrize(
    ("results", "tools"),
    [
        ([BOX], ("box",)),
        (points(FLOWER_RING[:5]), ("contour",)),
        (points(FLOWER_RING, tag="joints"), ()),
        ([polygon()], ("polygon",)),
        ([polygon(meta={"tool": "clicks"})], ("box",)),
        ([polygon(meta={"rough": True})], ("contour",)),
        ([brush(Box(0, 0, 9, 9), meta={"tool": "box"}), brush(Box(0, 0, 9, 9), id="by hand")], ("box", "polygon")),
        ([region("textarea", "suffice_advice", {"text": ["Use a box."]})], ()),
    ],
)
def test_each_object_is_priced_by_its_tool(results, tools):
    assert tuple(tool for tool, _ in objects_drawn(results, CONFIG)) == tools
