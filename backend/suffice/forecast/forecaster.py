"""Forecasts through the store. The networks load only when an image is not in it."""

import math
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from suffice.domain.forecasts import ChanceScale, Forecast, RawForecast
from suffice.domain.tasks import Task
from suffice.errors import PromptError, SufficeError
from suffice.forecast.manifest import PROMPTED, ModelFiles, ToolModelKey
from suffice.imaging.images import Image, decode_image
from suffice.imaging.shapes import Box
from suffice.segment import Engine
from suffice.settings import Settings
from suffice.store import Store
from suffice.store.images import ImageLookup
from suffice.tools import BOX

if TYPE_CHECKING:
    from suffice.forecast.backbone import Backbone
    from suffice.forecast.models import ForecastModels

RunModels = Callable[[bytes, Sequence[Box]], RawForecast]  # takes an image's content and its boxes in shares

DIGITS = 4  # so that a forecast is the same from the store and from a CSV
MOST_BOXES = 4  # of a task, evenly spaced, stand for them all


@dataclass(kw_only=True, eq=False)
class Forecaster:
    """Forecasts with one version of the models, for one engine. Of the settings, its methods use only `quality`."""

    files: ModelFiles
    version: str  # a digest of the weights, so that stored forecasts never outlive the models that made them
    engine_name: str
    engine_key: str
    stand_in: str  # the engine whose tool models serve if `files` has none for this one
    load_engine: Callable[[], Engine]
    load_backbone: Callable[[], "Backbone"]
    store: Callable[[], Store]
    slots: threading.Semaphore  # bounds how many images are in the networks at once
    _loaded: "tuple[Backbone, ForecastModels] | None" = field(default=None, init=False)
    _loading: threading.Lock = field(default_factory=threading.Lock, init=False)

    def load(self) -> "tuple[Backbone, ForecastModels]":
        """Return the backbone and the trained models, which the first call loads."""
        with self._loading:
            if self._loaded is None:
                from suffice.forecast.models import ForecastModels

                self._loaded = self.load_backbone(), ForecastModels.from_files(self.files)
            return self._loaded

    def check(self) -> None:
        """Refuse models that are damaged, or that cannot forecast for the engine. The backbone is not loaded."""
        from suffice.forecast.models import ForecastModels

        self.modelled_engine()
        ForecastModels.from_files(self.files)

    def modelled_engine(self) -> str:
        """Return the engine whose tool models make the forecasts: the project's own, or else its stand-in."""
        for name in self.engine_name, self.stand_in:
            if ToolModelKey(name, BOX.name, boxed=False) in self.files.tools:
                return name
        raise SufficeError(
            f"No tool models exist for {self.engine_name}. Run `suffice train --engine {self.engine_name}`."
        )

    def forecast(
        self,
        task: Task,
        read: Callable[[], bytes],
        settings: Settings,
        project: str | None,
        run_models: RunModels | None = None,
    ) -> Forecast:
        """Return the task's forecast from the store, or else make it and store it.

        An image that was seen at the same address in that project is not fetched again.
        `run_models` runs the networks somewhere else than in this thread.
        """
        engine, store = self.modelled_engine(), self.store()
        boxes_in_shares = _evenly_spaced(task.boxes_in_shares)
        key = self._key(task)
        image = ImageLookup(store, read, project, task.image)
        raw = image.find(lambda digest: store.raw_forecast(digest, key))
        if raw is None:
            raw = (run_models or self.run_models)(image.content, boxes_in_shares)
            store.save_raw_forecast(image.digest, key, raw)
        return self._at_quality(raw, engine, settings.quality)

    def stored(self, tasks: Sequence[Task], settings: Settings, project: str) -> dict[Task, Forecast]:
        """Return the forecasts of those of a project's tasks whose images the store knows by their addresses."""
        engine, store, found = self.modelled_engine(), self.store(), {}
        with store.one_connection():
            for task in tasks:
                image = ImageLookup(store, bytes, project, task.image)
                if raw := image.find_by_address(partial(store.raw_forecast, model=self._key(task))):
                    found[task] = self._at_quality(raw, engine, settings.quality)
        return found

    def run_models(self, content: bytes, boxes_in_shares: Sequence[Box]) -> RawForecast:
        """Decode an image and run the networks on it, as soon as a slot is free."""
        with self.slots:
            return self._run(decode_image(content), boxes_in_shares)

    def of_image(self, image: Image, settings: Settings) -> Forecast:
        """Forecast a decoded image, without reading or writing the store."""
        engine = self.modelled_engine()
        return self._at_quality(self._run(image, ()), engine, settings.quality)

    def saliency(self, image: Image) -> np.ndarray:
        """Return a square map over the squeezed image: the share of people who are expected to mark each cell."""
        backbone, models = self.load()
        from suffice.forecast.network import read_scene

        with self.slots:
            return read_scene(models.saliency, backbone.tokens(image)).saliency

    def scale(self, settings: Settings) -> ChanceScale:
        """Return the conversion between a tool's chance of sufficing and its expected IoU."""
        return self.files.tools[ToolModelKey(self.modelled_engine(), BOX.name, boxed=False)].scale(settings.quality)

    def _key(self, task: Task) -> str:
        """Return what a stored forecast depends on besides the image."""
        boxes = (f"{box.x0:.4f},{box.y0:.4f},{box.x1:.4f},{box.y1:.4f}" for box in _evenly_spaced(task.boxes_in_shares))
        return "/".join([self.version, self.engine_key, *boxes])

    def _run(self, image: Image, boxes_in_shares: Sequence[Box]) -> RawForecast:
        backbone, models = self.load()
        from suffice.forecast.tool_features import BoxView, ImageView

        engine = self.modelled_engine()
        height, width = image.shape[:2]
        whole = ImageView.whole(image, backbone)
        grades = []
        for box_in_shares in boxes_in_shares:
            box = box_in_shares.scaled(width, height)
            with suppress(PromptError):  # a box that encloses no pixel says nothing
                near = BoxView.around(image, box, {engine: self.load_engine().segment(image, box)}, backbone)
                grades.append(models.grades(near.view, engine, near.segmentations[engine]))
        ambiguity = models.ambiguity.probability(image, whole.tokens, backbone)
        return RawForecast(ambiguity, grades or [models.grades(whole, engine)], boxed=bool(grades))

    def _at_quality(self, raw: RawForecast, engine: str, quality: float) -> Forecast:
        """Turn predicted grades into each tool's chance of reaching `quality`, averaged over the objects."""
        chances, ious = {}, {}
        for tool, grades in zip(PROMPTED, zip(*raw.grades, strict=True), strict=True):
            model = self.files.tools[ToolModelKey(engine, tool, raw.boxed)]
            chances[tool] = round(fmean(model.chance(grade, quality) for grade in grades), DIGITS)
            ious[tool] = round(fmean(map(model.expected_iou, grades)), DIGITS)
        return Forecast(round(raw.ambiguity, DIGITS), chances, ious)


def _evenly_spaced(boxes: Sequence[Box]) -> Sequence[Box]:
    """Return at most MOST_BOXES of the boxes."""
    step = max(1, math.ceil(len(boxes) / MOST_BOXES))
    return boxes[::step]
