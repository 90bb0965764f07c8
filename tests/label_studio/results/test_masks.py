"""Region ids and pre-label keys are hashes of these texts, which must stay those of the first release."""

from suffice.settings import Settings
from suffice_label_studio.labeling import tags
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.results import masks
from suffice_label_studio.results.percent_prompts import PercentClick, PercentPrompt
from tests.label_studio.helpers import TEAM_CONFIG

CONFIG = LabelingConfig.parse(tags.add(TEAM_CONFIG)[0])
BOX = PercentPrompt("b", "box", ((1.5, 2.0), (30.0, 40.0)), ("Plant",), 15.0, (PercentClick("p", 3.0, 4.0, False),))
RING = PercentPrompt("r", "contour", ((1.0, 2.0), (3.0, 4.0), (5.0, 1.0)), ())


def test_a_prompt_has_the_text_that_stored_pre_labels_are_keyed_by():
    assert repr(BOX) == (
        "Drawn(id='b', means='box', points=((1.5, 2.0), (30.0, 40.0)), labels=('Plant',), rotation=15.0, "
        "marks=(Mark(id='p', x=3.0, y=4.0, positive=False),))"
    )
    assert repr(RING) == (
        "Drawn(id='r', means='contour', points=((1.0, 2.0), (3.0, 4.0), (5.0, 1.0)), labels=(), rotation=0, marks=())"
    )


def test_a_mask_has_the_region_id_that_it_had():
    regions = [masks.origin_for(prompt, CONFIG, Settings(), "grabcut").region for prompt in (BOX, RING)]
    assert regions == ["suffice_1d0ea0472766", "suffice_4ceafd8f407d"]


def test_another_version_of_the_engine_gives_another_region():
    assert masks.origin_for(BOX, CONFIG, Settings(), "grabcut@2").region != "suffice_1d0ea0472766"
