"""The results that Suffice writes: advice, and masks."""

import hashlib

from suffice.errors import SufficeError
from suffice.images import Image
from suffice.projects import Forecast, Tool
from suffice.schedule.planning import is_ambiguous
from suffice.segment import Engine
from suffice.settings import Settings
from suffice_label_studio import Json, rle
from suffice_label_studio.config import PREFIX, LabelingConfig
from suffice_label_studio.prompts import Drawn

ADVICE_ID = f"{PREFIX}advice"
TOOL_NAMES: dict[Tool, str] = {"box": "a box", "contour": "a rough contour", "polygon": "a polygon"}


def advice(config: LabelingConfig, settings: Settings, forecast: Forecast, tool: Tool) -> list[Json]:
    each = " for each object" if settings.kind == "instances" else ""
    text = f"Use {TOOL_NAMES[tool]}{each}. Ambiguity {forecast.ambiguity:.2f}"
    if is_ambiguous(forecast, settings):
        text += ": people may differ here, so draw the main object as you see it"
    return message(config, f"{text}.", tool=tool, ambiguity=forecast.ambiguity)


def message(config: LabelingConfig, text: str, **meta: object) -> list[Json]:
    """A sentence in the advice area, or nothing if the config has none."""
    if config.advice is None:
        return []
    place = {"from_name": config.advice.get("name"), "to_name": config.image.get("name")}
    return [{"id": ADVICE_ID, **place, "type": "textarea", "readonly": True, "value": {"text": [text]}, "meta": meta}]


def mask_id(drawn: Drawn, config: LabelingConfig, settings: Settings) -> str:
    """Equal for masks that would come out equal, so that a stored one need not be made again."""
    recipe = repr((drawn, _labels(drawn, config, settings), settings.engine))
    return PREFIX + hashlib.sha256(recipe.encode()).hexdigest()[:12]


def mask(drawn: Drawn, image: Image, engine: Engine, config: LabelingConfig, settings: Settings) -> Json:
    if config.mask is None or not config.mask_labels:
        raise SufficeError("The labeling config has no <BrushLabels> to hold masks. Run `suffice connect`.")
    height, width = image.shape[:2]
    result = engine.segment(image, drawn.prompt(height, width))
    confidence = round(result.confidence, 3)
    return {
        "id": mask_id(drawn, config, settings),
        "from_name": config.mask.get("name"),
        "to_name": config.image.get("name"),
        "type": "brushlabels",
        "original_width": width,
        "original_height": height,
        "image_rotation": 0,
        "value": {"format": "rle", "rle": rle.encode(result.mask), "brushlabels": _labels(drawn, config, settings)},
        "score": confidence,
        "meta": {
            "tool": drawn.tool,
            "confidence": confidence,
            "text": [f"From {TOOL_NAMES[drawn.tool]}, confidence {confidence:.2f}"],
        },
    }


def _labels(drawn: Drawn, config: LabelingConfig, settings: Settings) -> list[str]:
    known = config.mask_labels
    return list(drawn.labels) or [label for label in known if label == settings.label][:1] or known[:1]
