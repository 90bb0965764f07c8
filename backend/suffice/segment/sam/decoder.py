"""SAM 2's prompt encoder and mask decoder: from an embedding and a few points to four masks."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from suffice.compute.encodings import Encoding
from suffice.compute.hardware import Hardware
from suffice.runtime.priority import give_way
from suffice.segment.sam.weights import Weights

HEADS = 8
MASKS = 4
EPSILON = 1e-5
BATCH_CELLS = {"cpu": 1600, "cuda": 100_000}  # that are decoded together


class PointLabel(IntEnum):
    """What a point tells SAM: that it is off or on the object, or a corner of its box."""

    OFF = 0
    ON = 1
    TOP_LEFT = 2
    BOTTOM_RIGHT = 3


PromptPoint = tuple[float, float, PointLabel]  # x and y run from 0 to 1


@dataclass(frozen=True)
class Query:
    """One prompt, and the cells of the embedding in which its object is sought."""

    points: Sequence[PromptPoint]
    rows: range
    columns: range
    guess: np.ndarray | None = None  # logits to start from, like those that come out


@dataclass(frozen=True)
class MaskChoices:
    """SAM's four masks. The first is for a prompt that is clear, and the others are readings of an unclear one."""

    logits: np.ndarray  # 4 grids, with four rows and four columns for each of the query's
    scores: np.ndarray  # the model's own estimate of each IoU


