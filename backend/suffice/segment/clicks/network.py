"""A small U-Net that says which cells around a click are wrong. `benchmarks/fit_clicks.py` trains it."""

from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from suffice.segment.clicks.window import PLANES

SHIPPED_FILE = Path(__file__).with_name("weights.safetensors")
CHANNELS = 16, 24, 32, 48  # at each scale, the finest first


class ClickNetwork(nn.Module):
    """Takes windows as windows x planes x rows x columns, and gives each cell's log odds of having to change."""

    def __init__(self) -> None:
        super().__init__()
        steps = list(pairwise(CHANNELS))
        self.first = _layer(PLANES, CHANNELS[0])
        self.down = nn.ModuleList(
            nn.Sequential(_layer(fine, coarse, 2), _layer(coarse, coarse)) for fine, coarse in steps
        )
        self.context = _layer(CHANNELS[-1], CHANNELS[-1], dilation=2)
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in reversed(steps))
        self.up = nn.ModuleList(_layer(fine, fine) for fine, _ in reversed(steps))
        self.last = nn.Conv2d(CHANNELS[0], 1, 1)

    def forward(self, planes: Tensor) -> Tensor:
        scales = [self.first(planes)]
        for down in self.down:
            scales.append(down(scales[-1]))
        found = scales.pop()
        found = found + self.context(found)
        for narrow, up in zip(self.narrow, self.up, strict=True):
            found = up(scales.pop() + functional.interpolate(narrow(found), scale_factor=2, mode="bilinear"))
        odds: Tensor = self.last(found)[:, 0]
        return odds


def odds_of_change(planes: np.ndarray) -> np.ndarray:
    """Return the shipped network's answer for one window, as the mean of two opposite views."""
    with torch.inference_mode():
        window = torch.tensor(planes)
        upright, turned = _shipped()(torch.stack([window, window.flip(1, 2)]))
        return np.asarray((upright + turned.flip(0, 1)).numpy() / 2)


@cache
def _shipped() -> ClickNetwork:
    network = ClickNetwork()
    network.load_state_dict(load_file(SHIPPED_FILE))
    return network.eval()


def _layer(before: int, after: int, stride: int = 1, dilation: int = 1) -> nn.Module:
    convolution = nn.Conv2d(before, after, 3, stride, dilation, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU())
