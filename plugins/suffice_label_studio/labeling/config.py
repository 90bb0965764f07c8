"""Reading a project's labeling config: which tag plays which part."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from xml.etree.ElementTree import Element, ParseError, TreeBuilder

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from suffice.errors import SufficeError
from suffice.imaging.limits import CONFIG_MEGABYTES
from suffice.tools import TOOLS, Shape, Tool
from suffice_label_studio import Json

PREFIX = "suffice_"  # starts the name of every tag that `connect` adds
HIDDEN_CLASS = f"{PREFIX}hidden"  # of the view in which `disconnect` keeps the tags that annotations still use
ADVICE = f"{PREFIX}advice"
BOX_TAG = f"{PREFIX}box"
ROUGH_TAG = f"{PREFIX}rough"  # its polygons are rough contours
POLYGON_TAG = f"{PREFIX}polygon"
NOTICE = f"{PREFIX}notice"  # the text area for what a reply has to say, which is never saved
BOARD = f"{PREFIX}board"  # a hidden text that notices belong to. On the image they would be given the lit class
KEEPER = f"{PREFIX}keeper"  # a tag inside the mask tag, whose label is no class
CLASSLESS_TOOLS = "Rectangle", "KeyPoint", "Polygon", "Ellipse", "Brush", "Bitmask", "Vector", "Magicwand", "MagicWand"


@dataclass(frozen=True)
class LabelingConfig:
    """The image that Suffice works on in a labeling config, and the tags that annotate it."""

    image: Element
    controls: tuple[Element, ...]  # the tags that annotate that image
    renamed: Mapping[str, str] = field(default_factory=dict)  # a class's present name, by an earlier one
    hidden: tuple[Element, ...] = ()  # Suffice's tags that nobody can reach
    labels_apart: str | None = None  # the `Labels` tag that really holds the mask tag's classes

    @classmethod
    def parse(cls, text: str) -> "LabelingConfig":
        return cls.of(parse_xml(text))

    @classmethod
    def of(cls, root: Element) -> "LabelingConfig":
        """Read a parsed config. Of several images, take the one that has a mask tag, or else labels, or the first."""
        return cls.of_each_image(root)[0]

    @classmethod
    def of_each_image(cls, root: Element) -> list["LabelingConfig"]:
        """Return the config of the image that Suffice works on, and then that of each other which has regions."""
        hidden = tuple(hidden_tags(root))
        tags = [tag for tag in root.iter() if tag.get("name") != KEEPER]
        candidates = [
            cls(image, tuple(tag for tag in tags if image.get("name") in _targets(tag)), hidden=hidden)
            for image in root.iter("Image")
            if image.get("value") or attribute(image, "valueList")
        ]
        if not candidates:
            raise SufficeError('The labeling config needs an <Image value="$field"/> tag: one image a task.')
        main = max(candidates, key=lambda each: (not each.is_list, each.mask is not None, bool(each.label_tags)))
        return [main, *(each for each in candidates if each is not main and each.has_region_tags)]

    @property
    def is_list(self) -> bool:
        """Tell whether the image's tag shows a list of pictures, which only an export can take."""
        return not self.image.get("value") and bool(attribute(self.image, "valueList"))

    @property
    def has_region_tags(self) -> bool:
        return any(tag.tag.removesuffix("Labels") in CLASSLESS_TOOLS for tag in self.controls)

    def with_plain_mask(self) -> "LabelingConfig":
        """Return the config as if a plain brush, bitmask or polygon beside a `Labels` tag had those labels itself."""
        plain = [tag for kind in ("Brush", "Bitmask", "Polygon") for tag in self.controls if tag.tag == kind]
        plain = [tag for tag in plain if not self._is_rough_tag(tag)]
        if self.mask is not None or not plain or (row := self.find("Labels")) is None:
            return self
        joined = Element(f"{plain[0].tag}Labels", plain[0].attrib)
        joined.extend(labels_of(row))
        return replace(self, controls=(joined, *self.controls), labels_apart=row.get("name"))

    def find(self, *kinds: str, **attributes: str) -> Element | None:
        """Return the first tag of one of those kinds that has those attributes."""
        return next((tag for tag in self.controls if tag.tag in kinds and _has(tag, attributes)), None)

    @cached_property
    def mask(self) -> Element | None:
        """Return the tag that holds masks: the first that can hold any mask, or else one for exact polygons."""
        polygons = [tag for tag in self.controls if tag.tag == "PolygonLabels" and not self._is_rough_tag(tag)]
        painted = [tag for tag in self.controls if tag.tag in ("BrushLabels", "BitmaskLabels")]
        return next(iter(painted + polygons), None)

    @property
    def can_keep_tool(self) -> bool:
        """Tell whether a class's key may leave the tool in hand. A second row would give a region two classes."""
        if self.mask is None or self._label_rows != [self.mask] or self.find("KeyPointLabels") is not None:
            return False
        return not any(
            _has(self.mask, {name: value}) for name, value in (("choice", "multiple"), ("allowEmpty", "true"))
        )

    @property
    def notice(self) -> Element | None:
        """Return the text area for what a reply has to say. A project that an earlier release connected has none."""
        return self.find("TextArea", name=NOTICE)

    @cached_property
    def advice(self) -> Element | None:
        """Return our text area, or one that the team has made read-only for the purpose."""
        ours = self.find("TextArea", name=ADVICE)
        return self.find("TextArea", editable="false", maxSubmissions="1") if ours is None else ours

    @property
    def contour(self) -> Element | None:
        """Return the tag whose points are a ring. Those of any other tag are clicks."""
        return next((tag for tag in self._smart_points if not _is_for_clicks(tag)), None)

    @property
    def clicks(self) -> Element | None:
        """Return the tag whose points are clicks."""
        return next((tag for tag in self._smart_points if tag is not self.contour), None)

    @property
    def _smart_points(self) -> list[Element]:
        points = (tag for tag in self.controls if tag.tag.startswith("KeyPoint"))
        return [tag for tag in points if is_ours(tag) or _has(tag, {"smart": "true"})]  # ours may have been hidden

    @property
    def tools(self) -> tuple[Tool, ...]:
        """Return the tools that an annotator can use here, in the table's order."""
        shapes = {self._shape_drawn_by(tag) for tag in self.controls if tag not in self.hidden}
        return tuple(spec.name for spec in TOOLS if spec.shape in {"none", *shapes})

    def _shape_drawn_by(self, tag: Element) -> Shape | None:
        """Return what a tag's regions are taken for, or None if they never become masks by themselves."""
        is_smart = _has(tag, {"smart": "true"})
        if tag is self.contour:
            return "contour"
        if tag is self.clicks:  # the editor keeps clicks on an accepted bitmask to itself
            return None if self.mask is not None and self.mask.tag == "BitmaskLabels" else "clicks"
        if tag.tag in ("Polygon", "PolygonLabels"):
            return "contour" if self._is_rough_tag(tag) else "polygon"
        if tag.tag in ("Rectangle", "RectangleLabels"):  # a plain box gets its mask once it is submitted
            labels = [_stored_name(label) for label in labels_of(tag)]
            if is_smart or not labels or any(self.can_mask([label]) for label in labels):
                return "box"
        return None

    @property
    def allows_classless_regions(self) -> bool:
        """Tell whether the team's own tools can draw a region without a class."""
        theirs = [tag for tag in self.controls if not (is_ours(tag) or _has(tag, {"smartOnly": "true"}))]
        return any(tag.tag in CLASSLESS_TOOLS or _has(tag, {"allowEmpty": "true"}) for tag in theirs)

    @property
    def label_tags(self) -> list[Element]:
        """Return a `Label` tag for each class that masks can have: the team's mask tag's, or else all its tags'."""
        return _labels_in([self.mask] if self._has_own_mask and self.mask is not None else self._label_rows)

    @property
    def drawn_classes(self) -> list[str]:
        """Return the classes that Suffice's tools draw."""
        return list(map(_stored_name, self.label_tags))

    @property
    def copied_classes(self) -> list[str]:
        """Return the classes in Suffice's own rows of labels, which may be out of date."""
        return list(map(_stored_name, _labels_in(filter(is_ours, self.controls))))

    @property
    def team_classes(self) -> list[str]:
        """Return the classes in all of the team's rows of labels."""
        return list(map(_stored_name, _labels_in(self._label_rows)))

    @property
    def classes(self) -> list[str]:
        """Return the classes of an export. Beside a mask tag, one that only boxes can have is none of them."""
        rows = (tag for tag in self._label_rows if not (self._has_own_mask and tag.tag == "RectangleLabels"))
        return list(map(_stored_name, _labels_in(rows)))

    @cached_property
    def mask_labels(self) -> list[str]:
        """Return the mask tag's classes. Suffice's own tag has the team's present ones, even before it is rewritten."""
        if self.mask is None:
            return []
        return self.drawn_classes or [_stored_name(label) for label in labels_of(self.mask)]

    def can_mask(self, labels: Iterable[str]) -> bool:
        """Tell whether a prompt of those classes asks for a mask. Without a mask tag, every prompt does."""
        return not self.mask_labels or set(map(self.present_name, labels)) <= set(self.mask_labels)

    def present_name(self, label: str) -> str:
        """Return what a class is called now, after any renaming."""
        return self.renamed.get(label, label)

    @property
    def _has_own_mask(self) -> bool:
        return self.mask is not None and not is_ours(self.mask)

    @property
    def _label_rows(self) -> list[Element]:
        """Return the team's tags that give a region its class."""
        rows = (tag for tag in self.controls if tag.tag.endswith("Labels") and tag.tag != "KeyPointLabels")
        return [tag for tag in rows if not is_ours(tag)]

    def mask_label(self, name: str) -> str | None:
        """Return the stored name of the mask class that `name` means, in any letter case."""
        tags = [] if self.mask is None else labels_of(self.mask)
        known = {
            spelling.casefold(): _stored_name(tag)
            for tag in tags
            for spelling in (tag.get("value", ""), _stored_name(tag))
        }
        return name if name in self.mask_labels else known.get(name.casefold())

    @property
    def image_field(self) -> str:
        """Return the first field of a task's data that the image's address is made from."""
        found = re.search(r"\$(\w+)", self.image.get("value") or attribute(self.image, "valueList") or "")
        return found[1] if found else ""

    def is_rough(self, name: str) -> bool:
        """Tell whether that tag's polygons are prompts. Those of a plain `PolygonLabels` are exact."""
        return name == ROUGH_TAG or self.find("Polygon", "PolygonLabels", name=name, smart="true") is not None

    def _is_rough_tag(self, tag: Element) -> bool:
        return self.is_rough(tag.get("name", ""))

    def image_address(self, data: Json) -> str:
        """Return where a task's image is, or an empty text if the task's data lacks the field."""

        def value_of(match: re.Match[str]) -> str:
            value: object = data.get(match[1], data.get("$undefined$"))  # the latter is an upload's first key
            if value is None:
                value = data
                for key in match[1].split("."):
                    value = value.get(key) if isinstance(value, dict) else None
            return str(value) if isinstance(value, str | int) else ""

        return re.sub(r"\$(\w+(?:\.\w+)*)", value_of, self.image.get("value", "")).strip()

    def image_addresses(self, data: Json) -> list[str]:
        """Return where each picture is that the image's tag shows."""
        listed = data.get(self.image_field)
        if self.is_list and isinstance(listed, list):
            return [address.strip() if isinstance(address, str) else "" for address in listed]
        return [self.image_address(data)]


