"""Adding Suffice's tags to a team's labeling config, and taking them out again."""

from collections.abc import Collection
from xml.etree.ElementTree import Element, SubElement, canonicalize, tostring

from suffice.errors import SufficeError
from suffice_label_studio.config import PREFIX, LabelingConfig, parse_xml

HIDDEN = {"style": "display:none", "className": f"{PREFIX}hidden"}
# Not `category`, which would list the class twice in a COCO export, nor `hotkey` and `selected`.
LABEL_ATTRIBUTES = ("value", "alias", "background")


def add(text: str) -> tuple[str, list[str]]:
    """The config with whichever parts it lacks, and each added tag as XML."""
    root = parse_xml(text)
    revealed = _reveal(root)
    config = LabelingConfig.of(root)
    if not config.label_tags or (config.mask is not None and not config.mask_labels):
        raise SufficeError(
            "The labeling config names no class for masks. Add a <BrushLabels> tag with a <Label> for each."
        )

    def tag(kind: str, part: str, **attributes: str) -> Element:
        made = Element(kind, {"name": PREFIX + part, "toName": config.image.attrib["name"], **attributes})
        for label in config.label_tags if kind.endswith("Labels") else ():
            SubElement(made, "Label", {key: label.attrib[key] for key in LABEL_ATTRIBUTES if key in label.attrib})
        return made

    # Prompts go first, so that the editor's M key picks the box. Labels go last, so that the team's
    # labels keep their number keys. Advice is text, since choices would become classes in exports.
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

    added = [_text(each) for each in revealed + first + last]
    for each in reversed(first):
        _insert(root, 0, each)
    for each in last:
        _insert(root, len(root), each)
    return (_text(root) if added else text), added


def remove(text: str, original: str, hide: Collection[str] = ()) -> str:
    """The config without our tags, except that those named in `hide` stay out of sight.

    If nothing else has changed since `original`, it is given back to the letter.
    """
    root = parse_xml(text)
    before = _text(root)
    _reveal(root)
    kept = []
    for parent, child in _children(root):
        if child.get("name", "").startswith(PREFIX):
            _take_out(parent, child)
            kept += [child] if child.get("name") in hide else []
    if kept:
        _insert(root, len(root), hidden := Element("View", HIDDEN))
        hidden.extend(kept)
    if _same(_text(root), original):
        return original
    return text if _same(_text(root), before) else _text(root)


def ours(text: str) -> list[str]:
    """The names of our tags in a config."""
    return [name for tag in parse_xml(text).iter() if (name := tag.get("name", "")).startswith(PREFIX)]


def _caption(part: str, text: str) -> Element:
    """An added row of labels looks just like the team's own, so it gets a heading."""
    return Element("Header", {"name": f"{PREFIX}{part}_caption", "value": text, "size": "5"})


def _reveal(root: Element) -> list[Element]:
    """Bring back the tags that an earlier `remove` hid."""
    revealed: list[Element] = []
    for parent, child in _children(root):
        if child.get("className") == HIDDEN["className"]:
            _take_out(parent, child)
            revealed += child
    for tag in revealed:
        _insert(root, len(root) if tag.tag.endswith("Labels") else 0, tag)
    return revealed


def _children(root: Element) -> list[tuple[Element, Element]]:
    return [(parent, child) for parent in root.iter() for child in parent]


def _insert(parent: Element, index: int, tag: Element) -> None:
    """Put a tag on a line of its own. `_take_out` undoes this, spacing too."""
    if index == 0:
        tag.tail, parent.text = parent.text, "\n  "
    else:
        tag.tail, parent[index - 1].tail = parent[index - 1].tail, "\n  "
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
    forms = {canonicalize(_text(parse_xml(text)), with_comments=True, strip_text=True) for text in (first, second)}
    return len(forms) == 1


def _text(tag: Element) -> str:
    return tostring(tag, encoding="unicode").strip()
