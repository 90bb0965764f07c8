"""Gurari et al.'s fine-tuned classifier (section 4). It tunes only the last block, which a CPU can afford."""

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

    def forward(self, samples: Sequence[Sample]) -> Tensor:
        odds: Tensor = self.verdict(self.embed(torch.stack([sample.view.tokens[:, -1] for sample in samples]).float()))
        return odds[:, 0]

    def odds(self, samples: Sequence[Sample]) -> np.ndarray:
        """Return the samples' uncalibrated log odds, N x 1."""
        with torch.no_grad():
            return np.array([self([sample]).tolist() for sample in samples])


def fine_tuned(
    backbone: Backbone, samples: Sequence[Sample], labels: np.ndarray, unseen: Sequence[Sample]
) -> np.ndarray:
    """Fine-tune on the samples, and return the calibrated log odds and the probability of the `unseen`, N x 2.

    A fifth of the samples are kept from training, to calibrate it.
    """
    network = LastBlock(backbone)
    random = np.random.default_rng(0)
    folds = assign_folds(samples, 5)
    training, calibration = np.flatnonzero(folds != 0), np.flatnonzero(folds == 0)
    optimiser = torch.optim.AdamW(network.parameters(), RATE, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, EPOCHS)
    for _ in range(EPOCHS):
        for batch in np.array_split(random.permutation(training), math.ceil(len(training) / BATCH)):
            optimiser.zero_grad()
            loss = cross_entropy(
                network([samples[index] for index in batch.tolist()]), torch.tensor(labels[batch]).float()
            )
            torch.autograd.backward(loss)
            optimiser.step()
        schedule.step()
    raw = network.odds([samples[index] for index in calibration.tolist()])
    odds = fit_logistic(untrained(raw), raw, labels[calibration], np.ones(1)).predict(network.odds(unseen))
    return np.column_stack([odds, logistic(odds)])
