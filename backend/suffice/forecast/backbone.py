"""DINOv2-small, frozen: the features under every forecast."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from suffice.compute.encodings import Encoding, Encodings, Pause
from suffice.compute.hardware import Hardware
from suffice.compute.int8 import Int8Linear
from suffice.compute.pixels import standardised
from suffice.errors import SufficeError
from suffice.forecast.published import NAME, REVISION, backbone_fingerprint
from suffice.imaging.images import Image
from suffice.settings import Settings

SIDE = 224
GRID = 16  # patches a side
WIDTH = 384  # features a token
DEPTHS = 3, 9, 11  # early blocks know edges and late ones objects; the twelfth adds nothing that helps here
IN_MEMORY = 20_000_000  # bytes of tokens


class Backbone:
    """The pretrained network that turns an image into tokens. Without a folder, its weights are downloaded once."""

    def __init__(self, settings: Settings) -> None:
        self.hardware, self._folder = Hardware.of(settings), settings.encodings
        with self.hardware.running():
            self.model = _load(settings.backbone).to(self.hardware.device, self.hardware.dtype)
            self._blocks = self.model.encoder.layer[: DEPTHS[-1]]
            if self.hardware.precision == "int8":
                _to_int8(self._blocks)
        self._tokens = Encodings(NAME + backbone_fingerprint(settings), self._encode, self.hardware, IN_MEMORY)

    def tokens(self, image: Image, side: int = SIDE, keep: bool = False) -> Tensor:
        """Return the class token and then the patches' tokens row by row, at each of DEPTHS.

        At the usual `side` they are 257 x 3 x 384, in half precision. The image is squeezed, never cropped.
        With `keep`, they also serve other processes, and this one after a restart.
        """
        square = np.asarray(cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA), np.uint8)
        return torch.from_numpy(self._tokens.of(square, self._folder, keep)["tokens"])

    def _encode(self, squares: Sequence[Image], pause: Pause) -> list[Encoding]:
        states = [self.model.embeddings(standardised(squares, self.hardware).permute(0, 3, 1, 2))]
        for block in self._blocks:
            pause()
            states.append(block(states[-1]))
        found = torch.stack([states[depth] for depth in DEPTHS], dim=2)
        return [{"tokens": tokens.half().cpu().numpy()} for tokens in found]


class _Layer(nn.Module):
    """Puts a function in the place of one of the model's layers."""

    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.forward = function


def _to_int8(blocks: nn.Module) -> None:
    for name, layer in list(blocks.named_modules()):
        if isinstance(layer, nn.Linear):
            blocks.set_submodule(name, _Layer(Int8Linear(layer.weight, layer.bias)))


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
