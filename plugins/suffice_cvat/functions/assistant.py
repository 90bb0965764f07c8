"""What every function does, whoever calls it."""

from collections.abc import Sequence
from typing import Any

import PIL.Image

from suffice.errors import PromptError
from suffice.imaging.images import Image, from_pillow
from suffice.imaging.limits import require_pixels
from suffice.imaging.patches import Patch
from suffice.imaging.shapes import Box, Click, Point
from suffice.segment import Segmentation
from suffice.settings import load_settings
from suffice.workspace import Workspace
from suffice_cvat.format import advice, notes


class Assistant:
    def __init__(self, settings: dict[str, Any]) -> None:
        self._workspace = Workspace(load_settings().updated(settings, "the function's parameters"))
        self._models = self._workspace.models(self._workspace.settings)
        self.engine = self._models.engine

    def advise(self, image: Image) -> advice.TagValues:
        settings = self._workspace.settings
        forecast = self._models.forecaster.of_image(image, settings)
        return advice.on_image(forecast, forecast.tool, settings)

    def load_forecasts(self) -> None:
        self._models.forecaster.load()

    def segment(self, image: Image, box: Sequence[Point], on: Sequence[Point], off: Sequence[Point]) -> Segmentation:
        """`box` has two corners, or none. The store keeps the confidence for the scheduler."""
        if len(box) not in (0, 2):
            raise PromptError(f"A box has two corners, not {len(box)}.")
        clicks = [*(Click(*each) for each in on), *(Click(*each, positive=False) for each in off)]
        found = self.engine.segment(image, Box(*box[0], *box[1]) if box else None, clicks)
        notes.remember_confidence(self._workspace.store, Patch.of(found.mask), found.confidence)
        return found


def upright(picture: PIL.Image.Image) -> Image:
    """The SDK ignores EXIF orientation, which the editor applies."""
    require_pixels(picture.height, picture.width)
    return from_pillow(picture.copy())
