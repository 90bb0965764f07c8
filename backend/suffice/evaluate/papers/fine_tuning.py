"""Gurari et al.'s fine-tuned classifier (section 4). It tunes only a network's top, which a CPU can afford."""

import copy
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from suffice.domain.odds import logistic
from suffice.forecast.backbone import WIDTH, Backbone
from suffice.train.regression import fit_logistic, untrained
from suffice.train.samples import Sample, assign_folds

RATE, EPOCHS = 1e-4, 20  # the paper's
BATCH = 32
HEADS = 6


class LastBlock(nn.Module):
    """A copy of the backbone's last block, with a linear verdict on top.

    The class token alone goes through the block, since nothing reads the others.
    """

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.block, self.norm = copy.deepcopy((backbone.model.encoder.layer[-1], backbone.model.layernorm))
        self.to("cpu", torch.float32)
        self.verdict = nn.Linear(WIDTH, 1)
        for parameter in self.verdict.parameters():
            nn.init.zeros_(parameter)

    def embed(self, tokens: Tensor) -> Tensor:
        """Return the class tokens, N x WIDTH, given N x 257 x WIDTH as the block before this one left them."""
        block = self.block
        query, key, value, merge = (part for part in block.attention.modules() if isinstance(part, nn.Linear))
        normalised = block.norm1(tokens)
        queries = query(normalised[:, 0]).unflatten(1, (HEADS, -1))
        # Each query goes back through the key weights, so that no token's key or value has to be computed.
        token_queries = (
            torch.einsum("nhd,hdw->nhw", queries, key.weight.view(HEADS, -1, WIDTH)) / queries.shape[2] ** 0.5
        )
        attended = (token_queries @ normalised.mT).softmax(dim=2) @ normalised
        values = torch.einsum("nhw,hdw->nhd", attended, value.weight.view(HEADS, -1, WIDTH)).flatten(1) + value.bias
        hidden = tokens[:, 0] + block.layer_scale1(merge(values))
        embedded: Tensor = self.norm(hidden + block.layer_scale2(block.mlp(block.norm2(hidden))))
        return embedded

    def forward(self, tokens: Tensor) -> Tensor:
        odds: Tensor = self.verdict(self.embed(tokens))
        return odds[:, 0]


def fine_tuned(
    network: nn.Module, inputs: Sequence[Tensor], samples: Sequence[Sample], labels: np.ndarray, seen: np.ndarray
) -> np.ndarray:
    """Fine-tune on the rows `seen`, and return the calibrated log odds and the probability of the others, N x 2.

    The network turns a batch of `inputs` into log odds. A fifth of the rows are kept from training, to calibrate it.
    """

    def forward(rows: np.ndarray) -> Tensor:
        odds: Tensor = network(torch.stack([inputs[row] for row in rows.tolist()]).float())
        return odds

    def batches(rows: np.ndarray) -> list[np.ndarray]:
        return np.array_split(rows, math.ceil(len(rows) / BATCH))

    def raw_odds(rows: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            return torch.cat(list(map(forward, batches(rows)))).double().numpy()[:, None]

    known, random = np.flatnonzero(seen), np.random.default_rng(0)
    folds = assign_folds([samples[row] for row in known.tolist()], 5)
    training, calibration = known[folds != 0], known[folds == 0]
    optimiser = torch.optim.AdamW(network.parameters(), RATE, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, EPOCHS)
    for _ in range(EPOCHS):
        for batch in batches(random.permutation(training)):
            optimiser.zero_grad()
            torch.autograd.backward(cross_entropy(forward(batch), torch.tensor(labels[batch]).float()))
            optimiser.step()
        schedule.step()
    raw = raw_odds(calibration)
    odds = fit_logistic(untrained(raw), raw, labels[calibration], np.ones(1)).predict(raw_odds(np.flatnonzero(~seen)))
    return np.column_stack([odds, logistic(odds)])
