"""The pictures of a task, each with its own regions: in several tags, in a list, or guessed without a config."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element

from suffice.sources.folder import SUFFIXES
from suffice.sources.names import file_names
from suffice.sources.urls import is_url
from suffice_label_studio import Json
from suffice_label_studio.annotations import unread
from suffice_label_studio.annotations.families import Family
from suffice_label_studio.api.media import FILE
from suffice_label_studio.files.task_files import USUAL_FIELDS
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.results import prompts

STRAY = "region whose picture is unknown (see --config)"

Shown = tuple[LabelingConfig, list[str]]  # an image's tag, and the address of each picture in it


@dataclass(frozen=True)
class Picture:
    """One picture of a task, with only what was drawn on it."""

    family: Family
    config: LabelingConfig
    address: str


def pictures_of(family: Family, shown: Sequence[Shown]) -> list[Picture]:
    """Return the task's pictures, the main one first. A region that is on none of them is unread on each."""
    counts = {config.image.get("name"): len(addresses) for config, addresses in shown}

    def place(result: Json) -> tuple[object, object] | None:
        count = counts.get(result.get("to_name"), 0)
        index = result.get("item_index", 0 if count == 1 else None)
        return (result.get("to_name"), index) if index in range(count) else None

    def only(wanted: tuple[object, object], results: list[Json]) -> Iterator[Json]:
        for result in results:
            if place(result) is None and unread.is_region(result):
                yield unread.set_aside(STRAY, result.get("id"))
            elif place(result) in (None, wanted):
                yield result

    pictures: list[Picture] = []
    for config, addresses in shown:
        for index, address in enumerate(addresses):
            own = replace(family, follow_ups=()) if pictures else family  # which are only about the main picture
            pictures.append(
                Picture(_with_results(own, partial(only, (config.image.get("name"), index))), config, address)
            )
    return pictures


def likely_address(data: Json) -> str:
    """Guess the address of a task's first picture, where no labeling config names the field."""
    return next((addresses[0] for addresses in _picture_fields(data).values()), "")


def guessed_pictures(family: Family, tags: Collection[str]) -> list[Picture]:
    """Return the task's pictures as far as its data and the image `tags` of its file tell."""
    data = family.task["data"]
    fields = _picture_fields(data)
    if len(tags) > 1:  # then any address may be a picture's
        fields |= {name: [text] for name, text in data.items() if isinstance(text, str) and is_url(text)}
    if len(fields) <= 1 or (len(tags) <= 1 and not fields.keys() & tags and next(iter(fields)) in USUAL_FIELDS):
        family = _with_results(family, lambda results: (result | {"to_name": "image"} for result in results))
        return pictures_of(family, [(_likely_config(family, "image"), next(iter(fields.values()), [""]))])
    named = {tag: field for tag in sorted(tags) if (field := _field_of(tag, fields))}
    shown = [(_likely_config(family, tag), fields[field]) for tag, field in named.items()]
    if shown or not tags:
        return pictures_of(family, shown or [(_likely_config(family, "image"), next(iter(fields.values())))])
    unknown = _with_results(
        family, lambda results: [unread.set_aside(STRAY)] * max(1, sum(map(unread.is_region, results)))
    )
    return [Picture(unknown, _likely_config(family, "image"), likely_address(data))]


def _picture_fields(data: Json) -> dict[str, list[str]]:
    """Return the addresses in each field of a task's data that seems to hold pictures, the usual fields first."""
    listed = {name: value if isinstance(value, list) else [value] for name, value in data.items()}
    texts = {
        name: [each.strip() for each in values]
        for name, values in listed.items()
        if values and all(isinstance(each, str) for each in values)
    }
    usual = {name: texts[name] for name in USUAL_FIELDS if name in texts}
    files = {name: values for name, values in texts.items() if all(map(_is_picture, values))}
    served = {name: values for name, values in files.items() if is_url(values[0])}
    if usual or served:  # beside which a bare file name only describes a picture
        is_bare = not any(is_url(values[0]) for values in (usual | served).values())
        return usual | served | ({name: files[name] for name in files if name != FILE} if is_bare else {})
    return {name: values for name, values in texts.items() if is_url(values[0])} or files


def _is_picture(address: str) -> bool:
    names = file_names(address)
    return address.startswith("data:image") or bool(names and PurePosixPath(names[0]).suffix.lower() in SUFFIXES)


def _field_of(tag: str, fields: Collection[str]) -> str | None:
    """Return the field of the tag's name, or else the only one with its last word, as `image1` is for `img-1`."""

    def words(name: str) -> list[str]:
        return re.findall(r"[^\W\d_]+|\d+", name.casefold())

    alike = [field for field in fields if words(field)[-1:] == words(tag)[-1:]]
    return tag if tag in fields else alike[0] if len(alike) == 1 else None


def _likely_config(family: Family, image: str) -> LabelingConfig:
    """Return as much of a config as the results tell: the image's tag, and points whose tag is called a contour."""
    results = [result for annotation in family.annotations for result in annotation.get("result") or []]
    points = {str(result.get("from_name", "")) for result in results if result.get("type") in prompts.POINTS}
    controls = (Element("KeyPoint", name=name, smart="true") for name in sorted(points) if "contour" in name.lower())
    return LabelingConfig(Element("Image", name=image), tuple(controls))


def _with_results(family: Family, change: Callable[[list[Json]], Iterable[Json]]) -> Family:
    """Return the family with each annotation's results changed."""

    def changed(task: Json) -> Json:
        annotations = map(unread.well_formed, task.get("annotations") or [])
        return task | {"annotations": [each | {"result": list(change(each["result"]))} for each in annotations]}

    return Family(changed(family.task), [(changed(task), link) for task, link in family.follow_ups])
