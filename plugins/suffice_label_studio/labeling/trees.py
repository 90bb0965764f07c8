"""Edits to a labeling config's tree that keep the team's spacing, so that they can be undone to the letter."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, canonicalize, tostring

from suffice_label_studio.labeling.config import parse_xml


def children(root: Element) -> list[tuple[Element, Element]]:
    """Return every tag below the root, after its parent."""
    return [(parent, child) for parent in root.iter() for child in parent]


def place_of(root: Element, tag: Element) -> tuple[Element, int]:
    """Return a tag's parent, and its index there."""
    parent = next(parent for parent, child in children(root) if child is tag)
    return parent, list(parent).index(tag)


def insert(parent: Element, index: int, tag: Element) -> None:
    """Put a tag on a line of its own. `take_out` undoes this, spacing too."""
    if index == 0:
        tag.tail = parent.text
        parent.text = "\n  "
    else:
        tag.tail = parent[index - 1].tail
        parent[index - 1].tail = "\n  "
    parent.insert(index, tag)


def take_out(root: Element, tag: Element) -> None:
    parent, index = place_of(root, tag)
    if index == 0:
        parent.text = tag.tail
    else:
        parent[index - 1].tail = tag.tail
    parent.remove(tag)
    tag.tail = None


def wrap(root: Element, tags: Sequence[Element], view: Element) -> None:
    """Move the tags into a view, which takes the place of the first."""
    insert(*place_of(root, tags[0]), view)
    for tag in tags:
        take_out(root, tag)
    view.extend(tags)


def unwrap(root: Element, view: Element) -> None:
    """Put a view's tags in its place."""
    for tag in list(view):
        view.remove(tag)
        insert(*place_of(root, view), tag)
    take_out(root, view)


def is_same(first: str, second: str) -> bool:
    """Tell whether two configs differ in nothing but spacing and the order of attributes."""
    forms = {canonicalize(as_text(parse_xml(text)), with_comments=True, strip_text=True) for text in (first, second)}
    return len(forms) == 1


def as_text(tag: Element) -> str:
    return tostring(tag, encoding="unicode").strip()
