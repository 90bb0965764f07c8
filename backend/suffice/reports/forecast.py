"""One image's forecast in words."""

from suffice.domain.forecasts import Forecast
from suffice.settings import Settings
from suffice.tools import TOOLS


def sentence(forecast: Forecast, settings: Settings) -> str:
    if forecast.ambiguity < settings.ambiguity_threshold:
        scene = "The image probably shows one clear object"
    else:
        scene = "People may pick different objects in this image"
    tool = TOOLS[forecast.tool].wording
    return (
        f"{scene} (ambiguity {forecast.ambiguity:.2f}): use {tool}. With {settings.engine}, a box has a chance of "
        f"{forecast.chances['box']:.0%} to reach IoU {settings.quality:g} (expect {forecast.ious['box']:.2f}), "
        f"and a contour {forecast.chances['contour']:.0%} (expect {forecast.ious['contour']:.2f})."
    )
