import pytest

from suffice import SufficeError
from suffice_label_studio.labeling import guide, tags
from suffice_label_studio.labeling.config import KEEPER, LabelingConfig, parse_xml
from tests.label_studio.helpers import SAM_CONFIG, TEAM_CONFIG, TWO_CLASSES, as_first_released, with_classes


def parts(config):
    return [name.removeprefix("suffice_") for name in tags.controls(config) if "reminder" not in name]


def kept_keys(config):
    return [tag[0].get("hotkey") for tag in parse_xml(config).iter() if tag.get("name") == KEEPER]


def test_only_missing_parts_are_added_and_they_reuse_the_teams_labels():
    config, _ = tags.add(TEAM_CONFIG)
    assert parts(config) == ["advice", "notice", "box", "clicks", "rough"]
    config, _ = tags.add(TEAM_CONFIG.replace("PolygonLabels", "RectangleLabels"))
    assert parts(config)[4:] == ["mask", "polygon", "rough"]
    assert LabelingConfig.parse(config).mask_labels == ["Plant", "Cup", "Spoon & fork"]
    assert "<!-- Ask before adding a class -->" in config and config.count("category") == 1
    assert parts(tags.add(SAM_CONFIG)[0]) == ["advice", "notice", "polygon", "rough"]


@pytest.mark.parametrize(
    "original",
    [
        *(TEAM_CONFIG, SAM_CONFIG, TEAM_CONFIG.replace("\n", "\r\n") + "\r\n"),
        *(with_classes(80), as_first_released(TWO_CLASSES), tags.add(TWO_CLASSES)[0]),
    ],
    ids=["polygons", "sam", "windows", "80 classes", "an earlier prelabel's", "prelabel's"],
)
def test_adding_can_be_repeated_and_undone_to_the_letter(original):
    config, _ = tags.add(original)
    assert tags.add(config) == (config, []) and tags.with_present_classes(config) == config
    assert tags.remove(config, original) == original


def test_an_upgrade_keeps_the_ring_and_can_be_undone_to_before_the_first_connect():
    first = as_first_released(TWO_CLASSES)
    assert tags.with_present_classes(first) == first
    config, _ = tags.add(first)
    assert sorted(parts(config)) == ["advice", "box", "clicks", "contour", "notice", "polygon", "rough"]
    assert tags.remove(config, TWO_CLASSES) == TWO_CLASSES


@pytest.mark.parametrize(
    ("original", "keys"),
    [
        (with_classes(3), ["1,2,3"]),
        (with_classes(2, '<Choices name="c" toName="photo"><Choice value="Day"/></Choices>'), ["2,3"]),
        (with_classes(3).replace('"Class 1"', '"Class 1" hotKey="1"'), ["2,1,3"]),
        (with_classes(80), ["2,3,4,5,6,7,8,9,0,q,t,a,s,d,f,g,z,x,c,y,i,j,l,n"]),
        (with_classes(3).replace('name="mask"', 'name="mask" choice="multiple"'), []),
        (SAM_CONFIG, []),
    ],
    ids=["plain", "after a choice", "a key of the team's", "80 classes", "several at once", "several rows"],
)
def test_the_keys_that_leave_the_tool_in_hand_are_those_of_the_masks_classes(original, keys):
    config, _ = tags.add(original)
    assert kept_keys(config) == keys
    assert LabelingConfig.parse(config).mask_labels == LabelingConfig.parse(original).mask_labels


def test_keys_and_search_fields_follow_the_teams_classes():
    config, _ = tags.add(with_classes(8))
    grown = tags.with_present_classes(config.replace("</BrushLabels>", '<Label value="New"/></BrushLabels>'))
    assert (config.count("Find a class"), grown.count("Find a class")) == (0, 3)
    assert kept_keys(grown) == ["2,3,4,5,6,7,8,9"]


def test_the_guide_follows_the_teams_text_once_and_leaves_what_they_write_later():
    config = LabelingConfig.parse(tags.add(TWO_CLASSES)[0])
    text = guide.added_to("<p>Mark clouds.</p>", config)
    assert text.startswith("<p>Mark clouds.</p>") and guide.added_to(text, config) == text
    assert guide.removed_from(f"{text}<p>And fog.</p>") == "<p>Mark clouds.</p><p>And fog.</p>"
    bitmasks = LabelingConfig.parse(tags.add(TWO_CLASSES.replace("Brush", "Bitmask"))[0])
    assert "Press K" in text and "Press K" not in guide.added_to("", bitmasks)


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
