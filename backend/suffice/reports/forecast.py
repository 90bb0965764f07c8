"""One image's forecast in words."""

from suffice.domain.forecasts import Forecast
from suffice.settings import Settings


def sentence(forecast: Forecast, settings: Settings) -> str:
    if forecast.ambiguity < settings.ambiguity_threshold:
        scene = "The image probably shows one clear object"
    else:
        scene = "People may pick different objects in this image"
    tool = "rough contour" if forecast.tool == "contour" else forecast.tool
    return (
        f"{scene} (ambiguity {forecast.ambiguity:.2f}): use a {tool}. With {settings.engine}, a box has a chance of "
        f"{forecast.p_box:.0%} to reach IoU {settings.quality:g} (expect {forecast.iou_box:.2f}), "
        f"and a contour {forecast.p_contour:.0%} (expect {forecast.iou_contour:.2f})."
    )
