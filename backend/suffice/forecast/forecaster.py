"""Forecasts through the store. The models load only when an image is not in it."""

import hashlib
import logging
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from suffice import plugins
from suffice.errors import ImageError, SufficeError
from suffice.forecast import manifest
from suffice.images import decode_image
from suffice.parallel import WORKERS, in_threads
from suffice.progress import Track
from suffice.projects import Forecast, Task
from suffice.settings import Settings
from suffice.store import Store

if TYPE_CHECKING:
    from suffice.forecast.backbone import Backbone
    from suffice.forecast.models import Models

log = logging.getLogger(__name__)


class Forecaster:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._folder, self._backbone_folder = settings.models or manifest.SHIPPED, settings.backbone
        self._store = store
        self.version = manifest.version(self._folder)
        self._loaded: tuple[Backbone, Models] | None = None
        self._loading = threading.Lock()
        self._working = threading.Semaphore(WORKERS)

    def load(self) -> "tuple[Backbone, Models]":
        with self._loading:
            if self._loaded is None:
                from suffice.forecast.backbone import Backbone
                from suffice.forecast.models import Models

                self._loaded = Backbone(self._backbone_folder), Models.load(self._folder)
            return self._loaded

    def forecast(self, read: Callable[[], bytes], engine: str, place: tuple[str, str] | None = None) -> Forecast:
        """`place` is a project and an image's address in it. What was seen there is not fetched again."""
        model = f"{self.version}/{engine}"
        address = _digest(repr(place).encode()) if place else None
        if address and (seen := self._store.digest_at(address)) and (known := self._store.forecast(seen, model)):
            return known
        content = read()
        digest = _digest(content)
        with self._working:
            forecast = self._store.forecast(digest, model)
            if forecast is None:
                image = decode_image(content)
                backbone, models = self.load()
                forecast = models.forecast(image, backbone.tokens(image), engine)
                self._store.save_forecast(digest, model, forecast)
        if address:
            self._store.save_digest(address, digest)
        return forecast

    def forecast_all(
        self, tasks: Sequence[Task], read: Callable[[Task], bytes], engine: str, project: str | None, track: Track
    ) -> dict[Task, Forecast]:
        """Tasks whose image cannot be read are reported and left out."""
        plugins.require("engine", engine)

        def attempt(task: Task) -> Forecast | None:
            try:
                return self.forecast(lambda: read(task), engine, (project, task.image) if project else None)
            except ImageError as error:
                log.warning("%s %s.", task.name, error)
                return None

        outcomes = track(in_threads(attempt, tasks), "Forecasting", len(tasks))
        forecasts = {task: outcome for outcome, task in zip(outcomes, tasks, strict=True) if outcome}
        if not forecasts:
            raise SufficeError("No image could be read, so there is nothing to forecast.")
        return forecasts


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
