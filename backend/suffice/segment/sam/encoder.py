"""SAM 2's image encoder, Hiera (Ravi et al. 2024), at any input side that is a multiple of 32."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from suffice.imaging.images import Image
from suffice.segment.sam.weights import Weights

MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
HEAD_WIDTH = 96
# Each block's attention window, by stage; 0 is the whole image. A later stage's first block halves the grid.
STAGES = ((8,), (8, 4), (4, 14, 0, 14, 0, 14, 0), (14, 7))


@dataclass(frozen=True)
class Embedding:
    """Features at 1/16, 1/8 and 1/4 of the input's side."""

    coarse: Tensor
    middle: Tensor
    fine: Tensor


class Encoder:
    """Turns a square image of one `side` into its embedding, which is the slow part of SAM."""

    def __init__(self, weights: Weights, side: int) -> None:
        self._weights, self._hiera = weights, weights.under("vision_encoder.backbone")
        cells, tile = side // 4, self._hiera["pos_embed_window"]
        smooth = functional.interpolate(self._hiera["pos_embed"].float(), (cells, cells), mode="bicubic")
        repeats = cells // tile.shape[-1]
        self._positions = (smooth + tile.tile(repeats, repeats))[0].permute(1, 2, 0).to(tile.dtype).contiguous()

    @torch.inference_mode()
    def encode(self, square: Image, pause: Callable[[], object] = lambda: None) -> Embedding:
        """Return the embedding. `pause` is called before each block, so that more urgent work can pass."""
        pixels = (torch.from_numpy(square.copy()) / 255 - torch.tensor(MEAN)) / torch.tensor(DEVIATION)
        grid = self._hiera.convolve("patch_embed.projection", pixels.to(self._positions), 4, 3) + self._positions
        stages: list[Tensor] = []
        for stage, windows in enumerate(STAGES):
            for index, window in enumerate(windows):
                pause()
                block = self._hiera.under(f"blocks.{sum(map(len, STAGES[:stage])) + index}")
                grid = _block(block, grid, window, halve=stage > 0 and index == 0)
            stages.append(grid)

        neck, decoder = self._weights.under("vision_encoder.neck.convs"), self._weights.under("mask_decoder")
        top, coarse, middle, fine = (neck.linear(str(index), output) for index, output in enumerate(reversed(stages)))
        coarse += top.repeat_interleave(2, 0).repeat_interleave(2, 1) + self._weights["no_memory_embedding"]
        return Embedding(coarse, decoder.linear("conv_s1", middle), decoder.linear("conv_s0", fine))


def _block(weights: Weights, grid: Tensor, window: int, halve: bool) -> Tensor:
    normal = weights.norm("layer_norm1", grid)
    if halve:
        grid = _halve(weights.linear("proj", normal))
    grid = grid + _attend(weights.under("attn"), normal, window or len(grid), halve)
    hidden = weights.linear("mlp.proj_in", weights.norm("layer_norm2", grid))
    return grid.add_(weights.linear("mlp.proj_out", functional.gelu(hidden)))


def _attend(weights: Weights, grid: Tensor, window: int, halve: bool) -> Tensor:
    side, projected = len(grid), weights.linear("qkv", grid)
    count = -(-side // window)
    if side % window:  # the model was trained with zeros around the grid, and zeros project to the bias
        padded = weights["qkv.bias"].repeat(count * window, count * window, 1)
        padded[:side, :side] = projected
        projected = padded

    def windows(part: Tensor) -> Tensor:
        size = len(part) // count
        tiles = part.view(count, size, count, size, -1).transpose(1, 2)
        return tiles.reshape(count * count, size * size, -1, HEAD_WIDTH).transpose(1, 2)

    query, key, value = projected.chunk(3, dim=-1)
    if halve:
        query, window, side = _halve(query), window // 2, side // 2
    mixed = functional.scaled_dot_product_attention(windows(query), windows(key), windows(value))
    tiles = mixed.transpose(1, 2).reshape(count, count, window, window, -1)
    return weights.linear("proj", tiles.transpose(1, 2).reshape(count * window, count * window, -1)[:side, :side])


def _halve(grid: Tensor) -> Tensor:
    rows = torch.maximum(grid[::2], grid[1::2])
    return torch.maximum(rows[:, ::2], rows[:, 1::2])
