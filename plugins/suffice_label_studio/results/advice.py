"""The sentence that the annotator reads above the image."""

from collections.abc import Sequence

from suffice.domain.forecasts import Forecast
from suffice.domain.tasks import Assignment, Doubt, Task
from suffice.servers.advice import is_ambiguous, whereabouts
from suffice.settings import Settings
from suffice.tools import Tool
from suffice_label_studio import Json
from suffice_label_studio.labeling.config import PREFIX, LabelingConfig
from suffice_label_studio.results.origins import MaskOrigin, origins_in

ID = f"{PREFIX}advice"
NAMES = {"clicks": "clicks", "box": "a box", "contour": "a rough contour", "polygon": "a polygon"}
NEXT_TOOL = {"clicks": "box", "box": "contour", "contour": "polygon"}


def on_assignment(config: LabelingConfig, settings: Settings, assignment: Assignment) -> list[Json]:
    if assignment.forecast is None:
        return message(config, "Suffice could not read this image.")
    return on_task(config, settings, assignment.task, assignment.forecast, assignment.tool)


def on_task(config: LabelingConfig, settings: Settings, task: Task, forecast: Forecast, tool: Tool) -> list[Json]:
    if task.proposed is not None and not task.answered:
        tool = "contour" if tool == "box" else tool  # a box has been tried
        text = _on_prelabels(task.proposed, settings.low_confidence, tool)
        return message(config, text, tool=tool, ambiguity=forecast.ambiguity)
    each = " for each object" if settings.kind == "instances" else ""
    text = f"Use {NAMES[tool]}{each}. Ambiguity {forecast.ambiguity:.2f}"
    if is_ambiguous(forecast, settings):
        text += ": people may differ here, so draw the main object as you see it"
    return message(config, f"{text}.", tool=tool, ambiguity=forecast.ambiguity)


def _on_prelabels(confidences: Sequence[float], enough: float, tool: Tool) -> str:
    doubtful = sorted(each for each in confidences if each < enough)
    if not doubtful:
        return "No mask here is doubtful." if confidences else "The data set has no object here."
    scores = ", ".join(f"{each:.2f}" for each in doubtful[:5]) + ", ..." * (len(doubtful) > 5)
    return (
        f"Doubtful masks: {len(doubtful)} of {len(confidences)}, scored {scores} in the list of regions. "
        f"Where one is wrong, replace it using {NAMES[tool]}."
    )


def on_follow_up(config: LabelingConfig, doubts: Sequence[Doubt], results: Sequence[Json]) -> list[Json]:
    made = origins_in([{"result": results}], accepted=True)
    places = {each.region: whereabouts(each.extent or each.drawn.bounds, 100, 100) for each in made}
    requests = (
        f"the {each.label or 'mask'} {places.get(each.region, 'here')} (scored {each.confidence:.2f} in the list of "
        f"regions) with {NAMES[each.tool]}"
        for each in doubts
    )
    return message(config, f"A second look. Delete and redraw {'; '.join(requests)}. Leave what is right.")


def on_masks(
    config: LabelingConfig,
    settings: Settings,
    masks: Sequence[Json],
    corrected: MaskOrigin | None,
    standing: Json | None,
) -> list[Json]:
    """A warning, or else the advice that the task opened with. Either replaces an earlier warning."""
    weakest = min((mask["meta"] for mask in masks), key=lambda meta: meta["confidence"])
    confidence, warnings = weakest["confidence"], []
    if confidence < settings.low_confidence:
        better = NAMES[NEXT_TOOL[weakest["tool"]]]
        warnings.append(f"Low confidence ({confidence:.2f}). Check the mask, and if it is wrong try {better}.")
    # The editor gives an accepted mask the class of its correction, and the class that we know may be stale.
    if corrected and len(config.mask_labels) > 1:
        name = ", ".join(corrected.drawn.labels)
        warnings.append(f"The corrected mask's class is {name}. For another, pick it before the tick.")
    if standing and not warnings:
        return [standing]
    meta = (standing or {}).get("meta") or {}
    return message(config, " ".join(warnings) or f"Confidence {confidence:.2f}.", **meta)


def standing(prediction: Json) -> Json | None:
    return next((result for result in prediction["result"] if result.get("id") == ID), None)


def message(config: LabelingConfig, text: str, /, **meta: object) -> list[Json]:
    """A sentence in the advice area, or nothing if the config has none."""
    if config.advice is None:
        return []
    place = {"from_name": config.advice.get("name"), "to_name": config.image.get("name")}
    return [{"id": ID, **place, "type": "textarea", "readonly": True, "value": {"text": [text]}, "meta": meta}]
