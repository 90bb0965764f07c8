"""What each tool would give on each labelled image. It is kept in the store, so a replay is slow only once."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import NamedTuple

import numpy as np

from suffice.datasets.example import Example, Truth
from suffice.domain.forecasts import Forecast
from suffice.errors import ImageError, PromptError
from suffice.evaluate.clicks import click_until_right
from suffice.forecast.foreground import Prompts
from suffice.forecast.model_set import ModelSet
from suffice.imaging.images import Image, Mask
from suffice.planning.quality import SURE
from suffice.runtime.progress import Track
from suffice.runtime.threads import in_threads, one_core_a_thread
from suffice.segment import Engine, clicks
from suffice.settings import Settings
from suffice.store import Store
from suffice.tools import TOOLS, Tool
from suffice.workspace import Workspace

log = logging.getLogger(__name__)


class Ending(NamedTuple):
    """How an image came by its last mask."""

    tool: Tool  # that drew it
    is_clicked: bool = False  # whether it then went back for clicks


@dataclass(frozen=True)
class Recording:
    """One image's forecast, and what each tool really gives there."""

    dataset: str
    forecast: Forecast
    ious: Mapping[Tool, float]  # of the mask with the true one, for each tool that draws
    confidences: Mapping[Tool, float | None]
    clicked: Mapping[str, tuple[int, float]]  # by shape, if its mask could go back: its clicks, and its IoU then
    ease: float | None = None  # by Effort Prediction

    def iou_after(self, ending: Ending | None) -> float:
        """Return the last mask's IoU. An image without an ending was never annotated."""
        if not ending:
            return 0
        return self.clicked[TOOLS[ending.tool].shape][1] if ending.is_clicked else self.ious[ending.tool]


def mask_of(ending: Ending | None, image: Image, truth: Truth, prompts: Prompts, engine: Engine) -> Mask:
    """Make again the mask whose IoU a recording holds."""
    if not ending:
        return np.zeros_like(truth.mask)
    if TOOLS[ending.tool].is_exact:
        return truth.mask
    mask = engine.segment(image, getattr(prompts, TOOLS[ending.tool].shape)).mask
    return _clicked(engine, image, truth, mask)[1] if ending.is_clicked else mask


def record(
    examples: Sequence[Example], workspace: Workspace, settings: Settings, track: Track
) -> dict[Example, Recording]:
    """Try each tool on each image's first object. An image that cannot be used is left out, with a warning."""
    models = workspace.models(settings)
    recipe = f"replay 4/{version('suffice')}/{clicks.VERSION}/{models.version}/{settings.quality}"

    def one(example: Example) -> Recording | None:
        try:
            return _recording(example, models, workspace.store, settings, recipe)
        except (ImageError, PromptError) as error:
            log.warning("%s is left out. %s", example.name, error)
            return None

    with one_core_a_thread():
        found = track(in_threads(one, examples), f"Trying {settings.engine}", len(examples))
        return {example: recording for recording, example in zip(found, examples, strict=True) if recording}


def _clicked(engine: Engine, image: Image, truth: Truth, mask: Mask) -> tuple[int, Mask]:
    random = np.random.default_rng(int(mask.sum()))
    return click_until_right(engine, image, truth.mask, mask, truth.scored, random)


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
        clicked = {
            shape: _clicked(models.engine, image, truth, found.mask)
            for shape, found in made.items()
            if round(found.confidence, 3) < max(SURE, settings.quality)
        }
        stored = {
            "forecast": asdict(models.forecaster.of_image(image, settings)),
            "ious": {shape: truth.iou(found.mask) for shape, found in made.items()},
            "confidences": {shape: round(found.confidence, 3) for shape, found in made.items()},
            "clicked": {shape: (count, truth.iou(mask)) for shape, (count, mask) in clicked.items()},
        }
        store.save_masks(digest.hexdigest(), recipe, stored)
    drawing = [spec for spec in TOOLS if spec.draws]
    ious = {spec.name: 1 if spec.is_exact else stored["ious"][spec.shape] for spec in drawing}
    confidences = {spec.name: None if spec.is_exact else stored["confidences"][spec.shape] for spec in drawing}
    return Recording(example.dataset, Forecast(**stored["forecast"]), ious, confidences, stored["clicked"])
