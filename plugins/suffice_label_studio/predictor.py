"""Answers to /predict, whichever web framework carries them."""

import logging
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from suffice.errors import ImageError, PromptError, SufficeError
from suffice.images import decode_image
from suffice.parallel import WORKERS
from suffice.projects import TOOLS, Forecast
from suffice.settings import Settings
from suffice.workspace import Workspace
from suffice_label_studio import Json, results, versions
from suffice_label_studio.client import Client
from suffice_label_studio.config import LabelingConfig
from suffice_label_studio.preannotation import Preannotator
from suffice_label_studio.prompts import live_prompts
from suffice_label_studio.restore import RestorePoint

log = logging.getLogger(__name__)

PATIENCE = 80  # seconds for one batch; the server gives up after 100 and then stores nothing


class Predictor:
    def __init__(self, workspace: Workspace, client: Client) -> None:
        self._workspace, self._client = workspace, client
        self._cutting = threading.Semaphore(WORKERS)
        self._background = ThreadPoolExecutor(1)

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
                replies.append(self._answer(source, task, context) if context else self._advise(project, source, task))
            except SufficeError as error:
                errors.append(f"{source.name(task)}: {error}")
                replies.append(_complaint(source.config, error) if context else [])
        for sentence in errors:
            log.warning("%s", sentence)
        return replies, errors

    def forecast_later(self, project: str, config: str, tasks: Sequence[Json]) -> None:
        """Forecast in the background, so that the next request or plan finds the result stored."""

        def work() -> None:
            try:
                source = self._source(project, config)
                for task in tasks:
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
        settings = self._workspace.settings_for(project)
        engine = self._workspace.engine(settings.engine)
        team_version = RestorePoint.load(self._workspace.store, project).settings.get("model_version")
        return Preannotator(self._client, LabelingConfig.parse(config), settings, engine, team_version)

    def _forecast(self, project: str, source: Preannotator, task: Json) -> Forecast:
        place = project, source.config.image_address(task["data"])
        return self._workspace.forecaster.forecast(lambda: source.read(task), source.settings.engine, place)

    def _advise(self, project: str, source: Preannotator, task: Json) -> Json:
        forecast = self._forecast(project, source, task)
        planned = versions.planned(task)
        advice = _standing_advice(task) if planned else []
        advice = advice or results.advice(source.config, source.settings, forecast, forecast.tool)
        with self._cutting:
            regions = source.results(task, several_annotators=(task.get("overlap") or 1) > 1)
        return {
            "model_version": self.version,
            "score": planned["score"] if planned else _score(forecast, source.settings),
            "result": advice + regions,
            "ambiguity": forecast.ambiguity,
            "tool": advice[0]["meta"]["tool"] if advice else forecast.tool,
        }

    def _answer(self, source: Preannotator, task: Json, context: Json) -> Json:
        try:
            prompts = live_prompts(context.get("result") or [])
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise PromptError(f"The prompt is not in Label Studio's result format ({error!r}).") from error
        if not prompts:
            return {}  # an empty `result` would erase the points drawn so far
        image = decode_image(source.read(task))
        masks, refusals = [], []
        with self._cutting:
            for drawn in prompts:
                try:
                    masks.append(results.mask(drawn, image, source.engine, source.config, source.settings))
                except PromptError as error:  # a stray box is sent again with each later one
                    refusals.append(error)
        if not masks:
            raise refusals[0]
        return {"model_version": self.version, "result": masks + _standing_advice(task)}


def _standing_advice(task: Json) -> list[Json]:
    """The advice that the task opened with. Sent with a mask, it replaces any earlier complaint."""
    ours = [each for each in versions.predictions(task) if versions.is_ours(each.get("model_version"))]
    newest = versions.planned(task) or (ours[-1] if ours else {"result": []})
    return [result for result in newest["result"] if result.get("id") == results.ADVICE_ID]


def _complaint(config: LabelingConfig, error: SufficeError) -> Json:
    text = f"No mask: the image {error}." if isinstance(error, ImageError) else f"No mask. {error}"
    shown = results.message(config, text)
    return {"result": shown} if shown else {}


def _score(forecast: Forecast, settings: Settings) -> float:
    """Where no plan ranks the task: lowest, so first, for the most good masks a second."""
    seconds = settings.box_seconds, settings.contour_seconds, settings.polygon_seconds
    tool = TOOLS.index(forecast.tool)
    return round(1 - forecast.chances[tool] * min(seconds) / seconds[tool], 6)
