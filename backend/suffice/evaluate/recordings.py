"""What each tool would give on each labelled image. It is kept in the store, so a replay is slow only once."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version

from suffice.datasets.example import Example
from suffice.domain.forecasts import Forecast
from suffice.errors import ImageError, PromptError
from suffice.runtime.progress import Track
from suffice.runtime.threads import in_threads, one_core_a_thread
from suffice.settings import Settings
from suffice.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recording:
    dataset: str
    forecast: Forecast
    ious: tuple[float, ...]  # of each tool's mask with the true one
    confidences: tuple[float | None, ...]


def record(examples: Sequence[Example], workspace: Workspace, settings: Settings, track: Track) -> list[Recording]:
    """Of each image's first object. An image that cannot be used is left out, with a warning."""
    recipe = f"replay 2/{version('suffice')}/{workspace.models(settings).version}/{settings.quality}"

    def one(example: Example) -> Recording | None:
        try:
            return _recording(example, workspace, settings, recipe)
        except (ImageError, PromptError) as error:
            log.warning("%s is left out. %s", example.name, error)
            return None

    with one_core_a_thread():
        return list(filter(None, track(in_threads(one, examples), f"Trying {settings.engine}", len(examples))))


def _recording(example: Example, workspace: Workspace, settings: Settings, recipe: str) -> Recording | None:
    image, marks = example.load()
    if not marks.truths:
        return None
    truth = marks.truths[0]
    prompts = example.prompts(truth)
    digest = hashlib.sha256(b"".join(each.tobytes() for each in (image, truth.mask, truth.scored)))
    digest.update(repr(prompts).encode())
    if not (stored := workspace.store.masks(digest.hexdigest(), recipe)):
        made = [workspace.models(settings).engine.segment(image, prompt) for prompt in prompts]
        stored = {
            "forecast": asdict(workspace.models(settings).forecaster.of_image(image, settings)),
            "ious": [truth.iou(each.mask) for each in made],
            "confidences": [round(each.confidence, 3) for each in made],
        }
        workspace.store.save_masks(digest.hexdigest(), recipe, stored)
    return Recording(
        example.dataset, Forecast(**stored["forecast"]), (*stored["ious"], 1), (*stored["confidences"], None)
    )