class Decoder:
    """Turns an image's embedding and a prompt's points into masks to choose from."""

    def __init__(self, weights: Weights, hardware: Hardware, side: int) -> None:
        self._prompts, self._weights = weights.under("prompt_encoder"), weights.under("mask_decoder")
        self._hardware = hardware
        self._frequencies = weights["shared_image_embedding.positional_embedding"]
        self._outputs = torch.cat(
            [self._weights[f"{n}.weight"] for n in ("obj_score_token", "iou_token", "mask_tokens")]
        )
        centres = (torch.arange(side // 16) + 0.5) / (side // 16)
        self._positions = self._place(torch.stack(torch.meshgrid(centres, centres, indexing="xy"), dim=2))

    def decode(self, embedding: Encoding, queries: Sequence[Query]) -> list[MaskChoices]:
        """Return SAM's masks for each query. Queries of the same shape go through the decoder together."""
        alike = defaultdict(list)
        for place, query in enumerate(queries):
            alike[len(query.rows), len(query.columns), len(query.points), query.guess is None].append(place)
        found: dict[int, MaskChoices] = {}
        for (rows, columns, *_), places in alike.items():
            size = max(1, BATCH_CELLS[self._hardware.device.type] // (rows * columns))
            for start in range(0, len(places), size):
                give_way()
                batch = places[start : start + size]
                with self._hardware.running():
                    found.update(zip(batch, self._decode(embedding, [queries[i] for i in batch]), strict=True))
        return [found[place] for place in range(len(queries))]

    def _decode(self, embedding: Encoding, queries: Sequence[Query]) -> list[MaskChoices]:
        prompts, weights, count = self._prompts, self._weights, len(queries)

        def windows(level: Tensor, cells: int) -> Tensor:
            parts = [level[_span(query.rows, cells), _span(query.columns, cells)] for query in queries]
            return torch.stack(parts).to(self._outputs)

        coarse, middle, fine = (torch.from_numpy(embedding[name]) for name in ("coarse", "middle", "fine"))
        marks = torch.tensor([query.points for query in queries], dtype=torch.float32, device=self._outputs.device)
        points = self._place(marks[..., :2]) + prompts["point_embed.weight"][marks[..., 2].long()]
        outputs, padding = (part.expand(count, -1, -1) for part in (self._outputs, prompts["not_a_point_embed.weight"]))
        tokens = torch.cat([outputs, points, padding], dim=1)
        guesses = [query.guess for query in queries if query.guess is not None]
        grids = windows(coarse, 1) + (self._embed(np.stack(guesses)) if guesses else prompts["no_mask_embed.weight"])
        tokens, cells = self._exchange(tokens, grids.flatten(1, 2), windows(self._positions, 1).flatten(1, 2))

        grids = _double(weights.under("upscale_conv1"), cells.view(grids.shape)).add_(windows(middle, 2))
        grids = functional.gelu(weights.norm("upscale_layer_norm", grids))
        grids = functional.gelu(_double(weights.under("upscale_conv2"), grids).add_(windows(fine, 4)))
        filters = [_perceptron(weights.under(f"output_hypernetworks_mlps.{i}"), tokens[:, 2 + i]) for i in range(MASKS)]
        logits = torch.stack(filters, dim=1).float() @ grids.flatten(1, 2).float().mT
        scores = _perceptron(weights.under("iou_prediction_head"), tokens[:, 1]).float().sigmoid()
        return list(map(MaskChoices, logits.view(count, MASKS, *grids.shape[1:3]).cpu().numpy(), scores.cpu().numpy()))

    def _place(self, points: Tensor) -> Tensor:
        angles = 2 * math.pi * (2 * points.to(self._frequencies) - 1) @ self._frequencies
        return torch.cat([angles.sin(), angles.cos()], dim=-1).to(self._outputs.dtype)

    def _embed(self, guesses: np.ndarray) -> Tensor:
        weights, grids = self._prompts.under("mask_embed"), torch.tensor(guesses[..., None]).to(self._outputs)
        for layer in (1, 2):
            grids = functional.gelu(weights.norm(f"layer_norm{layer}", weights.convolve(f"conv{layer}", grids, 2)))
        return weights.linear("conv3", grids)

    def _exchange(self, start: Tensor, cells: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
        """Run the two-way transformer, in which tokens and image cells attend to each other in turn."""
        transformer, tokens = self._weights.under("transformer"), start
        for index in (0, 1):
            layer = transformer.under(f"layers.{index}")
            placed = tokens + start if index else tokens
            attended = _attend(layer.under("self_attn"), placed, placed, tokens)
            tokens = layer.norm("layer_norm1", tokens + attended if index else attended, EPSILON)
            placed_cells = cells + positions
            attended = _attend(layer.under("cross_attn_token_to_image"), tokens + start, placed_cells, cells)
            tokens = layer.norm("layer_norm2", tokens + attended, EPSILON)
            mixed = layer.linear("mlp.proj_out", layer.linear("mlp.proj_in", tokens).relu())
            tokens = layer.norm("layer_norm3", tokens + mixed, EPSILON)
            attended = _attend(layer.under("cross_attn_image_to_token"), placed_cells, tokens + start, tokens)
            cells = layer.norm("layer_norm4", attended.add_(cells), EPSILON)
        final = transformer.under("final_attn_token_to_image")
        attended = _attend(final, tokens + start, cells + positions, cells)
        return transformer.norm("layer_norm_final_attn", tokens + attended, EPSILON), cells


def _span(cells: range, factor: int) -> slice:
    return slice(cells.start * factor, cells.stop * factor)


def _attend(weights: Weights, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    parts = zip(("q_proj", "k_proj", "v_proj"), (query, key, value), strict=True)
    query, key, value = (torch.unflatten(weights.linear(n, part), 2, (HEADS, -1)).transpose(1, 2) for n, part in parts)
    mixed = functional.scaled_dot_product_attention(query, key, value)
    return weights.linear("o_proj", mixed.transpose(1, 2).flatten(2))


def _double(weights: Weights, grids: Tensor) -> Tensor:
    """Apply a 2 x 2 transposed convolution, as one matrix product."""
    count, rows, columns, _ = grids.shape
    spread = (grids @ weights["weight"].permute(0, 2, 3, 1).flatten(1)).view(count, rows, columns, 2, 2, -1)
    return spread.transpose(2, 3).reshape(count, 2 * rows, 2 * columns, -1).add_(weights["bias"])


def _perceptron(weights: Weights, token: Tensor) -> Tensor:
    return weights.linear("proj_out", weights.linear("layers.0", weights.linear("proj_in", token).relu()).relu())
