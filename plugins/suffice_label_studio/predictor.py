"""Answers to /predict, whichever web framework carries them."""

import logging
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from suffice.errors import ImageError, SufficeError
from suffice.parallel import WORKERS, give_way
from suffice.projects import TOOLS, Forecast
from suffice.settings import Settings
from suffice.workspace import Workspace
from suffice_label_studio import Json, advice, versions
from suffice_label_studio.client import Client
from suffice_label_studio.live import Live, complaint
from suffice_label_studio.pictures import Pictures
from suffice_label_studio.preannotation import Preannotator

log = logging.getLogger(__name__)

PATIENCE = 80  # seconds for one batch; the server gives up after 100 and then stores nothing


class Predictor:
    def __init__(self, workspace: Workspace, client: Client) -> None:
        self._workspace, self._client = workspace, client
        self._cutting = threading.Semaphore(WORKERS)
        self._background = ThreadPoolExecutor(1)
        self._pictures = Pictures(workspace.store)
        self._live = Live(self._pictures)

    @property
    def version(self) -> str:
        return versions.for_weights(self._workspace.forecaster.version)

    def predict(
        self, project: str, config: str, tasks: Sequence[Json], context: Json | None
    ) -> tuple[list[Json | list[Json]], list[str]]:
        """One reply for each task, and a sentence for each task that failed."""
        source = self._source(project, config)
        deadline = time.monotonic() + PATIENCE
        replies: list[Json | list[Json]] = []
        errors = []
        for task in tasks:
            if time.monotonic() > deadline:
                errors.append(f"{len(tasks) - len(replies)} tasks did not fit in one request. Ask again.")
                self.forecast_later(project, config, tasks[len(replies) :])
                replies += [[] for _ in tasks[len(replies) :]]
                break
            try:
                if context:
                    replies.append(self._reply(self._live.answer(project, source, task, context)))
                else:
                    replies.append(self._advise(project, source, task))
            except SufficeError as error:
                errors.append(f"{source.name(task)}: {error}")
                replies.append(self._reply(complaint(source.config, error)) if context else [])
        for sentence in errors:
            log.warning("%s", sentence)
        if len(tasks) == 1:  # someone has this task open
            self.look_ahead(project, config, tasks[0]["id"])
        return replies, errors

    def look_ahead(self, project: str, config: str, current: int | None) -> None:
        if self._client.url:
            self._pictures.look_ahead(project, self._source(project, config), current)

    def forecast_later(self, project: str, config: str, tasks: Sequence[Json]) -> None:
        """Forecast in the background, so that the next request or plan finds the result stored."""

        def work() -> None:
            try:
                source = self._source(project, config)
                for task in tasks:
                    give_way()
                    if not threading.main_thread().is_alive():
                        break
                    try:
                        self._forecast(project, source, task)
                    except ImageError as error:
                        log.warning("%s: %s", source.name(task), error)
            except SufficeError as error:
                log.warning("New tasks were not forecast: %s", error)

        self._background.submit(work)

    def _source(self, project: str, config: str) -> Preannotator:
        return Preannotator.of(self._workspace, self._client, project, config, self._workspace.settings_for(project))

    def _forecast(self, project: str, source: Preannotator, task: Json) -> Forecast:
        return self._workspace.forecaster.forecast(
            source.as_task(task), lambda: source.read(task), source.settings, project
        )

    def _advise(self, project: str, source: Preannotator, task: Json) -> Json:
        forecast = self._forecast(project, source, task)
        planned = versions.planned(task)
        standing = advice.standing(planned) if planned else None
        fresh = advice.on_task(source.config, source.settings, source.as_task(task), forecast, forecast.tool)
        text = [standing] if standing else fresh
        with self._cutting:
            regions = source.results(task, several_annotators=(task.get("overlap") or 1) > 1)
        return {
            "model_version": self.version,
            "score": planned["score"] if planned else _score(forecast, source.settings),
            "result": text + regions,
            "ambiguity": forecast.ambiguity,
            "tool": text[0]["meta"]["tool"] if text else forecast.tool,
        }

    def _reply(self, results: list[Json]) -> Json:
        """An empty `result` would erase the points drawn so far."""
        return {"model_version": self.version, "result": results} if results else {}


def _score(forecast: Forecast, settings: Settings) -> float:
    """Where no plan ranks the task: lowest, so first, for the most good masks a second."""
    seconds = settings.box_seconds, settings.contour_seconds, settings.polygon_seconds
    tool = TOOLS.index(forecast.tool)
    return round(1 - forecast.chances[tool] * min(seconds) / seconds[tool], 6)
