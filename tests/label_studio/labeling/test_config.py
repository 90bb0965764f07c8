import pytest

from suffice import SufficeError
from suffice_label_studio.labeling import tags
from suffice_label_studio.labeling.config import LabelingConfig
from tests.label_studio.helpers import SAM_CONFIG, TEAM_CONFIG


def parts(config):
    return [name.removeprefix("suffice_") for name in tags.ours(config) if "reminder" not in name]


def test_only_missing_parts_are_added_and_they_reuse_the_teams_labels():
    config, _ = tags.add(TEAM_CONFIG)
    assert parts(config) == ["advice", "box", "contour", "clicks"]
    config, _ = tags.add(TEAM_CONFIG.replace("PolygonLabels", "RectangleLabels"))
    assert parts(config)[4:] == ["mask_caption", "mask", "polygon_caption", "polygon"]
    assert LabelingConfig.parse(config).mask_labels == ["Plant", "Cup", "Spoon & fork"]
    assert "<!-- Ask before adding a class -->" in config and config.count("category") == 1
    assert parts(tags.add(SAM_CONFIG)[0]) == ["advice", "contour", "polygon_caption", "polygon"]


@pytest.mark.parametrize("original", [TEAM_CONFIG, SAM_CONFIG, TEAM_CONFIG.replace("\n", "\r\n") + "\r\n"])
def test_adding_can_be_repeated_and_undone_to_the_letter(original):
    config, _ = tags.add(original)
    assert tags.add(config) == (config, [])
    assert tags.remove(config, original) == original


def test_edits_made_meanwhile_survive_removal():
    edited = tags.add(TEAM_CONFIG)[0].replace("<Image", '<Header value="New"/><Image')
    restored = tags.remove(edited, TEAM_CONFIG)
    assert "New" in restored and "suffice" not in restored


def test_a_hidden_tag_comes_back_on_the_next_connect():
    hidden = tags.remove(tags.add(TEAM_CONFIG)[0], TEAM_CONFIG, hide=["suffice_box"])
    assert tags.ours(hidden) == ["suffice_box"] and "suffice_hidden" in hidden
    assert tags.remove(hidden, TEAM_CONFIG, hide=["suffice_box"]) == hidden
    again = tags.add(hidden)[0]
    assert again.count('"suffice_box"') == 1 and "suffice_hidden" not in again


def test_the_teams_own_text_area_is_not_taken_for_advice():
    notes = '<TextArea name="notes" toName="photo" editable="false" maxSubmissions="1"/></View>'
    config = LabelingConfig.parse(tags.add(TEAM_CONFIG.replace("</View>", notes))[0])
    assert config.advice.get("name") == "suffice_advice"


@pytest.mark.parametrize(
    ("value", "data"),
    [("$picture", {"picture": "/a.jpg"}), ("$a.b", {"a": {"b": "/a.jpg"}}), ("$image", {"$undefined$": "/a.jpg"})],
)
def test_the_image_field_comes_from_the_config(value, data):
    assert LabelingConfig.parse(TEAM_CONFIG.replace("$picture", value)).image_address(data) == "/a.jpg"


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("<View>", "not plain XML"),
        ('<!DOCTYPE v [<!ENTITY a "b">]><View>&a;</View>', "not plain XML"),
        ('<View><Text name="t" value="$t"/></View>', "needs an <Image"),
        ('<View><Image name="i" value="$i"/></View>', "names no class"),
    ],
)
def test_configs_that_cannot_hold_masks_are_refused(config, message):
    with pytest.raises(SufficeError, match=message):
        tags.add(config)
