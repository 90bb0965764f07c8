"""The keys of a labeling config: a class's key leaves the tool in hand, and no class takes a tool's key."""

from xml.etree.ElementTree import Element

from suffice_label_studio.labeling import trees
from suffice_label_studio.labeling.config import KEEPER, PREFIX, LabelingConfig, attribute, labels_of, unsaved_view

UNUSED_KEY = "f19"  # a tag without a key would be given the next free one, hidden or not
# The editor hands these keys, in this order, to the tags of these kinds that have none.
HANDED_OUT = "1234567890qwetasdfgzxcvbyiopjklnm"
TAKING_KEYS = "Label", "Choice", "Filter", "Shortcut", "Number", "Rating"
TOOL_KEYS = "wevbopkm"  # those among them that also pick a tool
RESERVED = f"{PREFIX}tool_keys"
KEEPER_VIEW = f"{KEEPER}_view"


def reserve_tool_keys(root: Element, row: Element) -> None:
    """Give the tools' keys to hidden search fields, which do nothing, if a class would otherwise get one."""
    keys = _keys_in(root)
    if any(attribute(tag, "hotkey") is None and key in TOOL_KEYS for tag, key in keys.items()):
        view = Element("View", name=RESERVED, style="display:none")
        for key in sorted(set(TOOL_KEYS) - {attribute(tag, "hotkey") for tag in keys}):
            view.append(Element("Filter", name=f"{RESERVED}_{key}", toName=row.attrib["name"], hotkey=key))
        trees.insert(root, len(root), view)


def add_keeper(root: Element, config: LabelingConfig) -> None:
    """Make the keys of the mask tag's classes leave the tool in hand, so that a key and a drag are a box of that class.

    The editor switches to a row's own tool when a label is picked and none of the row's labels is lit. The keeper is a
    hidden label inside the row that has all of its keys: a key lights it first, and the class then puts it out. Its tag
    has no tool and fits no region of an image, so it switches nothing, and stays out while a mask is selected.
    """
    if config.mask is None or not config.can_keep_tool:
        return
    first, *others = labels_of(config.mask)
    # A key works on its labels in the config's order, so the keeper leads. But Enter in a search field would pick a
    # leading one. There it follows the first class under the same name, and does without that class's key.
    leads = config.mask.get("name") not in searched_rows(root)
    keys = _keys_in(root)
    kept = [keys[label] for label in ([first, *others] if leads else others) if label in keys]
    if not kept:
        return
    name = {key: value for key, value in first.items() if key in ("value", "alias") and not leads}
    keeper = Element("ParagraphLabels", name=KEEPER, toName=config.image.attrib["name"])
    keeper.append(Element("Label", name, hotkey=",".join(kept)))
    parent, index = trees.place_of(root, first)
    trees.insert(parent, index if leads else index + 1, unsaved_view(KEEPER_VIEW, keeper))


def way_to_the_box(config: LabelingConfig) -> str:
    """Say how annotators take the smart box. The key R goes to the last tag for rectangles that may be smart."""
    boxes = [tag for tag in config.controls if tag.tag.startswith("Rectangle") and attribute(tag, "smart") != "false"]
    return "Pick the first purple tool" if len(boxes) > 1 else "Press R"


def searched_rows(root: Element) -> set[str | None]:
    """Return the names of the rows that have a search field which annotators see."""
    return {
        attribute(field, "toName") for field in root.iter("Filter") if not field.get("name", "").startswith(RESERVED)
    }


def _keys_in(root: Element) -> dict[Element, str]:
    """Return the key that each tag has in the editor."""
    written = {tag: key for tag in root.iter() if (key := attribute(tag, "hotkey"))}
    free = (key for key in HANDED_OUT if key not in {taken.lower() for taken in written.values()})
    of_taxonomies = {choice for taxonomy in root.iter("Taxonomy") for choice in taxonomy.iter("Choice")}
    takers = (tag for tag in root.iter() if tag.tag in TAKING_KEYS and tag not in written and tag not in of_taxonomies)
    return written | dict(zip(takers, free, strict=False))
