"""Reading a project's labeling config: which tag plays which part."""

import dataclasses
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from xml.etree.ElementTree import Element, ParseError, TreeBuilder

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from suffice.errors import SufficeError
from suffice.imaging.limits import CONFIG_MEGABYTES
from suffice_label_studio import Json

PREFIX = "suffice_"  # starts the name of every tag that `connect` adds
CLASSLESS_TOOLS = "Rectangle", "KeyPoint", "Polygon", "Ellipse", "Brush", "Bitmask", "Vector", "Magicwand", "MagicWand"


@dataclass(frozen=True)
class LabelingConfig:
    image: Element
    controls: tuple[Element, ...]  # the tags that annotate that image
    renamed: Mapping[str, str] = dataclasses.field(default_factory=dict)  # a class's present name, by an earlier one

    @classmethod
    def parse(cls, text: str) -> "LabelingConfig":
        return cls.of(parse_xml(text))

    @classmethod
    def of(cls, root: Element) -> "LabelingConfig":
        """With several images, takes the one that has a tag for masks, or else labels, or else the first."""
        candidates = [
            cls(image, tuple(tag for tag in root.iter() if image.get("name") in _targets(tag)))
            for image in root.iter("Image")
            if image.get("value")
        ]
        if not candidates:
            raise SufficeError('The labeling config needs an <Image value="$field"/> tag: one image a task.')
        return max(candidates, key=lambda config: (config.mask is not None, bool(config.label_tags)))

    def find(self, *kinds: str, **attributes: str) -> Element | None:
        """The first tag of one of those kinds that has those attributes."""
        return next((tag for tag in self.controls if tag.tag in kinds and _has(tag, attributes)), None)

    @cached_property
    def mask(self) -> Element | None:
        """The tag that holds masks: the first that can hold any mask, or else one for exact polygons."""
        polygons = [tag for tag in self.controls if tag.tag == "PolygonLabels" and not _has(tag, {"smart": "true"})]
        painted = [tag for tag in self.controls if tag.tag in ("BrushLabels", "BitmaskLabels")]
        return next(iter(painted + polygons), None)

    @property
    def advice(self) -> Element | None:
        """Our text area, or one that the team has made read-only for the purpose."""
        ours = self.find("TextArea", name=f"{PREFIX}advice")
        return self.find("TextArea", editable="false", maxSubmissions="1") if ours is None else ours

    @property
    def contour(self) -> Element | None:
        """The tag whose points are a ring. Those of any other tag are clicks."""
        return next((tag for tag in self._smart_points if not _is_for_clicks(tag)), None)

    @property
    def clicks(self) -> Element | None:
        return next((tag for tag in self._smart_points if tag is not self.contour), None)

    @property
    def _smart_points(self) -> list[Element]:
        points = (tag for tag in self.controls if tag.tag.startswith("KeyPoint"))
        return [tag for tag in points if is_ours(tag) or _has(tag, {"smart": "true"})]  # ours may have been hidden

    @property
    def allows_classless_regions(self) -> bool:
        """Whether the team's own tools can draw a region without a class."""
        theirs = [tag for tag in self.controls if not (is_ours(tag) or _has(tag, {"smartOnly": "true"}))]
        return any(tag.tag in CLASSLESS_TOOLS or _has(tag, {"allowEmpty": "true"}) for tag in theirs)

    @property
    def label_tags(self) -> list[Element]:
        """One `Label` tag for each class that masks can have: those of the team's mask tag, or else of all its tags."""
        return _labels_in([self.mask] if self._has_own_mask and self.mask is not None else self._label_rows)

    @property
    def drawn_classes(self) -> list[str]:
        """The classes that Suffice's tools draw."""
        return list(map(_stored_name, self.label_tags))

    @property
    def copied_classes(self) -> list[str]:
        """Those that Suffice's own rows of labels have, which may be out of date."""
        return list(map(_stored_name, _labels_in(filter(is_ours, self.controls))))

    @property
    def team_classes(self) -> list[str]:
        return list(map(_stored_name, _labels_in(self._label_rows)))

    @property
    def classes(self) -> list[str]:
        """The classes of an export. Beside a mask tag, one that only boxes can have is none of them."""
        rows = (tag for tag in self._label_rows if not (self._has_own_mask and tag.tag == "RectangleLabels"))
        return list(map(_stored_name, _labels_in(rows)))

    @cached_property
    def mask_labels(self) -> list[str]:
        """The classes of the mask tag. Suffice's own has the team's present ones, even before it is rewritten."""
        if self.mask is None:
            return []
        return self.drawn_classes or [_stored_name(label) for label in self.mask.iter("Label")]

    def can_mask(self, labels: Iterable[str]) -> bool:
        """Tell whether a prompt of those classes asks for a mask. Without a mask tag, every prompt does."""
        return not self.mask_labels or set(map(self.present_name, labels)) <= set(self.mask_labels)

    def present_name(self, label: str) -> str:
        return self.renamed.get(label, label)

    @property
    def _has_own_mask(self) -> bool:
        return self.mask is not None and not is_ours(self.mask)

    @property
    def _label_rows(self) -> list[Element]:
        """The team's tags that give a region its class."""
        rows = (tag for tag in self.controls if tag.tag.endswith("Labels") and tag.tag != "KeyPointLabels")
        return [tag for tag in rows if not is_ours(tag)]

    def mask_label(self, name: str) -> str | None:
        """The stored name of the mask class that `name` means, in any letter case."""
        tags = [] if self.mask is None else self.mask.iter("Label")
        known = {
            name.casefold(): _stored_name(tag) for tag in tags for name in (tag.get("value", ""), _stored_name(tag))
        }
        return name if name in self.mask_labels else known.get(name.casefold())

    @property
    def field(self) -> str:
        """The first that the image's address is made from."""
        found = re.search(r"\$(\w+)", self.image.attrib["value"])
        return found[1] if found else ""

    def is_rough(self, name: str) -> bool:
        """Whether that tag's polygons are prompts. Those of a plain `PolygonLabels` are exact."""
        return self.find("Polygon", "PolygonLabels", name=name, smart="true") is not None

    def image_address(self, data: Json) -> str:
        """Where a task's image is; empty if the task lacks the field."""

        def field(match: re.Match[str]) -> str:
            value: object = data.get(match[1], data.get("$undefined$"))  # the latter is an upload's first key
            if value is None:
                value = data
                for key in match[1].split("."):
                    value = value.get(key) if isinstance(value, dict) else None
            return str(value) if isinstance(value, str | int) else ""

        return re.sub(r"\$(\w+(?:\.\w+)*)", field, self.image.attrib["value"]).strip()


