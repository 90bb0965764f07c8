"""Each labelled image, reduced to what training needs of it."""

import logging
from dataclasses import dataclass

import cv2
import numpy as np
import torch

from suffice.errors import ImageError, PromptError
from suffice.evaluate.datasets import Example
from suffice.forecast import tools
from suffice.forecast.backbone import GRID, Backbone
from suffice.images import Image
from suffice.segment import Engine

log = logging.getLogger(__name__)

GOOD_ENOUGH = 0.85  # the IoU at which a tool has sufficed
PROMPTED = "box", "contour"


@dataclass(frozen=True, eq=False)
class Sample:
    example: Example
    small: Image
    tokens: torch.Tensor  # in half precision, to save memory
    coverage: np.ndarray | None  # the share of each patch that is foreground
    sufficed: dict[tuple[str, str], bool]  # by engine and tool; empty without a mask


def prepare(example: Example, backbone: Backbone, engines: dict[str, Engine]) -> Sample | None:
    """None, with a warning, for an image that cannot be used."""
    coverage, sufficed = None, {}
    try:
        image, truth = example.load()
        if truth:
            coverage = cv2.resize(truth.mask.astype(np.float32), (GRID, GRID), interpolation=cv2.INTER_AREA)
            sufficed = {
                (name, tool): truth.iou(engine.segment(image, prompt).mask) >= GOOD_ENOUGH
                for name, engine in engines.items()
                for tool, prompt in example.prompts(truth).items()
            }
    except (ImageError, PromptError) as error:
        log.warning("%s is left out. %s", example.image_path.name, error)
        return None
    return Sample(example, tools.shrink(image), backbone.tokens(image).half(), coverage, sufficed)
