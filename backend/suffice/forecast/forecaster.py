"""Forecasts through the store. The networks load only when an image is not in it."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from suffice.domain.forecasts import ChanceScale, Forecast, RawForecast
from suffice.domain.tasks import Task
from suffice.errors import PromptError, SufficeError
from suffice.forecast.manifest import PROMPTED, SHIPPED, ModelFiles, ToolModelKey
from suffice.imaging.images import Image, decode_image
from suffice.imaging.shapes import Box
from suffice.runtime import plugins
from suffice.runtime.threads import WORKERS
from suffice.segment import Engine
from suffice.settings import Settings
from suffice.store import Store
from suffice.store.images import ImageLookup

if TYPE_CHECKING:
    from suffice.forecast.backbone import Backbone
    from suffice.forecast.models import ForecastModels

RunModels = Callable[[bytes, Sequence[Box], str], RawForecast]  # of an image's content, its boxes and an engine

DIGITS = 4  # so that a forecast is the same from the store and from a CSV
MOST_BOXES = 4  # of a task, evenly spaced, stand for them all


class Forecaster:
    def __init__(self, settings: Settings, store: Callable[[], Store], engine: Callable[[str], Engine]) -> None:
        self._stored, self._backbone_folder = ModelFiles.read(settings.models or SHIPPED), settings.backbone
        self.version, self._tools = self._stored.version, self._stored.tools()
        self._store, self._engine = store, engine
        self._loaded: tuple[Backbone, ForecastModels] | None = None
        self._loading = threading.Lock()
        self._working = threading.Semaphore(WORKERS)

    def load(self) -> "tuple[Backbone, ForecastModels]":
        with self._loading:
            if self._loaded is None:
                from suffice.forecast.backbone import Backbone
                from suffice.forecast.models import ForecastModels

                self._loaded = Backbone(self._backbone_folder), ForecastModels.of(self._stored)
            return self._loaded

    def forecast(
        self,
        task: Task,
        read: Callable[[], bytes],
        settings: Settings,
        project: str | None,
        look: RunModels | None = None,
    ) -> Forecast:
        """An image that was seen at the same address in that project is not fetched again.

        `look` runs the networks somewhere else.
        """
        engine, store = self._checked(settings.engine), self._store()
        boxes = task.boxes_in_shares[:: -(-len(task.boxes_in_shares) // MOST_BOXES) or 1]
        model = f"{self.version}/{engine}" + "".join(f"/{b.x0:.4f},{b.y0:.4f},{b.x1:.4f},{b.y1:.4f}" for b in boxes)
        image = ImageLookup(store, read, project, task.image)
        raw_forecast = image.find(lambda digest: store.raw_forecast(digest, model))
        if raw_forecast is None:
            raw_forecast = (look or self.look)(image.content, boxes, engine)
            store.save_raw_forecast(image.digest, model, raw_forecast)
        return self._at_quality(raw_forecast, settings)

    def look(self, content: bytes, boxes: Sequence[Box], engine: str) -> RawForecast:
        with self._working:
            return self._look(decode_image(content), boxes, engine)

    def of_image(self, image: Image, settings: Settings) -> Forecast:
        """Without the store."""
        return self._at_quality(self._look(image, (), self._checked(settings.engine)), settings)

    def saliency(self, image: Image) -> np.ndarray:
        """A square map over the squeezed image: the share of people who are expected to mark each cell."""
        backbone, models = self.load()
        from suffice.forecast.network import read_scene

        with self._working:
            return read_scene(models.saliency, backbone.tokens(image)).saliency

    def scale(self, settings: Settings) -> ChanceScale:
        return self._tools[ToolModelKey(self._checked(settings.engine), "box", False)].scale(settings.quality)

    def _checked(self, engine: str) -> str:
        if ToolModelKey(engine, "box", False) not in self._tools:
            plugins.require("engine", engine)
            raise SufficeError(f"No tool models exist for {engine}. Run `suffice train --engine {engine}`.")
        return engine

    def _look(self, image: Image, boxes: Sequence[Box], engine: str) -> RawForecast:
        backbone, models = self.load()
        from suffice.forecast.tool_features import BoxView, ImageView

        (height, width), view, grades = image.shape[:2], ImageView.whole(image, backbone), []
        for shares in boxes:
            box = shares.scaled(width, height)
            with suppress(PromptError):  # a box that encloses no pixel says nothing
                box_view = BoxView.of(image, box, {engine: self._engine(engine).segment(image, box)}, backbone)
                grades.append(models.grades(box_view.view, engine, box_view.made[engine]))
        ambiguity = models.ambiguity.probability(image, view.tokens, backbone)
        return RawForecast(ambiguity, grades or [models.grades(view, engine)], boxed=bool(grades))

    def _at_quality(self, raw_forecast: RawForecast, settings: Settings) -> Forecast:
        chances, ious = {}, {}
        for tool, grades in zip(PROMPTED, zip(*raw_forecast.grades, strict=True), strict=True):
            model = self._tools[ToolModelKey(settings.engine, tool, raw_forecast.boxed)]
            chances[tool] = round(fmean(model.chance(each, settings.quality) for each in grades), DIGITS)
            ious[tool] = round(fmean(map(model.expected_iou, grades)), DIGITS)
        return Forecast(round(raw_forecast.ambiguity, DIGITS), chances, ious)
