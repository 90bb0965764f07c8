"""Gurari et al.'s fine-tuned classifier (section 4). It tunes only the last block, which a CPU can afford."""

import copy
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
    """The class token alone goes through the block, since nothing reads the others."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.block, self.norm = copy.deepcopy((backbone.model.encoder.layer[-1], backbone.model.layernorm))
        self.verdict = nn.Linear(WIDTH, 1)
        for each in self.verdict.parameters():
            nn.init.zeros_(each)

    def embed(self, tokens: Tensor) -> Tensor:
        """From N x 257 x WIDTH, as the block before it left them."""
        block = self.block
        query, key, value, merge = (each for each in block.attention.modules() if isinstance(each, nn.Linear))
        normal = block.norm1(tokens)
        asked = query(normal[:, 0]).unflatten(1, (HEADS, -1))
        sought = torch.einsum("nhd,hdw->nhw", asked, key.weight.view(HEADS, -1, WIDTH)) / asked.shape[2] ** 0.5
        seen = (sought @ normal.mT).softmax(dim=2) @ normal
        heard = torch.einsum("nhw,hdw->nhd", seen, value.weight.view(HEADS, -1, WIDTH)).flatten(1) + value.bias
        hidden = tokens[:, 0] + block.layer_scale1(merge(heard))
        embedded: Tensor = self.norm(hidden + block.layer_scale2(block.mlp(block.norm2(hidden))))
        return embedded

    def forward(self, samples: Sequence[Sample]) -> Tensor:
        odds: Tensor = self.verdict(self.embed(torch.stack([each.view.tokens[:, -1] for each in samples]).float()))
        return odds[:, 0]

    def odds(self, samples: Sequence[Sample]) -> np.ndarray:
        """N x 1."""
        with torch.no_grad():
            return np.array([self([each]).tolist() for each in samples])


def fine_tuned(
    backbone: Backbone, samples: Sequence[Sample], labels: np.ndarray, unseen: Sequence[Sample]
) -> np.ndarray:
    """N x 2 for the `unseen`: calibrated log odds, and the probability. A fifth of `samples` calibrate it."""
    network, chance, folds = LastBlock(backbone), np.random.default_rng(0), assign_folds(samples, 5)
    training, kept = np.flatnonzero(folds != 0), np.flatnonzero(folds == 0)
    optimiser = torch.optim.AdamW(network.parameters(), RATE, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, EPOCHS)
    for _ in range(EPOCHS):
        for batch in np.array_split(chance.permutation(training), -(-len(training) // BATCH)):
            optimiser.zero_grad()
            loss = cross_entropy(
                network([samples[index] for index in batch.tolist()]), torch.tensor(labels[batch]).float()
            )
            torch.autograd.backward(loss)
            optimiser.step()
        schedule.step()
    raw = network.odds([samples[index] for index in kept.tolist()])
    odds = fit_logistic(untrained(raw), raw, labels[kept], np.ones(1)).predict(network.odds(unseen))
    return np.column_stack([odds, logistic(odds)])
