"""Adding Suffice's tags to a team's labeling config, keeping their classes current, and taking them out again."""

from collections.abc import Collection, Sequence
from xml.etree.ElementTree import Element, canonicalize, tostring

from suffice.errors import SufficeError
from suffice_label_studio.labeling.config import HIDDEN_CLASS, PREFIX, LabelingConfig, hidden_tags, is_ours, parse_xml

HIDDEN = {"style": "display:none", "className": HIDDEN_CLASS}
# Not `category`, which would list the class twice in a COCO export, nor `hotkey` and `selected`.
LABEL_ATTRIBUTES = ("value", "alias", "background")
UNUSED_KEY = "f19"  # a label without a key would be given the next free one, hidden or not

REMINDER = f"{PREFIX}reminder"
REMINDER_VIEW = f"{PREFIX}reminder_view"
# Submitted without the tick, a prompt is saved without its mask and class. The editor asks this required field of
# exactly the regions that have no class, since no region comes from the tag that it names.
REMINDER_ATTRIBUTES = {
    "perRegion": "true",
    "required": "true",
    "visibleWhen": "region-selected",
    "whenTagName": REMINDER,
    # The editor selects the region that it complains of, and takes no class while that is selected.
    "requiredMessage": "A mask is not accepted yet. Press OK and then Esc, pick the class again, and press the tick. "
    "If there is no tick, delete the box or the points that are left.",
}


def add(text: str) -> tuple[str, list[str]]:
    """Return the config with whichever parts it lacks and with the present classes, and each added tag as XML."""
    root = parse_xml(text)
    hidden = _take_hidden(root)
    config = LabelingConfig.of(root)
    if not config.label_tags or (config.mask is not None and not config.mask_labels):
        raise SufficeError(
            "The labeling config names no class for masks. Add a <BrushLabels> tag with a <Label> for each."
        )
    first, last = _missing_tags(config)
    added = [_text(tag) for tag in first + last]
    for tag in reversed(first):
        _insert(root, 0, tag)
    for tag in last:
        _insert(root, len(root), tag)
    added_names = {tag.get("name") for tag in first + last}
    _hide(root, [tag for tag in hidden if tag.get("name") not in added_names])
    return with_present_classes(_text(root) if added else text), added


def with_present_classes(text: str) -> str:
    """Return the config in which each of Suffice's rows of labels has the team's classes."""
    root = parse_xml(text)
    config = LabelingConfig.of(root)
    is_changed = False
    rows = (tag for tag in config.controls if is_ours(tag) and tag.tag.endswith("Labels") and tag not in config.hidden)
    for row in rows:
        wanted = _labels(config)
        if wanted and list(map(_meaning, row.iter("Label"))) != list(map(_meaning, wanted)):
            row[:] = wanted
            is_changed = True
    return _text(root) if is_changed else text


def remove(text: str, original: str, hide: Collection[str] = ()) -> str:
    """Return the config without the tags that Suffice has added since `original`. Those in `hide` stay out of sight.

    If nothing else has changed since, the original is given back to the letter.
    """
    root = parse_xml(text)
    names = added_since(text, original)
    before = _text(root)
    taken = _take_hidden(root)
    for parent, child in _children(root):
        if child.get("name") in names:
            _take_out(parent, child)
            taken.append(child)
    _hide(root, [tag for tag in taken if tag.get("name") in hide])
    if _same(_text(root), original):
        return original
    return text if _same(_text(root), before) else _text(root)


def ours(text: str) -> list[str]:
    """Return the names of Suffice's tags in a config."""
    return [tag.attrib["name"] for tag in parse_xml(text).iter() if is_ours(tag)]


def added_since(text: str, original: str) -> list[str]:
    """Return the names of Suffice's tags that `original` did not show. A config from `prelabel` has some already."""
    root = parse_xml(original)
    shown = {tag.get("name") for tag in root.iter() if tag not in hidden_tags(root)}
    return [name for name in ours(text) if name not in shown]