def parse_xml(text: str) -> Element:
    """Parse a config into a tree that keeps its comments and spacing."""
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


def hidden_tags(root: Element) -> list[Element]:
    """Return the tags that `disconnect` has hidden."""
    return [tag for view in root.iter("View") if view.get("className") == HIDDEN_CLASS for tag in view]


def labels_of(row: Element) -> list[Element]:
    """Return the `Label` tags of a row's classes."""
    of_keeper = [label for tag in row.iter() if tag.get("name") == KEEPER for label in tag]
    return [label for label in row.iter("Label") if label not in of_keeper]


def attribute(tag: Element, name: str) -> str | None:
    """Return an attribute whose name has any letter case, as the editor does."""
    return next((value for key, value in tag.attrib.items() if key.lower() == name.lower()), None)


def unsaved_view(name: str, tag: Element) -> Element:
    """Return a view around the tag. The editor hides it and saves none of its results, as its choice is never made."""
    view = Element("View", name=name, visibleWhen="choice-selected", whenTagName=tag.attrib["name"])
    view.append(tag)
    return view


def _labels_in(tags: Iterable[Element]) -> list[Element]:
    """Return one `Label` tag for each class."""
    by_class: dict[str, Element] = {}
    for tag in tags:
        for label in labels_of(tag):
            by_class.setdefault(_stored_name(label), label)
    return list(by_class.values())


def _targets(tag: Element) -> list[str]:
    """Return the names of the objects that a tag annotates."""
    return tag.get("toName", tag.get("toname", "")).split(",")


def _has(tag: Element, attributes: dict[str, str]) -> bool:
    found = {name.lower(): value for name, value in tag.attrib.items()}  # the editor ignores their case
    if found.get("smartonly") == "true":
        found.setdefault("smart", "true")
    return all(found.get(name.lower()) == value for name, value in attributes.items())


def _is_for_clicks(tag: Element) -> bool:
    """Tell whether a tag's points are clicks. Labeled ones make no ring: the editor drops the label after each."""
    return tag.tag == "KeyPointLabels" or "click" in tag.get("name", "").lower()


def _stored_name(label: Element) -> str:
    return label.get("alias") or label.get("value", "")
