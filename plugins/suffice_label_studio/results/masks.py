"""A prompt's mask, as a result in the project's own format."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from suffice.errors import SufficeError
from suffice.imaging.images import Mask
from suffice.segment import Segmentation
from suffice.settings import Settings
from suffice.tools import TOOLS
from suffice_label_studio import Json
from suffice_label_studio.labeling.config import PREFIX, LabelingConfig
from suffice_label_studio.results import formats, prompts
from suffice_label_studio.results.origins import MaskOrigin
from suffice_label_studio.results.percent_prompts import PercentPrompt

# These notes are stored in teams' annotations and looked for there, so they are a format and never reworded.
ACCEPTED = "Model-labelled: accepted by its confidence, and checked by nobody"
GUESSED = "The prompt had no class, so this is the first"
PREDICTED = "The prompt had no class, so a model chose this"


def origin_for(prompt: PercentPrompt, config: LabelingConfig, settings: Settings, engine_key: str) -> MaskOrigin:
    """Choose the class and the id of a prompt's mask. Masks that would come out equal get one id, and are made once."""
    prompt = replace(prompt, labels=prompt.labels or default_labels(config, settings))
    mask_tag = None if config.mask is None else config.mask.get("name")
    recipe = repr((MaskOrigin("", prompt).as_meta(), engine_key, mask_tag))
    return MaskOrigin(PREFIX + hashlib.sha256(recipe.encode()).hexdigest()[:12], prompt)


def with_class(origin: MaskOrigin, label: str | None) -> MaskOrigin:
    """Return the origin with that class, if there is one. Its id stays, so that the mask replaces an earlier one."""
    return replace(origin, prompt=replace(origin.prompt, labels=(label,))) if label else origin


def as_result(origin: MaskOrigin, segmentation: Segmentation, config: LabelingConfig) -> tuple[Json, MaskOrigin]:
    """Return an engine's mask as a result, and its origin with the extent that the mask turned out to have."""
    result = in_mask_tag(segmentation.mask, origin.prompt.labels, config)
    origin = replace(origin, extent_in_percent=formats.mask_extent_in_percent(segmentation.mask))
    confidence = round(segmentation.confidence, 3)
    meta = {
        "tool": origin.prompt.kind,
        "confidence": confidence,
        "fingerprint": formats.fingerprint(result["value"], segmentation.mask),
        "text": [f"From {TOOLS[origin.prompt.kind].wording}, confidence {confidence:.2f}"],
        **origin.as_meta(),
    }
    return {"id": origin.region, **result, "image_rotation": 0, "score": confidence, "meta": meta}, origin


def in_mask_tag(mask: Mask, labels: Sequence[str], config: LabelingConfig) -> Json:
    """Return the fields that make a result a mask of those classes in the project's mask tag."""
    if config.mask is None or not config.mask_labels:
        raise SufficeError("The labeling config has no brush, bitmask or polygon labels. Run `suffice connect`.")
    result_type = config.mask.tag.lower()
    height, width = mask.shape
    return {
        "from_name": config.mask.get("name"),
        "to_name": config.image.get("name"),
        "type": result_type,
        "original_width": width,
        "original_height": height,
        "value": formats.encode(mask, result_type) | {result_type: list(labels)},
    }


def with_labels_apart(result: Json, config: LabelingConfig) -> list[Json]:
    """Return a mask as two results under one id, if its tag is a plain one that takes its classes from `Labels`."""
    if not config.labels_apart or config.mask is None or result.get("type") != config.mask.tag.lower():
        return [result]
    shape = {name: value for name, value in result["value"].items() if name != result["type"]}
    labels = {
        "type": "labels",
        "from_name": config.labels_apart,
        "value": shape | {"labels": result["value"][result["type"]]},
    }
    plain = {name: value for name, value in result.items() if name not in ("meta", "score")}
    return [result | {"type": result["type"].removesuffix("labels"), "value": shape}, plain | labels]


def has_guessed_class(result: Json) -> bool:
    """Tell whether Suffice chose a mask's class for want of one, and nobody has changed that since."""
    if {GUESSED, PREDICTED}.isdisjoint(prompts.notes(result)):
        return False
    return bool(result["value"].get(result["type"]) == prompts.stored_prompt(result).get("labels"))


def default_labels(config: LabelingConfig, settings: Settings) -> tuple[str, ...]:
    """Return the class that the settings name, or else the mask tag's first."""
    preferred = config.present_name(settings.label or "")
    if preferred in config.mask_labels:
        return (preferred,)
    return tuple(config.mask_labels[:1])
