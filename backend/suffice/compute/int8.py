"""A linear layer that multiplies 8-bit integers, which an x86 processor does twice as fast as 32-bit floats."""

import torch
from torch import Tensor

MIDDLE = 128  # the byte that stands for zero
# Without VNNI, a processor adds each two neighbouring products in 16 bits. This bound on the sum of two neighbouring
# weights keeps that from overflowing, so every processor gives the same result.
LARGEST_PAIR = 127


class Int8Linear:
    """Each row of the weights and each token of the input has a scale of its own, so no calibration is needed."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        pairs = weight.view(len(weight), -1, 2)
        largest = torch.maximum(pairs.sum(dim=2).abs(), pairs.abs().amax(dim=2)).amax(dim=1)
        self._scales = largest.clamp(min=1e-12) / LARGEST_PAIR
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        self._packed = torch.ops.onednn.qlinear_prepack((weight / self._scales[:, None]).round().to(torch.int8), None)
        self._bias = bias

    def __call__(self, values: Tensor) -> Tensor:
        tokens = values.reshape(-1, values.shape[-1])
        steps = torch.maximum(tokens.amax(dim=1, keepdim=True), -tokens.amin(dim=1, keepdim=True)) / 127 + 1e-12
        codes = (tokens * steps.reciprocal()).add_(MIDDLE + 0.5).to(torch.int16).to(torch.uint8)
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            codes, 1.0, MIDDLE, self._packed, self._scales, self._zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self._bias, product, steps, out=product).view(*values.shape[:-1], -1)