def _missing_tags(config: LabelingConfig) -> tuple[list[Element], list[Element]]:
    """Return the tags to put first and those to put last.

    Prompts go first, so that the editor's M key picks the box. Labels go last, so that the team's labels keep their
    number keys. Advice is text, since choices would become classes in exports.
    """

    def tag(kind: str, part: str, **attributes: str) -> Element:
        made = Element(kind, {"name": PREFIX + part, "toName": config.image.attrib["name"], **attributes})
        if kind.endswith("Labels"):
            made.extend(_labels(config))
        return made

    first, last = [], []
    if config.advice is None or "advice" not in config.advice.attrib["name"]:
        first.append(tag("TextArea", "advice", maxSubmissions="1", editable="false"))
    if config.find("Rectangle", "RectangleLabels", smart="true") is None:
        first.append(tag("Rectangle", "box", smart="true", smartOnly="true", canRotate="false"))
    if config.contour is None:
        first.append(tag("KeyPoint", "contour", smart="true", smartOnly="true", strokeWidth="3"))
    if config.clicks is None:
        first.append(tag("KeyPoint", "clicks", smart="true", smartOnly="true", strokeWidth="6"))
    if config.mask is None:
        last += [_caption("mask", "Class of a mask"), tag("BrushLabels", "mask", smart="false")]
    if config.find("Polygon", "PolygonLabels") is None:
        last += [_caption("polygon", "Draw a polygon"), tag("PolygonLabels", "polygon", smart="false")]
    if config.find("TextArea", name=REMINDER) is None and not config.allows_classless_regions:
        view = Element("View", name=REMINDER_VIEW, style=HIDDEN["style"])
        view.append(tag("TextArea", "reminder", **REMINDER_ATTRIBUTES))
        last.append(view)
    return first, last


def _labels(config: LabelingConfig) -> list[Element]:
    """Return new copies of the team's labels, for one of Suffice's rows."""
    kept = ({key: label.attrib[key] for key in LABEL_ATTRIBUTES if key in label.attrib} for label in config.label_tags)
    return [Element("Label", attributes) for attributes in kept]


def _meaning(label: Element) -> list[str | None]:
    return [label.get(key) for key in LABEL_ATTRIBUTES]


def _caption(part: str, text: str) -> Element:
    """Return a heading for an added row of labels, which otherwise looks just like the team's own."""
    return Element("Header", {"name": f"{PREFIX}{part}_caption", "value": text, "size": "5"})


def _hide(root: Element, tags: Sequence[Element]) -> None:
    """Keep tags that annotations use in the config, where neither a button nor a key reaches them."""
    for tag in tags:
        tag.set("smart", "false")
        for label in tag.iter("Label"):
            label.set("hotkey", UNUSED_KEY)
    if tags:
        view = Element("View", HIDDEN)
        view.extend(tags)
        _insert(root, len(root), view)


def _take_hidden(root: Element) -> list[Element]:
    """Take out the tags that an earlier `remove` hid, and return them."""
    hidden = hidden_tags(root)
    for parent, child in _children(root):
        if child.get("className") == HIDDEN_CLASS:
            _take_out(parent, child)
    return hidden


def _children(root: Element) -> list[tuple[Element, Element]]:
    return [(parent, child) for parent in root.iter() for child in parent]


def _insert(parent: Element, index: int, tag: Element) -> None:
    """Put a tag on a line of its own. `_take_out` undoes this, spacing too."""
    if index == 0:
        tag.tail = parent.text
        parent.text = "\n  "
    else:
        tag.tail = parent[index - 1].tail
        parent[index - 1].tail = "\n  "
    parent.insert(index, tag)


def _take_out(parent: Element, tag: Element) -> None:
    index = list(parent).index(tag)
    if index == 0:
        parent.text = tag.tail
    else:
        parent[index - 1].tail = tag.tail
    parent.remove(tag)
    tag.tail = None


def _same(first: str, second: str) -> bool:
    """Tell whether two configs differ in nothing but spacing and the order of attributes."""
    forms = {canonicalize(_text(parse_xml(text)), with_comments=True, strip_text=True) for text in (first, second)}
    return len(forms) == 1


def _text(tag: Element) -> str:
    return tostring(tag, encoding="unicode").strip()
