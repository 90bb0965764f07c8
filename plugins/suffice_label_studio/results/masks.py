"""A prompt's mask, as a result in the project's own format."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from suffice.errors import SufficeError
from suffice.imaging.images import Image, Mask
from suffice.segment import Engine, Segmentation
from suffice.settings import Settings
from suffice_label_studio import Json
from suffice_label_studio.labeling.config import PREFIX, LabelingConfig
from suffice_label_studio.results import advice, formats, prompts
from suffice_label_studio.results.origins import MaskOrigin
from suffice_label_studio.results.percent_prompts import PercentPrompt

ACCEPTED = "Model-labelled: accepted by its confidence, and checked by nobody"
GUESSED = "The prompt had no class, so this is the first"


def planned(drawn: PercentPrompt, config: LabelingConfig, settings: Settings, engine_key: str) -> MaskOrigin:
    """With its class, and an id that is equal for masks that would come out equal, so none is made twice."""
    known = config.mask_labels
    default = [label for label in known if label == config.present_name(settings.label or "")][:1] or known[:1]
    drawn = replace(drawn, labels=drawn.labels or tuple(default))
    recipe = repr(
        (MaskOrigin("", drawn).as_meta(), engine_key, None if config.mask is None else config.mask.get("name"))
    )
    return MaskOrigin(PREFIX + hashlib.sha256(recipe.encode()).hexdigest()[:12], drawn)


def mask(wanted: MaskOrigin, image: Image, engine: Engine, config: LabelingConfig) -> tuple[Json, MaskOrigin]:
    size = image.shape[:2]
    return of(wanted, engine.segment(image, wanted.drawn.prompt(*size), wanted.drawn.clicks(*size)), config)


def of(wanted: MaskOrigin, found: Segmentation, config: LabelingConfig) -> tuple[Json, MaskOrigin]:
    drawn, result = wanted.drawn, in_mask_tag(found.mask, wanted.drawn.labels, config)
    made, confidence = replace(wanted, extent=formats.mask_extent(found.mask)), round(found.confidence, 3)
    meta = {
        "tool": drawn.means,
        "confidence": confidence,
        "fingerprint": formats.fingerprint(result["value"], found.mask),
        "text": [f"From {advice.NAMES[drawn.means]}, confidence {confidence:.2f}"],
        **made.as_meta(),
    }
    return {"id": made.region, **result, "image_rotation": 0, "score": confidence, "meta": meta}, made


def in_mask_tag(mask: Mask, labels: Sequence[str], config: LabelingConfig) -> Json:
    """Return the fields that make a result a mask of those classes in the project's mask tag."""
    if config.mask is None or not config.mask_labels:
        raise SufficeError("The labeling config has no brush, bitmask or polygon labels. Run `suffice connect`.")
    kind, (height, width) = config.mask.tag.lower(), mask.shape
    return {
        "from_name": config.mask.get("name"),
        "to_name": config.image.get("name"),
        "type": kind,
        "original_width": width,
        "original_height": height,
        "value": formats.encode(mask, kind) | {kind: list(labels)},
    }


def has_guessed_class(result: Json) -> bool:
    """Tell whether Suffice chose a mask's class for want of one, and nobody has changed that since."""
    if GUESSED not in prompts.notes(result):
        return False
    return bool(result["value"].get(result["type"]) == result["meta"].get("made", {}).get("drawn", {}).get("labels"))
