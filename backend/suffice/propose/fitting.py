"""Training one head on a few images, in a fixed number of steps."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from suffice.domain.submissions import MarkedObject
from suffice.imaging.patches import Patch
from suffice.propose.encoder import CELLS, TILE
from suffice.propose.network import GRID, OUTWARD, Head, Inputs, Maps, corners

CELL = TILE // GRID  # pixels of the canvas
BATCH = 2  # windows of one tile each
EPOCHS, FEWEST_STEPS, MOST_STEPS = 16, 80, 220
MATRIX_RATE, OTHER_RATE, DECAY = 0.02, 4e-3, 0.05
DROPOUT = 0.1  # of the coarse channels
SPREAD = 0.25  # of the bell over an object, as a share of its box's sides
WEIGHTS = {"centre": 2, "inside": 0.2, "box": 2, "class": 0.5}  # of the losses
NO_CLASS = -1


class Targets(NamedTuple):
    """What a head should answer, for each cell of a canvas or of a batch of windows."""

    bell: Tensor  # 1 at the middle of an object, and 0 off it
    share: Tensor  # the bell, scaled so that every object weighs the same
    sides: Tensor  # the distances to the four sides of the object's box
    classes: Tensor

    @classmethod
    def of(cls, objects: Sequence[MarkedObject], classes: Sequence[str], height: int, width: int) -> "Targets":
        """Lay objects over a canvas of that size. A smaller one lies on top, and each gets at least one cell."""
        shape = height // CELL, width // CELL
        bell, share, sides = np.zeros(shape), np.zeros(shape), np.ones((*shape, 4))
        numbers = np.full(shape, NO_CLASS)
        for marked in sorted(objects, key=lambda marked: -marked.patch.area):
            box, (rows, columns, covered) = marked.patch.box, _cells_under(marked.patch)
            x, y = (columns + 0.5) * CELL, (rows + 0.5) * CELL
            across = (x - (box.x0 + box.x1) / 2) / (box.x1 - box.x0 + CELL)
            down = (y - (box.y0 + box.y1) / 2) / (box.y1 - box.y0 + CELL)
            values = covered * np.exp(-(across**2 + down**2) / SPREAD**2 / 2)
            bell[rows, columns], share[rows, columns] = values / values.max(), values / values.sum()
            sides[rows, columns] = np.column_stack([x - box.x0, y - box.y0, box.x1 - x, box.y1 - y]) / TILE
            numbers[rows, columns] = classes.index(marked.label) if marked.label in classes else NO_CLASS
        return cls(
            torch.tensor(bell).float(), torch.tensor(share).float(), torch.tensor(sides).float(), torch.tensor(numbers)
        )


@dataclass(frozen=True)
class Drill:
    """One image as training reads it."""

    inputs: Inputs
    targets: Targets

    @property
    def tiles(self) -> int:
        return self.targets.bell.numel() // GRID**2

    def window(self, random: np.random.Generator) -> tuple[Inputs, Targets]:
        """Return a random window of one tile's size. Half of the time it is mirrored, features and all."""
        top, left = (int(random.integers(side - CELLS + 1)) for side in self.inputs.coarse.shape[2:])
        rows, columns = slice(2 * top, 2 * top + GRID), slice(2 * left, 2 * left + GRID)
        inputs = Inputs(
            self.inputs.coarse[..., top : top + CELLS, left : left + CELLS], self.inputs.fine[..., rows, columns]
        )
        targets = Targets(*(part[None, rows, columns] for part in self.targets))
        if random.random() < 0.5:
            return inputs, targets
        mirrored = Targets(*(part.flip(2) for part in targets))
        return Inputs(*(part.flip(3) for part in inputs)), mirrored._replace(sides=mirrored.sides[..., [2, 1, 0, 3]])


def fit_head(head: Head, drills: Sequence[Drill], seed: int, pause: Callable[[], object]) -> None:
    """Train a fresh head in place. `pause` is called before each step, and may raise to end the training."""
    random, tiles = np.random.default_rng(seed), sum(drill.tiles for drill in drills)
    steps = int(np.clip(EPOCHS * tiles / BATCH, FEWEST_STEPS, MOST_STEPS))
    objects = max(1, sum(float(drill.targets.share.sum()) for drill in drills))
    bells = max(1, sum(float(drill.targets.bell.sum()) for drill in drills))
    sizes = ((drill.targets.sides[..., :2] + drill.targets.sides[..., 2:]) / 2 for drill in drills)
    weighted = (size.log().mean(dim=-1) * drill.targets.share for size, drill in zip(sizes, drills, strict=True))
    head.start_from(sum(float(logs.sum()) for logs in weighted) / objects)

    matrices = {weights for weights in head.parameters() if weights.ndim > 1 and len(weights) >= 16}
    muon = _Muon([weights for weights in head.parameters() if weights in matrices])
    others = [weights for weights in head.parameters() if weights not in matrices]
    adam = torch.optim.AdamW(others, weight_decay=DECAY, fused=True)
    order = _shuffled(drills, random)
    for step in range(steps):
        pause()
        inputs, targets = _batch([next(order).window(random) for _ in range(BATCH)], random)
        head.zero_grad()
        torch.autograd.backward(_loss(head(inputs), targets, objects * BATCH / tiles, bells * BATCH / tiles))
        torch.nn.utils.clip_grad_norm_(head.parameters(), 2)
        pace = min(1, (step + 1) / 10, 2 * (1 - step / steps))
        adam.param_groups[0]["lr"] = OTHER_RATE * pace
        adam.step()
        muon.step(MATRIX_RATE * pace)


