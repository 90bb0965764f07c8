"""SAM 2's prompt encoder and mask decoder: from an embedding and a few points to four masks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from suffice.segment.sam.encoder import Embedding
from suffice.segment.sam.weights import Weights

HEADS = 8
MASKS = 4
EPSILON = 1e-5


class PointLabel(IntEnum):
    """What a point tells SAM: that it is off or on the object, or a corner of its box."""

    OFF = 0
    ON = 1
    TOP_LEFT = 2
    BOTTOM_RIGHT = 3


PromptPoint = tuple[float, float, PointLabel]  # x and y run from 0 to 1


@dataclass(frozen=True)
class MaskChoices:
    """SAM's four masks. The first is for a prompt that is clear, and the others are readings of an unclear one."""

    logits: np.ndarray  # 4 grids, each a quarter of the input's side
    scores: np.ndarray  # the model's own estimate of each IoU


class Decoder:
    """Turns an image's embedding and a prompt's points into masks to choose from."""

    def __init__(self, weights: Weights, side: int) -> None:
        self._prompts, self._weights = weights.under("prompt_encoder"), weights.under("mask_decoder")
        self._frequencies = weights["shared_image_embedding.positional_embedding"]
        self._outputs = torch.cat(
            [self._weights[f"{n}.weight"] for n in ("obj_score_token", "iou_token", "mask_tokens")]
        )
        centres = (torch.arange(side // 16) + 0.5) / (side // 16)
        self._positions = self._place(torch.cartesian_prod(centres, centres).flip(1))

    @torch.inference_mode()
    def decode(
        self, embedding: Embedding, marks: Sequence[PromptPoint], guess: np.ndarray | None = None
    ) -> MaskChoices:
        """Return SAM's masks for the points. `guess` is a grid of logits to start from, like those that come out."""
        prompts, weights = self._prompts, self._weights
        points = self._place(torch.tensor([mark[:2] for mark in marks]))
        points += prompts["point_embed.weight"][[int(mark[2]) for mark in marks]]
        tokens = torch.cat([self._outputs, points, prompts["not_a_point_embed.weight"]])
        grid = embedding.coarse + (prompts["no_mask_embed.weight"] if guess is None else self._embed(guess))
        tokens, cells = self._exchange(tokens, grid.flatten(0, 1))

        grid = _double(weights.under("upscale_conv1"), cells.view(grid.shape)).add_(embedding.middle)
        grid = functional.gelu(weights.norm("upscale_layer_norm", grid))
        grid = functional.gelu(_double(weights.under("upscale_conv2"), grid).add_(embedding.fine))
        filters = [_perceptron(weights.under(f"output_hypernetworks_mlps.{i}"), tokens[2 + i]) for i in range(MASKS)]
        logits = torch.stack(filters).float() @ grid.flatten(0, 1).float().T
        scores = _perceptron(weights.under("iou_prediction_head"), tokens[1]).float().sigmoid()
        return MaskChoices(logits.view(MASKS, *grid.shape[:2]).cpu().numpy(), scores.cpu().numpy())

    def _place(self, points: Tensor) -> Tensor:
        angles = 2 * math.pi * (2 * points.to(self._frequencies) - 1) @ self._frequencies
        return torch.cat([angles.sin(), angles.cos()], dim=1).to(self._outputs.dtype)

    def _embed(self, guess: np.ndarray) -> Tensor:
        weights, grid = self._prompts.under("mask_embed"), torch.tensor(guess[..., None]).to(self._outputs)
        for layer in (1, 2):
            grid = functional.gelu(weights.norm(f"layer_norm{layer}", weights.convolve(f"conv{layer}", grid, 2)))
        return weights.linear("conv3", grid)

    def _exchange(self, start: Tensor, cells: Tensor) -> tuple[Tensor, Tensor]:
        """Run the two-way transformer, in which tokens and image cells attend to each other in turn."""
        transformer, tokens = self._weights.under("transformer"), start
        for index in (0, 1):
            layer = transformer.under(f"layers.{index}")
            placed = tokens + start if index else tokens
            attended = _attend(layer.under("self_attn"), placed, placed, tokens)
            tokens = layer.norm("layer_norm1", tokens + attended if index else attended, EPSILON)
            placed_cells = cells + self._positions
            attended = _attend(layer.under("cross_attn_token_to_image"), tokens + start, placed_cells, cells)
            tokens = layer.norm("layer_norm2", tokens + attended, EPSILON)
            mixed = layer.linear("mlp.proj_out", layer.linear("mlp.proj_in", tokens).relu())
            tokens = layer.norm("layer_norm3", tokens + mixed, EPSILON)
            attended = _attend(layer.under("cross_attn_image_to_token"), placed_cells, tokens + start, tokens)
            cells = layer.norm("layer_norm4", attended.add_(cells), EPSILON)
        final = transformer.under("final_attn_token_to_image")
        attended = _attend(final, tokens + start, cells + self._positions, cells)
        return transformer.norm("layer_norm_final_attn", tokens + attended, EPSILON), cells


def _attend(weights: Weights, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    parts = zip(("q_proj", "k_proj", "v_proj"), (query, key, value), strict=True)
    query, key, value = (
        weights.linear(name, part).view(len(part), HEADS, -1).transpose(0, 1)[None] for name, part in parts
    )
    mixed = functional.scaled_dot_product_attention(query, key, value)
    return weights.linear("o_proj", mixed[0].transpose(0, 1).flatten(1))


def _double(weights: Weights, grid: Tensor) -> Tensor:
    """Apply a 2 x 2 transposed convolution, as one matrix product."""
    side = len(grid)
    spread = grid @ weights["weight"].permute(0, 2, 3, 1).flatten(1)
    return spread.view(side, side, 2, 2, -1).transpose(1, 2).reshape(2 * side, 2 * side, -1).add_(weights["bias"])


def _perceptron(weights: Weights, token: Tensor) -> Tensor:
    return weights.linear("proj_out", weights.linear("layers.0", weights.linear("proj_in", token).relu()).relu())
