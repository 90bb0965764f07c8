"""The trained part of a proposer: a fixed reduction of the features, and a few small heads that read them.

For each cell of 7 pixels, a head says how near it is to the middle of an object, whether it is on one at all, how far
that object's four sides are, and its class. Lengths are in tiles.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from suffice.forecast.backbone import WIDTH, normalised
from suffice.propose.encoder import CELLS, Features
from suffice.propose.trained import HEADS

GRID = 2 * CELLS  # a tile's side in a head's answers
# The channels of each level of the features, and how many of them are kept.
LEVELS = {"meaning": (2 * WIDTH, 128), "coarse": (256, 64), "middle": (64, 64), "fine": (32, 32)}
WIDE, NARROW = 64, 48  # a head's channels at the coarse scale, and at the finer one
SAMPLED_CELLS = 300  # of each image, to which a reduction is fitted
SOFTENING = 0.1  # of the mean variance, so that whitening does not blow up noise
OUTWARD = torch.tensor([-1, -1, 1, 1])  # the direction of each side of a box


class Inputs(NamedTuple):
    """Reduced features as a head takes them: images x channels x rows x columns."""

    coarse: Tensor  # with CELLS to a tile's side
    fine: Tensor  # twice as fine


class Maps(NamedTuple):
    """A head's answer, as images x rows x columns, and for the last two x 4 and x classes. All are logits."""

    centre: Tensor
    inside: Tensor
    sides: Tensor  # the logarithms of the distances to the left, top, right and bottom
    classes: Tensor


class Reduction(nn.Module):
    """Keeps the directions in which a project's features vary most, and gives them like variances."""

    mean: Tensor
    directions: Tensor

    def __init__(self, channels: int, kept: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("directions", torch.zeros(channels, kept))

    def fit(self, cells: Tensor) -> None:
        self.mean = cells.mean(dim=0)
        variances, directions = torch.linalg.eigh(torch.cov(cells.T))
        kept = self.directions.shape[1]
        variances, directions = variances[-kept:].clamp(min=1e-8), directions[:, -kept:]
        scales = (variances + SOFTENING * variances.mean()).rsqrt()
        self.directions = directions * scales / (variances * scales**2).mean().sqrt()

    def forward(self, level: Tensor) -> Tensor:
        return ((level - self.mean) @ self.directions)[None].permute(0, 3, 1, 2)


class Head(nn.Module):
    """About 170,000 weights: three dilated blocks for context, and one at twice the resolution for edges."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        coarse, fine = LEVELS["meaning"][1] + LEVELS["coarse"][1], LEVELS["middle"][1] + 4 * LEVELS["fine"][1]
        self.coarse, self.fine = nn.Conv2d(coarse, WIDE, 1), nn.Conv2d(fine, NARROW, 1)
        self.context = nn.ModuleList(_block(WIDE, dilation) for dilation in (1, 2, 4))
        self.narrow, self.edges = nn.Conv2d(WIDE, NARROW, 1), _block(NARROW, 1)
        self.near, self.far = nn.Conv2d(NARROW, 6, 3, padding=1), nn.Conv2d(WIDE, 4, 1)
        self.classes, self.plain_classes = nn.Conv2d(WIDE, classes, 1), nn.Conv2d(coarse, classes, 1)

    @torch.no_grad()
    def start_from(self, usual_side: float) -> None:
        """Set an untrained head to find few objects, whose sides are all at that log distance."""
        self.near.weight *= 0.1
        self.far.weight *= 0.1
        self.plain_classes.weight.zero_()
        self.near.get_parameter("bias").copy_(torch.tensor([-4, -1, *[usual_side] * 4]))

    def forward(self, inputs: Inputs) -> Maps:
        wide = self.coarse(inputs.coarse)
        for block in self.context:
            wide = wide + block(wide)
        narrow = (_doubled(self.narrow(wide)) + self.fine(inputs.fine)).relu()
        near = self.near(narrow + self.edges(narrow))
        sides = near[:, 2:] + _doubled(self.far(wide))
        classes = _doubled(self.classes(wide) + self.plain_classes(inputs.coarse))
        return Maps(near[:, 0], near[:, 1], sides.permute(0, 2, 3, 1), classes.permute(0, 2, 3, 1))


class Network(nn.Module):
    """The reductions and the heads."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.reductions = nn.ModuleDict({name: Reduction(*channels) for name, channels in LEVELS.items()})
        self.heads = nn.ModuleList(Head(max(1, classes)) for _ in range(HEADS))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], classes: int) -> "Network":
        network = cls(classes)
        network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
        return network.eval()

    def head(self, number: int) -> Head:
        head = self.heads[number]
        assert isinstance(head, Head)
        return head

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: np.ascontiguousarray(tensor.numpy()) for name, tensor in self.state_dict().items()}

    def fit_reductions(self, sample: Sequence[Features]) -> None:
        """Fit the reductions to random cells of those images. They use no labels."""
        random = np.random.default_rng(0)
        for name, reduction in self.reductions.items():
            levels = (features.arrays[name] for features in sample)
            cells = [random.choice(level.reshape(-1, level.shape[-1]), SAMPLED_CELLS) for level in levels]
            assert isinstance(reduction, Reduction)
            reduction.fit(_as_tensor(name, np.concatenate(cells)))

    def inputs(self, features: Features) -> Inputs:
        """Reduce one image's features, in half precision."""
        reduced = {name: self.reductions[name](_as_tensor(name, level)) for name, level in features.arrays.items()}
        coarse = torch.cat([reduced["meaning"], reduced["coarse"]], dim=1)
        fine = torch.cat([reduced["middle"], functional.pixel_unshuffle(reduced["fine"], 2)], dim=1)
        return Inputs(*(part.half().contiguous(memory_format=torch.channels_last) for part in (coarse, fine)))

    @torch.inference_mode()
    def read(self, inputs: Inputs, head: int | None = None) -> Maps:
        """Return one head's maps of one image, or else the mean of all. They have no axis for the image."""
        inputs = Inputs(inputs.coarse.float(), inputs.fine.float())
        answers = [self.heads[number](inputs) for number in (range(HEADS) if head is None else [head])]
        return Maps(*(torch.cat(parts).mean(dim=0) for parts in zip(*answers, strict=True)))


def corners(sides: Tensor) -> Tensor:
    """Turn a head's `sides` into the two corners of a box, as seen from the middle of the cell."""
    return sides.clamp(max=1.5).exp() * OUTWARD


def _as_tensor(name: str, level: np.ndarray) -> Tensor:
    tensor = torch.tensor(level).float()
    return normalised(tensor.view(*tensor.shape[:-1], 2, WIDTH)).flatten(-2) if name == "meaning" else tensor


def _block(channels: int, dilation: int) -> nn.Module:
    convolution = nn.Conv2d(channels, channels, 3, padding=dilation, dilation=dilation)
    return nn.Sequential(convolution, nn.GroupNorm(8, channels), nn.ReLU())


def _doubled(planes: Tensor) -> Tensor:
    doubled: Tensor = functional.interpolate(planes, scale_factor=2, mode="bilinear")
    return doubled
