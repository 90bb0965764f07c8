"""Forecasts for many images, made by workers."""

import logging
from collections.abc import Callable, Sequence
from functools import partial

from suffice.domain.forecasts import Forecast, RawForecast
from suffice.domain.tasks import Task
from suffice.errors import ImageError
from suffice.forecast.forecaster import RunModels
from suffice.forecast.model_set import ModelSet
from suffice.imaging.shapes import Box
from suffice.runtime.progress import Track
from suffice.settings import Settings
from suffice.workers.pool import Workers, start_workers
from suffice.workspace import Workspace

log = logging.getLogger(__name__)


def forecast_readable(
    workspace: Workspace,
    tasks: Sequence[Task],
    read: Callable[[Task], bytes],
    settings: Settings,
    project: str | None,
    track: Track,
) -> dict[Task, Forecast]:
    """Forecast the tasks, all with the same models. A task whose image cannot be read is reported and left out."""
    models = workspace.models(settings)
    found = models.forecaster.stored(tasks, settings, project) if project else {}
    if not (new := [task for task in tasks if task not in found]):
        return found
    with start_workers(models, settings, len(new)) as pool:

        def attempt(task: Task) -> Forecast | None:
            try:
                return pool.models.forecaster.forecast(task, partial(read, task), settings, project, on_workers(pool))
            except ImageError as error:
                log.warning("%s %s.", task.name, error)
                return None

        forecasts = track(pool.map(attempt, new), "Forecasting", len(new))
        found |= {task: forecast for forecast, task in zip(forecasts, new, strict=True) if forecast}
    return {task: found[task] for task in tasks if task in found}


def on_workers(pool: Workers) -> RunModels:
    """Return a function with which `Forecaster.forecast` runs its networks on the workers."""
    return lambda content, boxes_in_shares: pool.run(partial(_run_models, content, boxes_in_shares))


def _run_models(content: bytes, boxes_in_shares: Sequence[Box], models: ModelSet) -> RawForecast:
    return models.forecaster.run_models(content, boxes_in_shares)
