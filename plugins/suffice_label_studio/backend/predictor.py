"""Answers to /predict, whichever web framework carries them."""

import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

from suffice.domain.forecasts import Forecast
from suffice.domain.prices import Prices
from suffice.errors import ImageError, SufficeError
from suffice.runtime.priority import Backlog, lower_priority, yielding_to_prompts
from suffice.runtime.threads import WORKERS
from suffice.settings import Settings
from suffice.workspace import Workspace
from suffice_label_studio import Json
from suffice_label_studio.api.client import Client
from suffice_label_studio.api.preannotation import Preannotator
from suffice_label_studio.backend.image_cache import ImageCache
from suffice_label_studio.backend.live import PromptAnswerer, complaint
from suffice_label_studio.results import advice, versions

log = logging.getLogger(__name__)

PATIENCE = 60  # seconds for one batch. The server gives up after 100 and stores nothing, and its gateway may after 90
WAITING = 32  # batches that the background keeps. The tasks of any further are forecast when they are needed

Reply = Json | list[Json]


class Predictor:
    def __init__(self, workspace: Workspace, client: Client) -> None:
        self._workspace, self._client = workspace, client
        self._opening = ThreadPoolExecutor(2 * WORKERS)  # for someone who opens a task. Some wait for their images
        self._batches = ThreadPoolExecutor(2 * WORKERS, initializer=lower_priority)
        self._backlog = Backlog(WAITING, lower_priority)
        self._pictures = ImageCache(workspace.store)
        self._live = PromptAnswerer(self._pictures)

    def model_version(self, project: str) -> str:
        """Return the version of the models that the project has now."""
        settings = self._workspace.settings_for(project)
        return versions.for_models(self._workspace.models(settings), settings)

    def predict(
        self, project: str, config: str, tasks: Sequence[Json], context: Json | None
    ) -> tuple[list[Reply], list[str]]:
        """One reply for each task, and a sentence for each task that failed."""
        source, deadline = self._source(project, config), time.monotonic() + PATIENCE
        pool = self._opening if len(tasks) == 1 else self._batches
        replies: list[Reply] = []
        errors = []
        for task in tasks:
            try:
                if context:
                    replies.append(self._reply(source, self._live.answer(project, source, task, context)))
                elif advised := self._in_time(deadline, pool, partial(self._advise, project, source, task)):
                    replies.append(advised)
                else:
                    break
            except SufficeError as error:
                errors.append(f"{source.name(task)}: {error}")
                replies.append(self._reply(source, complaint(source.config, error)) if context else [])
        if rest := tasks[len(replies) :]:
            errors.append(f"{len(rest)} tasks did not fit in one request. Ask again.")
            self.forecast_later(project, config, rest)
        for sentence in errors:
            log.warning("%s", sentence)
        if len(tasks) == 1:  # someone has this task open
            self.look_ahead(project, config, tasks[0]["id"])
        return replies + [[] for _ in rest], errors

    def look_ahead(self, project: str, config: str, current: int | None) -> None:
        if self._client.url:
            self._pictures.look_ahead(project, self._source(project, config), current)

    def forecast_later(self, project: str, config: str, tasks: Sequence[Json]) -> None:
        """Forecast in the background, so that the next request or plan finds the result stored."""

        def work() -> None:
            source = self._source(project, config)
            for task in yielding_to_prompts(tasks):
                try:
                    self._forecast(project, source, task)
                except ImageError as error:
                    log.warning("%s: %s", source.name(task), error)
            log.info("Forecast %d tasks in the background.", len(tasks))

        self._backlog.add(work, f"{len(tasks)} tasks were not forecast ahead.")

    def _in_time(self, deadline: float, pool: ThreadPoolExecutor, work: Callable[[], Json]) -> Json | None:
        """None once the time is up, even if a slow host or a model that is still loading holds the work."""
        if time.monotonic() > deadline or self._workspace.is_stopping:
            return None
        future = pool.submit(work)
        is_done = wait([future], deadline - time.monotonic()).done
        return future.result() if is_done else None

    def _source(self, project: str, config: str) -> Preannotator:
        return Preannotator.of(self._workspace, self._client, project, config, self._workspace.settings_for(project))

    def _forecast(self, project: str, source: Preannotator, task: Json) -> Forecast:
        return source.models.forecaster.forecast(
            source.as_task(task), lambda: source.read(task), source.settings, project
        )

    def _advise(self, project: str, source: Preannotator, task: Json) -> Json:
        forecast = self._forecast(project, source, task)
        planned = versions.planned(task)
        standing = advice.standing(planned) if planned else None
        fresh = advice.on_task(source.config, source.settings, source.as_task(task), forecast, forecast.tool)
        text = [standing] if standing else fresh
        return {
            "model_version": source.model_version,
            "score": planned["score"] if planned else _score(forecast, source.settings),
            "result": text + source.results(task, several_annotators=(task.get("overlap") or 1) > 1),
            "ambiguity": forecast.ambiguity,
            "tool": text[0]["meta"]["tool"] if text else forecast.tool,
        }

    def _reply(self, source: Preannotator, results: list[Json]) -> Json:
        """An empty `result` would erase the points drawn so far."""
        return {"model_version": source.model_version, "result": results} if results else {}


def _score(forecast: Forecast, settings: Settings) -> float:
    """Where no plan ranks the task: lowest, so first, for the most good masks a second."""
    seconds = Prices.assumed(settings).tool_seconds
    return round(1 - forecast.chance(forecast.tool) * min(seconds.values()) / seconds[forecast.tool], 6)
