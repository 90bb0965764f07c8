"""The regions of an annotation that give no mask. A damaged one is set aside, so that it costs only itself."""

import math
from collections.abc import Sequence
from dataclasses import replace

from suffice.errors import SufficeError
from suffice_label_studio import Json
from suffice_label_studio.annotations import timing
from suffice_label_studio.annotations.families import Family
from suffice_label_studio.annotations.objects import Outline, saved_objects
from suffice_label_studio.labeling.config import ADVICE, LabelingConfig
from suffice_label_studio.results import formats, prompts

DAMAGE = SufficeError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError  # what reading one raises
SET_ASIDE = "suffice_unread"  # the type of a result that stands for a region which is not read
DAMAGED = "damaged region"
GEOMETRY = {*prompts.GEOMETRY.values(), "maskDataURL"}  # what the value of any region has one of


def is_region(result: Json) -> bool:
    return not GEOMETRY.isdisjoint(result.get("value") or ())


def set_aside(reason: str, region: object = None) -> Json:
    """Return a result that stands for an unread region, which may have had that id."""
    return {"type": SET_ASIDE, "reason": reason} | ({"id": region} if isinstance(region, str) else {})


def unread_in(results: Sequence[Json], config: LabelingConfig) -> list[str]:
    """Say what each region is that gives no mask."""
    read, found = prompts.read_ids(prompts.on_image(results, config), config), {}
    for result in results:
        key, kind = result.get("id", id(result)), str(result.get("type"))
        if kind == SET_ASIDE:
            found[key] = result["reason"]
        elif key not in read and result.get("id") != ADVICE and (kind in prompts.SHAPES or is_region(result)):
            found.setdefault(key, f"open {kind}" if kind in prompts.RINGS else kind)
    return [kind.replace("labels", "") or "labels" for kind in found.values()]


def well_formed(annotation: object) -> Json:
    """Return an annotation of a file whose results are a list of objects, with whatever is not so set aside."""
    if not isinstance(annotation, dict):
        return {"result": [set_aside("damaged annotation")]}
    results = annotation.get("result") or []
    if not isinstance(results, list):
        return annotation | {"result": [set_aside("damaged annotation")]}
    return annotation | {"result": [each if _is_well_formed(each) else set_aside(DAMAGED) for each in results]}


def without_damage(family: Family, config: LabelingConfig, height: int, width: int) -> Family:
    """Return the family with each region set aside that cannot be read by itself."""

    def mended(task: Json) -> Json:
        return task | {"annotations": [_mended(each, config, height, width) for each in task.get("annotations") or []]}

    return replace(
        family, task=mended(family.task), follow_ups=[(mended(task), link) for task, link in family.follow_ups]
    )


def _is_well_formed(result: object) -> bool:
    return (
        isinstance(result, dict)
        and all(isinstance(result.get(key) or {}, dict) for key in ("value", "meta"))
        and all(isinstance(result.get(key) or "", str | int) for key in ("id", "to_name", "from_name"))
        and isinstance(result.get("type", ""), str)
    )


def _mended(annotation: Json, config: LabelingConfig, height: int, width: int) -> Json:
    annotation = well_formed(annotation)
    try:
        timing.saved_at(annotation)
    except DAMAGE:
        annotation = {key: value for key, value in annotation.items() if key not in ("created_at", "updated_at")}
    results = annotation["result"]
    return annotation | {
        "result": [
            each if _is_sound(each, results, config, height, width) else set_aside(DAMAGED, each.get("id"))
            for each in results
        ]
    }


def _is_sound(result: Json, results: Sequence[Json], config: LabelingConfig, height: int, width: int) -> bool:
    """Tell whether a result can be read with those that share its id."""
    region = [each for each in results if each is result or ("id" in result and each.get("id") == result["id"])]
    try:
        for saved in saved_objects(region, config):
            if isinstance(saved, Outline):
                formats.decode(saved.result, height, width)
            if not (saved.state and all(math.isfinite(side) for box in saved.places for side in vars(box).values())):
                return False
    except DAMAGE:
        return False
    return True
