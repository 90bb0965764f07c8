"""Adding Suffice's tags to a team's labeling config, keeping their classes current, and taking them out again."""

from collections.abc import Collection, Sequence
from xml.etree.ElementTree import Element

from suffice.errors import SufficeError
from suffice_label_studio.labeling import layout, trees
from suffice_label_studio.labeling.config import (
    BOARD,
    HIDDEN_CLASS,
    PREFIX,
    ROUGH_TAG,
    LabelingConfig,
    hidden_tags,
    is_ours,
    labels_of,
    parse_xml,
    unsaved_view,
)
from suffice_label_studio.labeling.keys import UNUSED_KEY

HIDDEN = {"style": "display:none", "className": HIDDEN_CLASS}
# Not `category`, which would list the class twice in a COCO export, nor `hotkey` and `selected`.
LABEL_ATTRIBUTES = ("value", "alias", "background")
ESSENTIAL = {PREFIX + part for part in ("advice", "box", "clicks", "mask", "polygon")}  # the rest makes work quicker
CAPTIONS = {"mask": "Class of a mask", "polygon": "Exact polygon", "rough": "Rough contour"}  # of Suffice's rows
STATUS = f"{PREFIX}status_view"

REMINDER = f"{PREFIX}reminder"
# Submitted without its mask, a prompt would be saved without a class. The editor asks this required field of
# exactly the regions that have no class, since no region comes from the tag that it names.
REMINDER_ATTRIBUTES = {
    "perRegion": "true",
    "required": "true",
    "visibleWhen": "region-selected",
    "whenTagName": REMINDER,
    # The editor selects the region that it complains of.
    "requiredMessage": "A box or a point has no mask yet. Press OK. If there is a tick below the image, press Esc and "
    "then the tick. If not, press Backspace to delete it, and draw the object again.",
}


def add(text: str, with_reminder: bool = True) -> tuple[str, list[str]]:
    """Return the config with whichever parts it lacks and with the present classes, and each added tag as XML.

    The reminder is only for an editor that is known to ask it of no other regions.
    """
    root = parse_xml(text)
    if not with_reminder and (view := _by_name(root).get(f"{REMINDER}_view")) is not None:
        trees.take_out(root, view)
    hidden = _take_hidden(root)
    config = LabelingConfig.of(root)
    if config.is_list:
        raise SufficeError('The labeling config needs an <Image value="$field"/> tag: one image a task.')
    if not config.label_tags or (config.mask is not None and not config.mask_labels):
        raise SufficeError(
            "The labeling config names no class for masks. Add a <BrushLabels> tag with a <Label> for each."
        )
    first, last = _missing_tags(config, with_reminder)
    added = [trees.as_text(tag) for tag in first + last]
    for tag in reversed(first):
        trees.insert(root, 0, tag)
    for tag in last:
        trees.insert(root, len(root), tag)
    _group(root)
    if (reminder := config.find("TextArea", name=REMINDER)) is not None:
        reminder.attrib |= REMINDER_ATTRIBUTES
    _hide(root, [tag for tag in hidden if tag.get("name") not in _by_name(root)])
    _copy_classes(root)
    layout.arrange(root)
    return _written(root, text), added


def with_present_classes(text: str) -> str:
    """Return the config in which Suffice's rows of labels, keys and search fields fit the team's classes."""
    root = parse_xml(text)
    _copy_classes(root)
    if layout.is_arranged(root):
        layout.arrange(root)
    return _written(root, text)


def remove(text: str, original: str, hide: Collection[str] = ()) -> str:
    """Return the config without the tags that Suffice has added since `original`. Those in `hide` stay out of sight.

    If nothing else has changed since, the original is given back to the letter.
    """
    root = parse_xml(text)
    names = added_since(text, original)
    taken = _take_hidden(root)
    for name, tag in reversed(_by_name(root).items()):  # so that a view comes after its tags
        if name in names and tag.tag == "View":
            trees.unwrap(root, tag)
        elif name in names:
            trees.take_out(root, tag)
            taken.insert(0, tag)
    if layout.STYLE in names:
        layout.restore_brush_attributes(root)
    _hide(root, [tag for tag in taken if tag.get("name") in hide])
    return original if trees.is_same(trees.as_text(root), original) else _written(root, text)


def ours(text: str) -> list[str]:
    """Return the names of Suffice's tags in a config."""
    return list(_by_name(parse_xml(text)))


def added_since(text: str, original: str) -> list[str]:
    """Return the names of Suffice's tags that `original` did not show. A config from `prelabel` has some already."""
    root = parse_xml(original)
    shown = {tag.get("name") for tag in root.iter() if tag not in hidden_tags(root)}
    return [name for name in ours(text) if name not in shown]


def controls(text: str) -> list[str]:
    """Return the names of those of Suffice's tags that annotations can use."""
    return [tag.attrib["name"] for tag in LabelingConfig.parse(text).controls if is_ours(tag)]


