"""What each tool would give on each labelled image. It is kept in the store, so a replay is slow only once."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version

import numpy as np

from suffice.datasets.example import Example
from suffice.domain.forecasts import Forecast
from suffice.errors import ImageError, PromptError
from suffice.evaluate.clicks import click_until_right
from suffice.forecast.model_set import ModelSet
from suffice.planning.quality import SURE
from suffice.runtime.progress import Track
from suffice.runtime.threads import in_threads, one_core_a_thread
from suffice.segment import clicks
from suffice.settings import Settings
from suffice.store import Store
from suffice.tools import TOOLS, Tool
from suffice.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recording:
    """One image's forecast, and what each tool really gives there."""

    dataset: str
    forecast: Forecast
    ious: Mapping[Tool, float]  # of the mask with the true one, for each tool that draws
    confidences: Mapping[Tool, float | None]
    clicked: Mapping[
        str, tuple[int, float]
    ]  # by shape, if its mask could go back: the clicks it gets, and its IoU then


def record(examples: Sequence[Example], workspace: Workspace, settings: Settings, track: Track) -> list[Recording]:
    """Try each tool on each image's first object. An image that cannot be used is left out, with a warning."""
    models = workspace.models(settings)
    recipe = f"replay 3/{version('suffice')}/{clicks.VERSION}/{models.version}/{settings.quality}"

    def one(example: Example) -> Recording | None:
        try:
            return _recording(example, models, workspace.store, settings, recipe)
        except (ImageError, PromptError) as error:
            log.warning("%s is left out. %s", example.name, error)
            return None

    with one_core_a_thread():
        return list(filter(None, track(in_threads(one, examples), f"Trying {settings.engine}", len(examples))))


def _recording(example: Example, models: ModelSet, store: Store, settings: Settings, recipe: str) -> Recording | None:
    """Return the image's recording from the store, or else make it and store it under `recipe`."""
    image, marks = example.load()
    if not marks.truths:
        return None
    truth = marks.truths[0]
    prompts = example.prompts(truth)
    digest = hashlib.sha256(b"".join(array.tobytes() for array in (image, truth.mask, truth.scored)))
    digest.update(repr(prompts).encode())
    stored = store.masks(digest.hexdigest(), recipe)
    if not stored:
        made = {shape: models.engine.segment(image, prompt) for shape, prompt in prompts._asdict().items()}
        random = np.random.default_rng(list(digest.digest()))
        stored = {
            "forecast": asdict(models.forecaster.of_image(image, settings)),
            "ious": {shape: truth.iou(found.mask) for shape, found in made.items()},
            "confidences": {shape: round(found.confidence, 3) for shape, found in made.items()},
            "clicked": {
                shape: click_until_right(models.engine, image, truth.mask, found.mask, truth.scored, random)
                for shape, found in made.items()
                if round(found.confidence, 3) < max(SURE, settings.quality)
            },
        }
        store.save_masks(digest.hexdigest(), recipe, stored)
    drawing = [spec for spec in TOOLS if spec.draws]
    ious = {spec.name: 1 if spec.is_exact else stored["ious"][spec.shape] for spec in drawing}
    confidences = {spec.name: None if spec.is_exact else stored["confidences"][spec.shape] for spec in drawing}
    return Recording(example.dataset, Forecast(**stored["forecast"]), ious, confidences, stored["clicked"])
