"""SAM 2.1 tiny's published tensors, and the plain layers that are made of them."""

from dataclasses import dataclass
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from suffice.errors import SufficeError
from suffice.segment.sam import FILE, NAME, REVISION

LAST_BLOCK = "vision_encoder.backbone.blocks.11.attn.qkv.weight", (2304, 768)  # tells tiny from the larger models


@dataclass(frozen=True)
class Weights:
    """The tensors whose names start with `prefix`. Every layer takes its channels last."""

    tensors: dict[str, Tensor]
    prefix: str = ""

    def __getitem__(self, name: str) -> Tensor:
        return self.tensors[self.prefix + name]

    def under(self, name: str) -> "Weights":
        return Weights(self.tensors, f"{self.prefix}{name}.")

    def linear(self, name: str, values: Tensor) -> Tensor:
        """Apply a linear layer, or a 1 x 1 convolution."""
        return functional.linear(values, self[f"{name}.weight"].flatten(1), self[f"{name}.bias"])

    def norm(self, name: str, values: Tensor, epsilon: float = 1e-6) -> Tensor:
        return functional.layer_norm(values, values.shape[-1:], self[f"{name}.weight"], self[f"{name}.bias"], epsilon)

    def convolve(self, name: str, grid: Tensor, stride: int, padding: int = 0) -> Tensor:
        planes = grid[None].permute(0, 3, 1, 2)
        planes = functional.conv2d(planes, self[f"{name}.weight"], self[f"{name}.bias"], stride, padding)
        return planes[0].permute(1, 2, 0)


def load_weights(folder: Path | None, device: torch.device, dtype: torch.dtype) -> Weights:
    """Load the tensors from `folder`, or else from the Hugging Face cache, which downloads the file once."""
    remedy = (
        f"Fetch https://huggingface.co/{NAME}/resolve/{REVISION}/{FILE} (156 MB), put it in a folder, "
        "and set SUFFICE_SAM2 to that folder."
    )
    try:
        tensors = load_file(folder / FILE if folder else hf_hub_download(NAME, FILE, revision=REVISION))
    except Exception as error:  # a cut file and a broken download each raise another library's own kind
        raise SufficeError(f"The sam2 model cannot be loaded from {folder or 'huggingface.co'}. {remedy}") from error
    name, shape = LAST_BLOCK
    if name not in tensors or tensors[name].shape != shape:
        raise SufficeError(f"The model in {folder} is not SAM 2.1 tiny. {remedy}")
    # Positions are angles of many turns, which half precision would blur.
    return Weights({n: t.to(device, torch.float32 if "positional" in n else dtype) for n, t in tensors.items()})
