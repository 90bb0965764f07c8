"""The small network on the backbone's tokens: what people would mark, and whether they would agree."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from suffice.forecast.backbone import DEPTHS, GRID, WIDTH, normalised

HIDDEN = 64
DETAIL = 4  # cells along a patch's side
CELLS = GRID * DETAIL
MAPS = 3


@dataclass(frozen=True)
class SceneMaps:
    """Maps of CELLS x CELLS over the squeezed image, from 0 to 1."""

    saliency: np.ndarray  # the share of people who would mark the cell
    main: np.ndarray  # the chance that it is in the object that most would pick
    rivals: np.ndarray  # the share who would mark it though it is not
    dispute: float  # log odds that the image is ambiguous, not yet calibrated

    @property
    def rival_share(self) -> float:
        """Return the logarithm of the rivals' share of the saliency."""
        return float(np.log((self.rivals.sum() + 1) / (self.saliency.sum() + 1)))


class SceneNetwork(nn.Module):
    """Predicts the `SceneMaps` of images from their tokens."""

    def __init__(self) -> None:
        super().__init__()
        self.centre = nn.Buffer(torch.zeros(len(DEPTHS) * WIDTH))
        self.spread = nn.Buffer(torch.ones(len(DEPTHS) * WIDTH))
        self.project = nn.Linear(len(DEPTHS) * WIDTH, HIDDEN)
        self.whole = nn.Linear(HIDDEN, HIDDEN)
        self.places = nn.Parameter(torch.zeros(1, HIDDEN, 4, 4))
        self.first, self.second = _Neighbours(), _Neighbours()
        self.norm, self.attention = nn.LayerNorm(HIDDEN), nn.MultiheadAttention(HIDDEN, 2, batch_first=True)
        self.maps = nn.Linear(HIDDEN, 2 * MAPS * DETAIL**2)
        self.dispute = nn.Linear(2 * HIDDEN, 1)

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Return the log odds for N images' tokens: N x 2 x MAPS x CELLS x CELLS, and N.

        The first set of maps is as people outline objects, and the second as they box them.
        """
        weight = self.project.weight / self.spread  # standardising the weights is quicker than the tokens
        hidden = functional.linear(normalised(tokens).flatten(2), weight, self.project.bias - weight @ self.centre)
        places = functional.interpolate(self.places, (GRID, GRID), mode="bilinear").flatten(2).mT
        patches = self.first(hidden[:, 1:] + self.whole(hidden[:, :1]) + places)
        normal = self.norm(patches)
        patches = self.second(patches + self.attention(normal, normal, normal, need_weights=False)[0])
        maps = functional.pixel_shuffle(self.maps(patches).mT.unflatten(2, (GRID, GRID)), DETAIL)
        pooled = torch.cat([patches.mean(dim=1), patches.amax(dim=1)], dim=1)
        return maps.view(-1, 2, MAPS, CELLS, CELLS), self.dispute(pooled)[:, 0]


class _Neighbours(nn.Module):
    """A residual block that mixes each patch with the eight around it."""

    def __init__(self) -> None:
        super().__init__()
        self.blend = nn.Conv2d(HIDDEN, HIDDEN, 3, padding=1, groups=HIDDEN)
        self.mix = nn.Sequential(
            nn.LayerNorm(HIDDEN), nn.Linear(HIDDEN, 2 * HIDDEN), nn.GELU(), nn.Linear(2 * HIDDEN, HIDDEN)
        )

    def forward(self, patches: Tensor) -> Tensor:
        patches = patches + self.blend(torch.unflatten(patches.mT, 2, (GRID, GRID))).flatten(2).mT
        mixed: Tensor = patches + self.mix(patches)
        return mixed


def read_scene(networks: Sequence[SceneNetwork], tokens: Tensor) -> SceneMaps:
    """Return the networks' mean opinion of one image."""
    with torch.no_grad():
        maps, disputes = zip(*(network(tokens[None]) for network in networks), strict=True)
    saliency, main, rivals = torch.cat(maps)[:, 0].sigmoid().mean(dim=0).numpy()
    return SceneMaps(saliency, main, rivals, float(torch.cat(disputes).mean()))
