"""How the editor looks: the parts of a config that follow from its classes, so that all fits on a laptop's screen."""

from importlib.resources import files
from string import Template
from xml.etree.ElementTree import Element

from suffice_label_studio.labeling import keys, trees
from suffice_label_studio.labeling.config import BOX_TAG, PREFIX, LabelingConfig, attribute, is_ours, labels_of

STYLE = f"{PREFIX}style"
SEARCH = f"{PREFIX}search"
SEARCH_KEY = "/"
FEW_CLASSES = 8  # which fit on one line, and need no search
# Heights in pixels: of the editor's own bars with the advice, and of a line of classes with its margin.
FRAME_HEIGHT = 184
LINE_HEIGHT = 36
# The selectors of a reply's row and of its text, in the newest release and in older ones.
REPLY = ':is(.lsf-row, [data-testid="textarea-region"])'
NOTICE = ":is(p, .ant-typography span)"
# What a brush's tag gets unless the team has said otherwise. A box with a class would have its line width of 15, which
# the brush itself ignores. And a smart brush asks no backend, yet takes the key B and can switch off R and K.
BRUSH_ATTRIBUTES = {"strokeWidth": "1", "smart": "false"}
SET_BY_US = f"{PREFIX}set"  # the attribute that names which of them it got


def is_arranged(root: Element) -> bool:
    """Tell whether a config has any of these parts. One that an earlier release connected has none."""
    return bool(_parts(root))


def arrange(root: Element) -> None:
    """Make the parts anew, for the present classes."""
    for part in _parts(root):
        trees.take_out(root, part)
    config = LabelingConfig.of(root)
    rows = [tag for tag in config.controls if tag.tag.endswith("Labels") and tag not in config.hidden]
    searched = keys.searched_rows(root)
    for row in rows:
        if len(labels_of(row)) > FEW_CLASSES and row.get("name") not in searched:
            trees.insert(*trees.place_of(root, row), _search_field(row, is_main=row is config.mask))
    if rows:
        keys.reserve_tool_keys(root, rows[0])
    keys.add_keeper(root, config)
    if config.mask is not None and config.mask.tag != "PolygonLabels":
        _set_brush_attributes(config.mask)
    trees.insert(root, len(root), _style(config, rows))


def restore_brush_attributes(root: Element) -> None:
    """Undo the only change that `arrange` makes to a tag of the team's."""
    for tag in root.iter():
        for name in tag.attrib.pop(SET_BY_US, "").split():
            if tag.get(name) == BRUSH_ATTRIBUTES.get(name):
                tag.attrib.pop(name, None)


def _set_brush_attributes(brush: Element) -> None:
    lacking = {name: value for name, value in BRUSH_ATTRIBUTES.items() if attribute(brush, name) is None}
    if lacking and SET_BY_US not in brush.attrib and attribute(brush, "smartOnly") is None:
        brush.attrib |= lacking | {SET_BY_US: " ".join(lacking)}


def _parts(root: Element) -> list[Element]:
    names = STYLE, SEARCH, keys.RESERVED, keys.KEEPER_VIEW
    return [tag for tag in root.iter() if tag.tag in ("Style", "View") and tag.get("name", "").startswith(names)]


def _search_field(row: Element, is_main: bool) -> Element:
    name = row.attrib["name"]
    key, hint = (SEARCH_KEY, f"Find a class: {SEARCH_KEY}") if is_main else (keys.UNUSED_KEY, "Find a class")
    view = Element("View", name=f"{SEARCH}_{name}", className=SEARCH)
    view.append(
        Element("Filter", name=f"{PREFIX}filter_{name}", toName=name, hotkey=key, minlength="1", placeholder=hint)
    )
    return view


def _style(config: LabelingConfig, rows: list[Element]) -> Element:
    """Return the style sheet, which leaves the image whatever height the rows of classes do not need."""
    full_rows = [row for row in rows if row is config.mask or not is_ours(row)]
    lines_in_a_row = 1 if all(len(labels_of(row)) <= FEW_CLASSES for row in full_rows) else 2
    lines = lines_in_a_row * len(full_rows) + (len(rows) > len(full_rows))  # our polygons share a line
    height = f"max(240px, 100vh - {FRAME_HEIGHT + LINE_HEIGHT * lines}px - var(--suffice-top-bar, 0px))"
    if (own := attribute(config.image, "maxHeight") or "").endswith(("px", "vh", "em")):
        height = f"min({own}, {height})"
    box = "Press a class's key and drag a box." if config.can_keep_tool else "Drag a box."
    style = Element("Style", name=STYLE)
    style.text = Template(files(__package__).joinpath("editor.css").read_text("utf-8")).substitute(
        reply=REPLY,
        notice=NOTICE,
        image_height=height,
        take_box=keys.way_to_the_box(config),
        ring=_ring_button(config),
        row_height=f"{LINE_HEIGHT * lines_in_a_row}px",
        box=box if len(config.mask_labels) > 1 else "Drag a box.",
        without_backend=(
            "Press the class's key before each box: it gets its mask after Submit."
            if config.can_keep_tool
            else "Delete the box, and draw the object as a polygon."
        ),
    )
    return style


def _ring_button(config: LabelingConfig) -> str:
    """Return the selector for the ring's place among the smart tools, where its button looks like that for clicks."""
    if config.contour is None or not is_ours(config.contour) or config.contour in config.hidden:
        return f".{PREFIX}no_ring"
    has_our_box = config.find("Rectangle", name=BOX_TAG) is not None  # which comes first, and has two buttons
    return f".lsf-toolbar__smart div:nth-child({3 if has_our_box else 1})"
