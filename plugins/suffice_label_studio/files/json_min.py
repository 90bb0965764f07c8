"""Label Studio's export in the format JSON-MIN, as the tasks of its full JSON.

It has a row for each annotation, with the task's data and each tag's values side by side. A value has lost its id, its
type and its image.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import TypeGuard

from suffice_label_studio import Json
from suffice_label_studio.labeling.config import ADVICE, LabelingConfig

OF_ANNOTATION = "id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"
SIZE = "original_width", "original_height"
# The type of a region without a class, by a field of its value. The first that it has decides.
TYPES = {"rle": "brush", "imageDataURL": "bitmask", "points": "polygon", "vertices": "vector", "radiusX": "ellipse"}
TYPES |= {"height": "rectangle", "x": "keypoint"}


def expanded(entries: Iterable[object], configs: Sequence[LabelingConfig]) -> Iterator[object]:
    """Yield a file's entries, with each run of JSON-MIN's rows for one task as that task."""
    for number, group in groupby(entries, lambda entry: entry.get("id", object()) if _is_row(entry) else None):
        if number is None:
            yield from group
        else:
            yield _task(list(filter(_is_row, group)), configs)


def _is_row(entry: object) -> TypeGuard[Json]:
    return isinstance(entry, dict) and "annotation_id" in entry and not isinstance(entry.get("data"), dict)


def _task(rows: list[Json], configs: Sequence[LabelingConfig]) -> Json:
    tags = {tag.get("name") for config in configs for tag in config.controls}
    tags |= {name for row in rows for name, values in row.items() if _are_regions(values) or name == ADVICE}
    data = {name: value for name, value in rows[0].items() if name not in (*OF_ANNOTATION, *tags)}
    annotations = [
        _annotation(row, configs) for row in rows if row["annotation_id"] or any(map(_are_regions, row.values()))
    ]
    return {key: rows[0][key] for key in ["id"] if key in rows[0]} | {"data": data, "annotations": annotations}


def _annotation(row: Json, configs: Sequence[LabelingConfig]) -> Json:
    ids: dict[str, str] = {}  # by geometry, which a region's separate labels repeat
    results = []
    for tag, values in row.items():
        for value in values if _are_regions(values) else []:
            shape = {key: each for key, each in value.items() if key not in SIZE}
            geometry = repr([(key, shape[key]) for key in sorted(shape) if key in (*TYPES, "y", "width", "rotation")])
            region = ids.setdefault(geometry, f"region-{len(ids) + 1}")
            place = {"id": region, "from_name": tag, "to_name": _image_of(tag, configs), "type": _type(shape)}
            results.append(place | {key: value[key] for key in SIZE if key in value} | {"value": shape})
    kept = {key: row[key] for key in ("created_at", "updated_at", "lead_time") if row.get(key) not in (None, "")}
    return kept | {"id": row["annotation_id"], "completed_by": row.get("annotator"), "result": results}


def _are_regions(values: object) -> bool:
    return (
        isinstance(values, list)
        and bool(values)
        and all(isinstance(each, dict) and each.keys() & TYPES for each in values)
    )


def _type(value: Json) -> str:
    """Return a region's type: the field that has its class, or that of what else it says, or else that of its shape."""
    named = [
        key for key in value if key.endswith("labels") or key in ("choices", "text", "taxonomy", "rating", "number")
    ]
    return named[0] if named else next(kind for key, kind in TYPES.items() if key in value)


def _image_of(tag: str, configs: Sequence[LabelingConfig]) -> str:
    """Return the name of the image that a tag annotates, or the tag's own if no config tells."""
    images = (
        config.image.attrib["name"] for config in configs if any(each.get("name") == tag for each in config.controls)
    )
    return next(images, tag)
