"""The wording of the advice that annotators read, on every server."""

from suffice.domain.forecasts import Forecast
from suffice.imaging.shapes import Box
from suffice.settings import Settings


def is_ambiguous(forecast: Forecast, settings: Settings) -> bool:
    """Whether second opinions are worth buying. Ambiguity is about the main object, so not for instances."""
    return settings.kind == "foreground" and forecast.ambiguity >= settings.ambiguity_threshold


def whereabouts(box: Box, height: float, width: float) -> str:
    """In words, for an annotator.

    >>> whereabouts(Box(0, 40, 20, 60), 100, 100)
    'at the left'
    """
    middle = (box.x0 + box.x1) / 2 / width, (box.y0 + box.y1) / 2 / height
    column, row = (min(2, max(0, int(3 * share))) for share in middle)
    words = " ".join(filter(None, [("top", "", "bottom")[row], ("left", "", "right")[column]]))
    return f"at the {words or 'centre'}"
