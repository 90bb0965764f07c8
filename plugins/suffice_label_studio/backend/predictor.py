"""Answers to /predict, whichever web framework carries them."""

import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial

from suffice.domain.forecasts import Forecast
from suffice.domain.prices import Prices
from suffice.domain.proposals import Offer
from suffice.errors import ImageError, SufficeError
from suffice.runtime.priority import Backlog, lower_priority, yielding_to_prompts
from suffice.runtime.threads import WORKERS
from suffice.settings import Settings
from suffice.tools import Tool
from suffice.workspace import Workspace
from suffice_label_studio import Json
from suffice_label_studio.api import preannotation
from suffice_label_studio.api.appending import MaskAppender
from suffice_label_studio.api.client import Client
from suffice_label_studio.api.context import ProjectContext
from suffice_label_studio.api.restore import RestorePoint
from suffice_label_studio.backend.image_cache import ImageCache
from suffice_label_studio.backend.live import PromptAnswerer, complaint
from suffice_label_studio.results import advice, prompts, versions

log = logging.getLogger(__name__)

PATIENCE = 60  # seconds for one batch. The server gives up after 100 and stores nothing, and its gateway may after 90
WAITING = 32  # batches that the background keeps. The tasks of any further are forecast when they are needed

Reply = Json | list[Json]  # an empty list is no prediction


class Predictor:
    """Answers every project's requests for advice and masks, with the settings and models that it has just then."""

    def __init__(self, workspace: Workspace, client: Client) -> None:
        self._workspace = workspace
        self._client = client
        self._opening = ThreadPoolExecutor(2 * WORKERS)  # for someone who opens a task. Some wait for their images
        self._batches = ThreadPoolExecutor(2 * WORKERS, initializer=lower_priority)
        self._backlog = Backlog(WAITING, lower_priority)
        self._images = ImageCache(workspace.store)
        self._answerer = PromptAnswerer(self._images)

    def model_version(self, project: str) -> str:
        """Return the version of the models that the project has now."""
        settings = self._workspace.settings_for(project)
        return versions.for_models(self._workspace.models(settings), settings)

    def predict(
        self, project: str, config: str, tasks: Sequence[Json], prompt: Json | None
    ) -> tuple[list[Reply], list[str]]:
        """Return one reply for each task, and a sentence for each task that failed.

        `prompt` is what Label Studio calls the context. With one the replies hold masks, and without it advice.
        """
        context = self._context(project, config)
        deadline = time.monotonic() + PATIENCE
        pool = self._opening if len(tasks) == 1 else self._batches
        replies: list[Reply] = []
        errors = []
        for task in tasks:
            try:
                if prompt:
                    with self._workspace.metrics.prompts.time():
                        results = self._answerer.answer(context, task, prompt.get("result") or [])
                    replies.append(_reply(context, results))
                elif prediction := self._in_time(deadline, pool, partial(_prediction, context, task)):
                    replies.append(prediction)
                else:
                    break
            except SufficeError as error:
                self._workspace.metrics.count_error("prompt" if prompt else "prediction")
                errors.append(f"{context.task_name(task)}: {error}")
                replies.append(_reply(context, complaint(context, error)) if prompt else [])
        if rest := tasks[len(replies) :]:
            errors.append(f"{len(rest)} tasks did not fit in one request. Ask again.")
            self.forecast_later(project, config, rest)
        for sentence in errors:
            log.warning("%s", sentence)
        if len(tasks) == 1:  # someone has this task open
            self.look_ahead(project, config, tasks[0]["id"])
        return replies + [[] for _ in rest], errors

    def look_ahead(self, project: str, config: str, current: int | None) -> None:
        """In the background, prepare the images of the tasks from `current` on, or from the head of the queue."""
        if not self._client.url:
            return
        with suppress(SufficeError):  # `predict` reports what is wrong with a config or an engine
            self._images.look_ahead(self._context(project, config), current)

    def forecast_later(self, project: str, config: str, tasks: Sequence[Json]) -> None:
        """Forecast in the background, so that the next request or plan finds the result stored."""

        def work() -> None:
            context = self._context(project, config)
            for task in yielding_to_prompts(tasks):
                try:
                    _forecast(context, task)
                except ImageError as error:
                    log.warning("%s: %s", context.task_name(task), error)
            log.info("Forecast %d tasks in the background.", len(tasks))

        self._backlog.add(work, f"{len(tasks)} tasks were not forecast ahead.")

    def append_masks(self, project: str, config: str, task: Json, annotation: Json) -> None:
        """Give a saved annotation's rough contours their masks, which the editor cannot ask for."""
        connected_at = RestorePoint.load(self._workspace.store, project).connected_at
        MaskAppender(self._context(project, config), connected_at).append_to(task, annotation)

    def _in_time(self, deadline: float, pool: ThreadPoolExecutor, work: Callable[[], Json]) -> Json | None:
        """Return the work's result, or None once the time is up, even if a slow host or model still holds it."""
        if time.monotonic() > deadline or self._workspace.is_stopping:
            return None
        future = pool.submit(work)
        is_done = wait([future], deadline - time.monotonic()).done
        return future.result() if is_done else None

    def _context(self, project: str, config: str) -> ProjectContext:
        settings = self._workspace.settings_for(project)
        return ProjectContext.load(self._workspace, self._client, project, config, settings)


def _forecast(context: ProjectContext, task: Json) -> Forecast:
    read_image = partial(context.read_image, task)
    core_task = preannotation.as_task(context, task)
    return context.models.forecaster.forecast(core_task, read_image, context.settings, context.key)


def _prediction(context: ProjectContext, task: Json) -> Json:
    """Return what a task opens with. Where a plan covers the task, the plan's advice and score stay."""
    forecast = _forecast(context, task)
    tool = context.advice.likely_tool(forecast)
    planned = versions.planned(task)
    several_annotators = (task.get("overlap") or 1) > 1
    if planned and (planned_advice := advice.shown_by(planned)):
        said = [planned_advice]
    else:
        core_task = preannotation.as_task(context, task)
        if core_task.predicted and not several_annotators:
            core_task = replace(core_task, offer=Offer.unrated(len(core_task.predicted)))
        said = context.advice.on_task(core_task, forecast, tool)
    if planned and not several_annotators and any(map(prompts.is_proposal, planned["result"])):
        regions = [result for result in planned["result"] if result.get("id") != advice.ID]
    else:
        regions = preannotation.opening_results(context, task, several_annotators)
    return {
        "model_version": context.model_version,
        "score": planned["score"] if planned else _score(forecast, tool, context.settings),
        "result": said + regions,
        "ambiguity": forecast.ambiguity,
        "tool": advice.advised_tool({"result": said}) or tool,
    }


def _reply(context: ProjectContext, results: list[Json]) -> Json:
    """Wrap the answer to a prompt. An empty `result` would erase the points drawn so far, so none is sent."""
    if not results:
        return {}
    try:
        return {"model_version": context.model_version, "result": results}
    except SufficeError:  # the project's engine is missing, which is what the results say
        return {"result": results}


def _score(forecast: Forecast, tool: Tool, settings: Settings) -> float:
    """Rank a task that no plan covers: lowest, so first, where a second buys the most good masks."""
    seconds = Prices.assumed(settings).tool_seconds
    return round(1 - forecast.chance(tool) * min(seconds.values()) / seconds[tool], 6)
