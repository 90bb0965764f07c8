"""The chance that people would pick different objects (Gurari et al. 2018, section 4)."""

import cv2
import numpy as np
import torch
from torch import nn

from suffice.forecast.backbone import WIDTH

SCENE_FEATURES = 3 * WIDTH
LAYOUT_FEATURES = 8


class AmbiguityHead(nn.Module):
    """Log odds, linear in the output of `describe`."""

    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(SCENE_FEATURES + LAYOUT_FEATURES, 1)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        odds: torch.Tensor = self.linear(features)[..., 0]
        return odds

    def probability(self, tokens: torch.Tensor, saliency: np.ndarray) -> float:
        with torch.no_grad():
            return float(self(describe(tokens, saliency)).sigmoid())


def describe(tokens: torch.Tensor, saliency: np.ndarray) -> torch.Tensor:
    """What the scene holds, and then how its salient part is laid out."""
    whole, patches = tokens[0].float(), tokens[1:].float()
    scene = [whole, patches.mean(dim=0), patches.std(dim=0)]
    return torch.cat([*scene, torch.tensor(_layout(patches.numpy(), saliency), dtype=torch.float32)])


def _layout(patches: np.ndarray, saliency: np.ndarray) -> list[float]:
    """One clear object is one confident blob, of patches that resemble each other."""
    chance = saliency.ravel().clip(1e-4, 1 - 1e-4)
    weights = chance / chance.sum()
    doubt = -(chance * np.log(chance) + (1 - chance) * np.log(1 - chance))
    _, blobs = cv2.connectedComponents((saliency >= saliency.max() / 2).astype(np.uint8), connectivity=4)
    sizes = np.bincount(blobs.ravel())[1:]
    directions = patches / np.linalg.norm(patches, axis=1, keepdims=True)
    places = np.indices(saliency.shape).reshape(2, -1).T
    spread = weights @ np.square(places - weights @ places).sum(axis=1)
    return [
        np.log(chance.mean()),
        doubt.mean(),
        doubt.sum() / (chance.sum() + 1),
        weights @ chance,
        1 - sizes.max() / sizes.sum(),
        np.log1p(spread / chance.sum()),
        float(np.linalg.norm(weights @ directions)),
        float(np.linalg.norm(directions.mean(axis=0))),
    ]
