"""SAM 2.1's published tensors, and the plain layers that are made of them."""

from dataclasses import dataclass, replace
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from suffice.compute.hardware import Hardware
from suffice.compute.int8 import Int8Linear
from suffice.errors import SufficeError
from suffice.segment.sam.variants import FILE, Variant

BLOCKS = "vision_encoder.backbone.blocks."


@dataclass(frozen=True)
class Weights:
    """The tensors whose names start with `prefix`. Every layer takes a batch, with its channels last."""

    tensors: dict[str, Tensor]
    int8_layers: dict[str, Int8Linear]  # these have no weight among the tensors
    prefix: str = ""

    def __getitem__(self, name: str) -> Tensor:
        return self.tensors[self.prefix + name]

    def under(self, name: str) -> "Weights":
        return replace(self, prefix=f"{self.prefix}{name}.")

    def linear(self, name: str, values: Tensor) -> Tensor:
        """Apply a linear layer, or a 1 x 1 convolution."""
        if layer := self.int8_layers.get(self.prefix + name):
            return layer(values)
        return functional.linear(values, self[f"{name}.weight"].flatten(1), self[f"{name}.bias"])

    def norm(self, name: str, values: Tensor, epsilon: float = 1e-6) -> Tensor:
        return functional.layer_norm(values, values.shape[-1:], self[f"{name}.weight"], self[f"{name}.bias"], epsilon)

    def convolve(self, name: str, grids: Tensor, stride: int, padding: int = 0) -> Tensor:
        planes = grids.permute(0, 3, 1, 2)
        planes = functional.conv2d(planes, self[f"{name}.weight"], self[f"{name}.bias"], stride, padding)
        return planes.permute(0, 2, 3, 1)


def load_weights(variant: Variant, folder: Path | None, hardware: Hardware) -> Weights:
    """Load the tensors from `folder`, or else from the Hugging Face cache, which downloads the file once."""
    tensors = _read(variant, folder)
    int8_layers = {}
    if hardware.precision == "int8":
        for name in [name for name, tensor in tensors.items() if name.startswith(BLOCKS) and tensor.ndim == 2]:
            layer = name.removesuffix(".weight")
            int8_layers[layer] = Int8Linear(tensors.pop(name), tensors[f"{layer}.bias"].clone())
    with hardware.running():
        for name, tensor in tensors.items():
            # Positions are angles of many turns, which half precision would blur.
            dtype = torch.float32 if "positional" in name else hardware.dtype
            tensors[name] = tensor.to(hardware.device, dtype, copy=True)  # so that the file can leave the memory
    return Weights(tensors, int8_layers)


def _read(variant: Variant, folder: Path | None) -> dict[str, Tensor]:
    place = "a folder" if variant.size == "tiny" else f"the subfolder {variant.size} of a folder"
    remedy = (
        f"Fetch https://huggingface.co/{variant.name}/resolve/{variant.revision}/{FILE} ({variant.megabytes} MB), "
        f"put it in {place}, and set SUFFICE_SAM2 to that folder."
    )
    try:
        path = folder / FILE if folder else hf_hub_download(variant.name, FILE, revision=variant.revision)
        tensors = load_file(path)
    except Exception as error:  # a cut file and a broken download each raise another library's own kind
        raise SufficeError(f"The sam2 model cannot be loaded from {folder or 'huggingface.co'}. {remedy}") from error
    last = tensors.get(f"{BLOCKS}{sum(variant.blocks) - 1}.attn.proj.bias")
    if last is None or len(last) != 8 * variant.width:
        raise SufficeError(f"The model in {folder} is not SAM 2.1 {variant.size}. {remedy}")
    return {name: tensor for name, tensor in tensors.items() if not name.startswith("memory_")}  # those are for video
