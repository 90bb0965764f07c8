"""Fitting each model. Every fit is seeded."""

import math

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch.nn.functional import binary_cross_entropy_with_logits

from suffice.forecast.ambiguity import LAYOUT_FEATURES, AmbiguityHead
from suffice.forecast.saliency import SaliencyHead
from suffice.forecast.tools import ToolModel
from suffice.train.samples import Sample

SALIENCY_STEPS = 300
BATCH = 32
# Spread of the Gaussian prior on each standardised weight. The few layout features get more room than
# the thousand that describe the scene. Chosen by cross-validation on the tune half.
SCENE_PRIOR, LAYOUT_PRIOR = 0.055, 0.55
TOOL_PRIOR = 0.15


def fit_saliency(samples: list[Sample]) -> SaliencyHead:
    torch.manual_seed(0)
    head = SaliencyHead()
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=SALIENCY_STEPS)
    for _ in range(SALIENCY_STEPS):
        batch = [samples[index] for index in torch.randperm(len(samples))[:BATCH].tolist()]
        odds = head(torch.stack([each.tokens for each in batch]).float())
        loss = binary_cross_entropy_with_logits(odds, torch.from_numpy(np.array([each.coverage for each in batch])))
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        schedule.step()
    return head.eval()


def fit_ambiguity(features: torch.Tensor, labels: list[bool]) -> AmbiguityHead:
    mean, deviation = features.mean(dim=0), features.std(dim=0).clamp(min=1e-3)
    prior = torch.full_like(mean, SCENE_PRIOR)
    prior[-LAYOUT_FEATURES:] = LAYOUT_PRIOR
    scale = prior / deviation
    inputs, targets = (features - mean) * scale, torch.tensor(labels, dtype=torch.float32)
    weights, bias = torch.zeros_like(mean, requires_grad=True), torch.zeros(1, requires_grad=True)
    optimiser = torch.optim.LBFGS([weights, bias], max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        misfit = binary_cross_entropy_with_logits(inputs @ weights + bias, targets, reduction="sum")
        total = misfit + weights.square().sum() / 2
        torch.autograd.backward(total)
        return total

    optimiser.step(loss)  # type: ignore[no-untyped-call]
    head = AmbiguityHead()
    head.linear.load_state_dict({"weight": (weights * scale)[None], "bias": bias - (weights * scale) @ mean})
    return head.eval()


def fit_tool(features: np.ndarray, labels: list[bool]) -> ToolModel:
    if len(set(labels)) == 1:  # nothing to tell apart, so Laplace's rule of succession
        odds = (sum(labels) + 1) / (len(labels) - sum(labels) + 1)
        return ToolModel([0.0] * features.shape[1], math.log(odds))
    mean, deviation = features.mean(axis=0), features.std(axis=0).clip(min=1e-3)
    model = LogisticRegression(C=TOOL_PRIOR**2).fit((features - mean) / deviation, labels)
    weights = model.coef_[0] / deviation
    return ToolModel(weights.tolist(), float(model.intercept_[0] - weights @ mean))
