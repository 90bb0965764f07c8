"""DINOv2-small, frozen: the features under every forecast."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch.nn.functional import layer_norm

from suffice.errors import SufficeError
from suffice.forecast.published import NAME, REVISION
from suffice.imaging.images import Image
from suffice.runtime.priority import give_way

SIDE = 224
GRID = 16  # patches a side
WIDTH = 384  # features a token
DEPTHS = 3, 9, 11  # early blocks know edges and late ones objects; the twelfth adds nothing that helps here
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


class Backbone:
    """The pretrained network that turns an image into tokens. Without a folder, its weights are downloaded once."""

    def __init__(self, folder: Path | None = None) -> None:
        self.model = _load(folder)

    def tokens(self, image: Image, side: int = SIDE) -> torch.Tensor:
        """Return the class token and then the patches' tokens row by row, at each of DEPTHS.

        At the usual `side` they are 257 x 3 x 384, in half precision. The image is squeezed, never cropped.
        """
        small = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA).astype(np.float32)
        pixels = torch.from_numpy((small / 255 - MEAN) / DEVIATION).permute(2, 0, 1)
        with torch.no_grad():
            states = [self.model.embeddings(pixels[None])]
            for block in self.model.encoder.layer[: DEPTHS[-1]]:
                give_way()
                states.append(block(states[-1]))
        return torch.stack([states[depth][0] for depth in DEPTHS], dim=1).half()


def normalised(tokens: torch.Tensor) -> torch.Tensor:
    return layer_norm(tokens.float(), (WIDTH,), eps=1e-6)


def _load(folder: Path | None) -> Any:
    from transformers import Dinov2Model
    from transformers.utils import logging

    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    remedy = "Put its config.json and model.safetensors in a folder, and set SUFFICE_BACKBONE to that folder."
    try:
        place, revision = (folder.resolve(strict=True), "main") if folder else (NAME, REVISION)
        loaded: Any = Dinov2Model.from_pretrained(
            place, revision=revision, use_safetensors=True, output_loading_info=True
        )
    except Exception as error:  # a cut file and a broken download each raise another library's own kind
        raise SufficeError(f"The model {NAME} cannot be loaded from {folder or 'huggingface.co'}. {remedy}") from error
    model, report = loaded
    if report["missing_keys"] or model.config.hidden_size != WIDTH:  # the library fills what is missing at random
        raise SufficeError(f"The model in {folder} is not {NAME}. {remedy}")
    return model
