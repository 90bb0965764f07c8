"""Forecasts for many images, made by workers."""

import logging
from collections.abc import Callable, Sequence
from functools import partial

from suffice.domain.forecasts import Forecast, RawForecast
from suffice.domain.tasks import Task
from suffice.errors import ImageError
from suffice.forecast.forecaster import RunModels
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
    """Tasks whose image cannot be read are reported and left out."""
    with start_workers(workspace, settings, len(tasks)) as pool:

        def attempt(task: Task) -> Forecast | None:
            try:
                return workspace.models(settings).forecaster.forecast(
                    task, lambda: read(task), settings, project, looking(pool)
                )
            except ImageError as error:
                log.warning("%s %s.", task.name, error)
                return None

        outcomes = track(pool.map(attempt, tasks), "Forecasting", len(tasks))
        return {task: outcome for outcome, task in zip(outcomes, tasks, strict=True) if outcome}


def looking(pool: Workers) -> RunModels:
    return lambda content, boxes, engine: pool.run(partial(_look, content, boxes, engine))


def _look(content: bytes, boxes: Sequence[Box], engine: str, workspace: Workspace) -> RawForecast:
    return workspace.forecaster.look(content, boxes, engine)
