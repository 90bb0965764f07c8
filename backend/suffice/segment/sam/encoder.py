"""SAM 2's image encoder, Hiera (Ravi et al. 2024), at any input side that is a multiple of 32."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from suffice.compute.encodings import Encoding, Pause
from suffice.compute.hardware import Hardware
from suffice.compute.pixels import standardised
from suffice.imaging.images import Image
from suffice.segment.sam.variants import Variant
from suffice.segment.sam.weights import Weights

STRIP = 32  # rows of the finest grid that go through the first blocks together on a processor, to stay in its cache
CHUNK = 200_000  # the same for the values that go through a perceptron together


class _Block(NamedTuple):
    weights: Weights
    window: int  # 0 is the whole image
    halves: bool  # a later stage's first block halves the grid


class Encoder:
    """Turns square images of one `side` into their embeddings, which is the slow part of SAM.

    An embedding has the features `coarse`, `middle` and `fine`, at 1/16, 1/8 and 1/4 of the side.
    """

    def __init__(self, weights: Weights, variant: Variant, hardware: Hardware, side: int) -> None:
        self._weights, self._hiera = weights, weights.under("vision_encoder.backbone")
        self._hardware, self._head_width = hardware, variant.head_width
        self._stages = _stages(self._hiera, variant)
        cells, tile = side // 4, self._hiera["pos_embed_window"]
        smooth = functional.interpolate(self._hiera["pos_embed"].float(), (cells, cells), mode="bicubic")
        repeats = cells // tile.shape[-1]
        self._positions = (smooth + tile.tile(repeats, repeats)).permute(0, 2, 3, 1).to(tile.dtype).contiguous()
        neck, decoder = weights.under("vision_encoder.neck.convs"), weights.under("mask_decoder")
        self._to_fine = _chained(neck.under("3"), decoder.under("conv_s0"))
        self._to_middle = _chained(neck.under("2"), decoder.under("conv_s1"))

    def encode(self, squares: Sequence[Image], pause: Pause) -> list[Encoding]:
        """Return the embeddings, in half precision. `pause` is called before each block."""
        grids = self._hiera.convolve("patch_embed.projection", standardised(squares, self._hardware), 4, 3)
        grids += self._positions
        # So far no window is larger than 32 pixels, so strips of the image do not affect each other.
        strips = torch.split(grids, STRIP, dim=1) if grids.is_cpu else [grids]
        fine, middle, third = (
            torch.cat(parts, dim=1) for parts in zip(*(self._early(strip, pause) for strip in strips), strict=True)
        )
        third = self._through(self._stages[2][1:], third, pause)
        fourth = self._through(self._stages[3], third, pause)
        neck = self._weights.under("vision_encoder.neck.convs")
        coarse = neck.linear("1", third) + self._weights["no_memory_embedding"]
        coarse += neck.linear("0", fourth).repeat_interleave(2, 1).repeat_interleave(2, 2)
        levels = {"coarse": coarse, "middle": middle, "fine": fine}
        return [{name: level[i].half().cpu().numpy() for name, level in levels.items()} for i in range(len(squares))]

    def _early(self, grids: Tensor, pause: Pause) -> tuple[Tensor, Tensor, Tensor]:
        """Return the fine and the middle features, and what the third stage's first block makes of them."""
        first = self._through(self._stages[0], grids, pause)
        second = self._through(self._stages[1], first, pause)
        third = self._through(self._stages[2][:1], second, pause)
        return functional.linear(first, *self._to_fine), functional.linear(second, *self._to_middle), third

    def _through(self, blocks: Sequence[_Block], grids: Tensor, pause: Pause) -> Tensor:
        for block in blocks:
            pause()
            weights = block.weights
            normal = weights.norm("layer_norm1", grids)
            if block.halves:
                grids = _halve(weights.linear("proj", normal))
            grids = self._attend(block, normal).add_(grids)
            pause()
            tokens = grids.view(-1, grids.shape[-1])
            for some in torch.split(tokens, CHUNK // tokens.shape[1]) if grids.is_cpu else [tokens]:
                hidden = functional.gelu(weights.linear("mlp.proj_in", weights.norm("layer_norm2", some)))
                some.add_(weights.linear("mlp.proj_out", hidden))
        return grids

    def _attend(self, block: _Block, grids: Tensor) -> Tensor:
        """Attend within each window. Where the windows overhang the grid, their parts within it go by themselves."""
        weights = block.weights.under("attn")
        projected, window = weights.linear("qkv", grids), block.window or grids.shape[1]

        def parts(grids: Tensor, dim: int) -> list[Tensor]:
            return [part for part in grids.tensor_split([grids.shape[dim] // window * window], dim) if part.numel()]

        rows = [
            _joined([self._within(part, window, weights["qkv.bias"], block.halves) for part in parts(row, 2)], 2)
            for row in parts(projected, 1)
        ]
        return weights.linear("proj", _joined(rows, 1))

    def _within(self, projected: Tensor, window: int, bias: Tensor, halves: bool) -> Tensor:
        """Attend within windows that are all of one shape."""
        batch, height, width, _ = projected.shape
        down, across = -(-height // window), -(-width // window)

        def windows(part: Tensor) -> Tensor:
            tiles = part.view(batch, down, part.shape[1] // down, across, -1, part.shape[3]).transpose(2, 3)
            return tiles.reshape(batch * down * across, -1, part.shape[-1] // self._head_width, self._head_width)

        query, key, value = projected.chunk(3, dim=-1)
        query = _halve(query) if halves else query
        keys, values, counts = windows(key), windows(value), None
        if missing := window**2 - keys.shape[1]:
            # The model was trained with zeros around the grid, which all project to the bias. One cell stands for them.
            _, zero_key, zero_value = bias.view(3, 1, 1, -1, self._head_width).expand(-1, len(keys), -1, -1, -1)
            keys, values = torch.cat([keys, zero_key], dim=1), torch.cat([values, zero_value], dim=1)
            counts = keys.new_zeros(1, keys.shape[1])
            counts[0, -1] = math.log(missing)
        mixed = functional.scaled_dot_product_attention(
            windows(query).transpose(1, 2), keys.transpose(1, 2), values.transpose(1, 2), counts
        )
        tiles = mixed.transpose(1, 2).reshape(batch, down, across, query.shape[1] // down, query.shape[2] // across, -1)
        return tiles.transpose(2, 3).reshape(query.shape)


def _stages(hiera: Weights, variant: Variant) -> list[list[_Block]]:
    """Lay out the blocks. A stage's first block still attends within the window of the stage before."""
    stages = []
    for stage, (end, count) in enumerate(zip(accumulate(variant.blocks), variant.blocks, strict=True)):
        blocks = []
        for number in range(end - count, end):
            halves = stage > 0 and number == end - count
            window = 0 if number in variant.global_blocks else variant.windows[stage - halves]
            blocks.append(_Block(hiera.under(f"blocks.{number}"), window, halves))
        stages.append(blocks)
    return stages


def _chained(first: Weights, second: Weights) -> tuple[Tensor, Tensor]:
    """Return the weight and the bias of one linear layer that does what those two do in turn."""
    outer = second["weight"].flatten(1)
    return outer @ first["weight"].flatten(1), outer @ first["bias"] + second["bias"]


def _joined(parts: list[Tensor], dim: int) -> Tensor:
    return torch.cat(parts, dim) if len(parts) > 1 else parts[0]


def _halve(grids: Tensor) -> Tensor:
    rows = torch.maximum(grids[:, ::2], grids[:, 1::2])
    return torch.maximum(rows[:, :, ::2], rows[:, :, 1::2])