def _loss(maps: Maps, wanted: Targets, objects: float, bells: float) -> Tensor:
    """Return a batch's loss. `objects` and `bells` are the sums of `share` and `bell` in a usual batch."""
    on = wanted.bell > 0
    share, classes = wanted.share[on], wanted.classes[on]
    iou, misfit = _box_misfit(corners(maps.sides[on]), wanted.sides[on] * OUTWARD)

    # A cell should score high only if it is central and its box is good. Small objects have few cells, so theirs
    # count for more.
    centre, emphasis = torch.zeros_like(maps.centre), torch.ones_like(maps.centre)
    centre[on] = wanted.bell[on].sqrt() * iou.detach()
    emphasis[on] = (share / wanted.bell[on] * bells / objects).clamp(0.1, 10).sqrt()
    focus = (maps.centre.sigmoid() - centre).square() * emphasis
    off_centre = binary_cross_entropy_with_logits(maps.centre, centre, reduction="none")
    misnamed = cross_entropy(maps.classes[on], classes, ignore_index=NO_CLASS, reduction="none", label_smoothing=0.02)
    losses = {
        "centre": (off_centre * focus).sum() / bells,
        "inside": binary_cross_entropy_with_logits(maps.inside, on.float(), reduction="sum") / bells,
        "box": misfit @ share / objects,
        "class": misnamed @ share / objects,
    }
    return torch.stack([WEIGHTS[name] * loss for name, loss in losses.items()]).sum()


def _box_misfit(found: Tensor, true: Tensor) -> tuple[Tensor, Tensor]:
    """Return each pair of boxes' IoU, and a loss that also counts their distance and their difference in size."""
    found_size, true_size = found[:, 2:] - found[:, :2], true[:, 2:] - true[:, :2]
    least, most = torch.minimum(found, true), torch.maximum(found, true)
    shared = (least[:, 2:] - most[:, :2]).clamp(min=0).prod(dim=1)
    iou = shared / (found_size.prod(dim=1) + true_size.prod(dim=1) - shared)
    apart = (found[:, :2] + found[:, 2:] - true[:, :2] - true[:, 2:]) / 2
    distance = apart.square().sum(dim=1) / (most[:, 2:] - least[:, :2]).square().sum(dim=1)
    return iou, 1 - iou + distance + (found_size / true_size).log().abs().mean(dim=1) / 2


def _batch(windows: Sequence[tuple[Inputs, Targets]], random: np.random.Generator) -> tuple[Inputs, Targets]:
    inputs, targets = zip(*windows, strict=True)
    coarse, fine = (torch.cat(parts).float() for parts in zip(*inputs, strict=True))
    kept = torch.tensor(random.random((*coarse.shape[:2], 1, 1)) >= DROPOUT) / (1 - DROPOUT)
    planes = (part.contiguous(memory_format=torch.channels_last) for part in (coarse * kept, fine))
    return Inputs(*planes), Targets(*map(torch.cat, zip(*targets, strict=True)))


def _shuffled(drills: Sequence[Drill], random: np.random.Generator) -> Iterator[Drill]:
    while True:
        yield from (drills[place] for place in random.permutation(len(drills)))


def _cells_under(patch: Patch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows and columns of the cells that a patch half covers, or else covers most, and by how much."""
    top, left, bottom, right = patch.bounds
    first_row, first_column = top // CELL, left // CELL
    rows, columns = math.ceil(bottom / CELL) - first_row, math.ceil(right / CELL) - first_column
    pixels = np.zeros((rows * CELL, columns * CELL), np.float32)
    pixels[patch.place_in((first_row * CELL, first_column * CELL, 0, 0))] = patch.mask
    covered = pixels.reshape(rows, CELL, columns, CELL).mean(axis=(1, 3))
    down, across = np.nonzero(covered >= min(0.5, covered.max()))
    return down + first_row, across + first_column, covered[down, across]


class _Muon:
    """Momentum whose steps are made orthogonal (Jordan et al. 2024), which learns in fewer steps than Adam.

    PyTorch's own takes no convolutions, and works in bfloat16, which is slow on many processors.
    """

    def __init__(self, matrices: Sequence[Tensor]) -> None:
        self._momenta = [(weights, torch.zeros_like(weights)) for weights in matrices]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for weights, momentum in self._momenta:
            assert weights.grad is not None
            step = weights.grad.lerp(momentum.lerp_(weights.grad, 0.1), 0.9).reshape(len(weights), -1)
            step /= step.norm() + 1e-7
            for _ in range(5):  # Newton-Schulz steps, with the paper's coefficients
                square = step @ step.T
                step = 3.4445 * step + (2.0315 * square @ square - 4.775 * square) @ step
            weights.mul_(1 - rate * DECAY).sub_(step.view(weights.shape), alpha=rate)