def parse_xml(text: str) -> Element:
    """The config as a tree that keeps its comments and spacing."""
    if len(text) > CONFIG_MEGABYTES * 1e6:
        raise SufficeError(f"The labeling config is over the limit of {CONFIG_MEGABYTES} MB.")
    parser = DefusedXMLParser(target=TreeBuilder(insert_comments=True), forbid_dtd=True)
    try:
        parser.feed(text.strip())
        root: Element = parser.close()
    except (ParseError, DefusedXmlException) as error:
        raise SufficeError(f"The labeling config is not plain XML: {error}.") from error
    return root


def is_ours(tag: Element) -> bool:
    return tag.get("name", "").startswith(PREFIX)


def _labels_in(tags: Iterable[Element]) -> list[Element]:
    """Return one `Label` tag for each class."""
    found: dict[str, Element] = {}
    for label in (label for tag in tags for label in tag.iter("Label")):
        found.setdefault(_stored_name(label), label)
    return list(found.values())


def _targets(tag: Element) -> list[str]:
    return tag.get("toName", tag.get("toname", "")).split(",")


def _has(tag: Element, attributes: dict[str, str]) -> bool:
    found = {name.lower(): value for name, value in tag.attrib.items()}  # the editor ignores their case
    if found.get("smartonly") == "true":
        found.setdefault("smart", "true")
    return all(found.get(name.lower()) == value for name, value in attributes.items())


def _is_for_clicks(tag: Element) -> bool:
    """Labeled points cannot make a ring, since the editor drops the label after each."""
    return tag.tag == "KeyPointLabels" or "click" in tag.get("name", "").lower()


def _stored_name(label: Element) -> str:
    return label.get("alias") or label.get("value", "")
