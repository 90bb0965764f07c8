"""DINOv2-small, frozen: the features under every forecast."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch.nn.functional import layer_norm

from suffice.errors import SufficeError
from suffice.images import Image
from suffice.priority import give_way

NAME = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
SIDE = 224
GRID = 16  # patches a side
WIDTH = 384  # features a token
DEPTHS = 3, 9, 11  # early blocks know edges and late ones objects; the twelfth adds nothing that helps here
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


class Backbone:
    def __init__(self, folder: Path | None = None) -> None:
        self.model = _load(folder)

    def tokens(self, image: Image) -> torch.Tensor:
        """257 x 3 x 384 in half precision: the class token and then the patches row by row, at each of DEPTHS.

        The image is squeezed, never cropped.
        """
        small = cv2.resize(image, (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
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
    try:
        if folder:
            return Dinov2Model.from_pretrained(folder.resolve(strict=True), use_safetensors=True)
        return Dinov2Model.from_pretrained(NAME, revision=REVISION, use_safetensors=True)
    except OSError as error:
        raise SufficeError(
            f"The model {NAME} cannot be loaded from {folder or 'huggingface.co'}. Put its config.json and "
            "model.safetensors in a folder, and set SUFFICE_BACKBONE to that folder."
        ) from error
