"""One image's forecast in words."""

from suffice.domain.clicks import USUAL_CLICKS, after_clicks
from suffice.domain.forecasts import Forecast
from suffice.settings import Settings
from suffice.tools import BOX, TOOLS


def sentence(forecast: Forecast, settings: Settings) -> str:
    """Return the advice for an image, and what to expect of each tool that needs the engine."""
    if forecast.ambiguity < settings.ambiguity_threshold:
        scene = "The image probably shows one clear object"
    else:
        scene = "People may pick different objects in this image"
    advice = f"{scene} (ambiguity {forecast.ambiguity:.2f}): use {TOOLS[forecast.tool].wording}."

    prospects: list[str] = []
    for spec in TOOLS:
        iou = forecast.iou(spec.name)
        if spec.is_exact or not spec.may_start or iou is None:
            continue
        chance = f"{forecast.chance(spec.name):.0%}"
        if not prospects:
            chance = f"has a chance of {chance} to reach IoU {settings.quality:g}"
        prospects.append(f"{spec.wording} {chance} (expect {iou:.2f})")
    if len(prospects) > 1:
        prospects[-1] = f"and {prospects[-1]}"
    text = f"{advice} With {settings.engine}, {', '.join(prospects)}."
    if (from_box := forecast.iou(BOX.name)) is None:
        return text
    return f"{text} After a box and {USUAL_CLICKS} clicks, expect {after_clicks(from_box, USUAL_CLICKS):.2f}."