def _missing_tags(config: LabelingConfig, with_reminder: bool) -> tuple[list[Element], list[Element]]:
    """Return the tags to put first and those to put last.

    Prompts go first, so that the editor's first smart tool is the box. Labels go last, so that the team's labels keep
    their number keys. Advice is text, since choices would become classes in exports.
    """

    def tag(kind: str, part: str, **attributes: str) -> Element:
        made = Element(kind, {"name": PREFIX + part, "toName": config.image.attrib["name"], **attributes})
        if kind.endswith("Labels"):
            made.extend(_labels(config))
        return made

    first, last = [], []
    if config.advice is None or "advice" not in config.advice.attrib["name"]:
        first.append(tag("TextArea", "advice", maxSubmissions="1", editable="false"))
    if config.notice is None:
        first.append(tag("TextArea", "notice", smart="false"))
    if config.find("Rectangle", "RectangleLabels", smart="true") is None:
        first.append(tag("Rectangle", "box", smart="true", smartOnly="true", canRotate="false"))
    if config.clicks is None:
        first.append(tag("KeyPoint", "clicks", smart="true", smartOnly="true", strokeWidth="6"))
    if config.mask is None:
        last.append(tag("BrushLabels", "mask", smart="false"))
    polygons = [each.attrib["name"] for each in config.controls if each.tag in ("Polygon", "PolygonLabels")]
    if not set(polygons) - {ROUGH_TAG}:
        last.append(tag("PolygonLabels", "polygon", smart="false"))
    if not any(map(config.is_rough, polygons)):
        last.append(tag("PolygonLabels", "rough", smart="false"))
    if with_reminder and config.find("TextArea", name=REMINDER) is None and not config.allows_classless_regions:
        view = Element("View", name=f"{REMINDER}_view", style=HIDDEN["style"])
        view.append(tag("TextArea", "reminder", **REMINDER_ATTRIBUTES))
        last.append(view)
    return first, last


def _group(root: Element) -> None:
    """Put the advice, the notice and Suffice's rows into the views that the style sheet knows."""
    found, config = _by_name(root), LabelingConfig.of(root)

    def wrap(part: str, tags: Sequence[Element], style: str) -> Element:
        if (earlier := found.get(f"{PREFIX}{part}_view")) is not None:
            trees.unwrap(root, earlier)
        view = Element("View", name=f"{PREFIX}{part}_view", className=style)
        trees.wrap(root, tags, view)
        return view

    assert config.advice is not None and config.notice is not None  # `add` has seen to both
    advice = wrap("advice", [config.advice], f"{PREFIX}advice")
    trees.take_out(root, config.notice)
    if (earlier := found.get(STATUS)) is not None:
        trees.take_out(root, earlier)
    parent, index = trees.place_of(root, advice)
    trees.insert(parent, index + 1, _status_line(config.notice))
    for part, caption in CAPTIONS.items():
        if (row := found.get(PREFIX + part)) is None:
            continue
        if (header := found.get(f"{PREFIX}{part}_caption")) is None:
            header = Element("Header", name=f"{PREFIX}{part}_caption", value=caption, size="5")
            trees.insert(*trees.place_of(root, row), header)
        wrap(part, [header, row], f"{PREFIX}row" if part == "mask" else f"{PREFIX}row {PREFIX}polygons")


def _status_line(notice: Element) -> Element:
    """Return the line below the advice. The style sheet fills it, unless a reply has something to say."""
    line = Element("View", name=STATUS, className=f"{PREFIX}status")
    line.append(unsaved_view(f"{PREFIX}notice_view", notice))
    line[0].set("className", f"{PREFIX}notice")
    board = Element("View", name=f"{BOARD}_view", style=HIDDEN["style"])
    board.append(Element("Text", name=BOARD, value="Suffice"))
    # The editor needs some tag to point at it. Any but a filter would make the server's exports look for its data.
    board.append(Element("Filter", name=f"{BOARD}_filter", toName=BOARD, hotkey=UNUSED_KEY))
    line.append(board)
    selected = f"{PREFIX}selected"
    line.append(Element("View", name=f"{selected}_view", className=selected, visibleWhen="region-selected"))
    return line


def _copy_classes(root: Element) -> None:
    """Give each of Suffice's rows the team's classes."""
    config = LabelingConfig.of(root)
    rows = (tag for tag in config.controls if is_ours(tag) and tag.tag.endswith("Labels") and tag not in config.hidden)
    for row in rows:
        wanted = _labels(config)
        if wanted and list(map(_meaning, labels_of(row))) != list(map(_meaning, wanted)):
            row[:] = wanted


def _labels(config: LabelingConfig) -> list[Element]:
    """Return new copies of the team's labels, for one of Suffice's rows."""
    kept = ({key: label.attrib[key] for key in LABEL_ATTRIBUTES if key in label.attrib} for label in config.label_tags)
    return [Element("Label", attributes) for attributes in kept]


def _meaning(label: Element) -> list[str | None]:
    return [label.get(key) for key in LABEL_ATTRIBUTES]


def _hide(root: Element, tags: Sequence[Element]) -> None:
    """Keep tags that annotations use in the config, where neither a button nor a key reaches them."""
    for tag in tags:
        tag.set("smart", "false")
        for label in tag.iter("Label"):
            label.set("hotkey", UNUSED_KEY)
    if tags:
        view = Element("View", HIDDEN)
        view.extend(tags)
        trees.insert(root, len(root), view)


def _take_hidden(root: Element) -> list[Element]:
    """Take out the tags that an earlier `remove` hid, and return them."""
    hidden = hidden_tags(root)
    for _, child in trees.children(root):
        if child.get("className") == HIDDEN_CLASS:
            trees.take_out(root, child)
    return hidden


def _by_name(root: Element) -> dict[str, Element]:
    """Return Suffice's tags, in the config's order."""
    return {tag.attrib["name"]: tag for tag in root.iter() if is_ours(tag)}


def _written(root: Element, text: str) -> str:
    """Return the tree as text. That is the `text` from which it was read, if no more than spacing has changed."""
    changed = trees.as_text(root)
    return text if trees.is_same(changed, text) else changed
