"""Training a box network: afresh for the package, or further on one team's outlines."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from suffice.segment.boxes.network import OWN_ODDS, BoxNetwork
from suffice.segment.boxes.window import COLOURS, HEIGHT, INSIDE, SHARED_PLANES, WIDTH

CHANNELS = 12, 24, 32, 48  # at each scale, the finest first
BATCH = 16
RATE, FINE_RATE = 0.02, 0.003  # of the matrices: from scratch, and from a trained network
OTHER_RATE = 0.4  # of the other weights, as a share of that
DECAY, MOMENTUM = 0.05, 0.9


class _Trainable(nn.Module):
    """The layers of a `BoxNetwork`. One that starts afresh has batch normalisation, which is folded away at the end."""

    def __init__(self, planes: int, is_fresh: bool) -> None:
        super().__init__()

        def layer(before: int, after: int) -> nn.Sequential:
            convolution = nn.Conv2d(before, after, 3, padding=1, bias=not is_fresh)
            return nn.Sequential(convolution, nn.BatchNorm2d(after) if is_fresh else nn.Identity(), nn.ReLU())

        steps, widest = list(pairwise(CHANNELS)), CHANNELS[-1]
        self.first = layer(planes, CHANNELS[0])
        self.widen = nn.ModuleList(nn.Conv2d(fine, coarse, 1) for fine, coarse in steps)
        self.down = nn.ModuleList(layer(coarse, coarse) for _, coarse in steps)
        self.whole, self.context = nn.Conv2d(widest, widest, 1), layer(widest, widest)
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in steps)
        self.up = nn.ModuleList(layer(fine, fine) for fine, _ in steps)
        self.last = nn.Conv2d(CHANNELS[0], 1, 1)

    def forward(self, planes: Tensor) -> Tensor:
        scales = [self.first(planes)]
        for widen, down in zip(self.widen, self.down, strict=True):
            scales.append(down(widen(functional.avg_pool2d(scales[-1], 2))))
        found = scales.pop()
        found = found + self.context(found + self.whole(found.mean(dim=(2, 3), keepdim=True)))
        for narrow, up in zip(reversed(self.narrow), reversed(self.up), strict=True):
            found = up(scales.pop() + functional.interpolate(narrow(found), scale_factor=2, mode="bilinear"))
        odds: Tensor = self.last(found)[:, 0] + OWN_ODDS * planes[:, SHARED_PLANES]
        return odds

    def convolutions(self) -> dict[str, nn.Conv2d]:
        """Return each layer's convolution by its name in a `BoxNetwork`, with any batch normalisation folded in."""
        found = {}
        for name, part in self.named_modules():
            if isinstance(part, nn.Sequential):
                convolution, norm, _ = part
                assert isinstance(convolution, nn.Conv2d)
                found[name] = fuse_conv_bn_eval(convolution, norm) if isinstance(norm, nn.BatchNorm2d) else convolution
            elif isinstance(part, nn.Conv2d) and part.kernel_size == (1, 1):
                found[name] = part
        return found

    @torch.no_grad()
    def take(self, network: BoxNetwork) -> None:
        for name, layer in self.convolutions().items():
            taps = torch.tensor(network.arrays[f"{name}.weight"])
            layer.weight.copy_(taps.permute(2, 1, 0).reshape(layer.weight.shape))
            layer.get_parameter("bias").copy_(torch.tensor(network.arrays[f"{name}.bias"]))

    @torch.no_grad()
    def network(self) -> BoxNetwork:
        arrays = {}
        for name, layer in self.eval().convolutions().items():
            arrays[f"{name}.weight"] = layer.weight.flatten(2).permute(2, 1, 0)
            arrays[f"{name}.bias"] = layer.get_parameter("bias")
        return BoxNetwork.of({name: tensor.half().contiguous().numpy() for name, tensor in arrays.items()})


def fit_box_network(
    windows: np.ndarray, chances: np.ndarray, steps: Iterable[int], count: int, start: BoxNetwork | None = None
) -> BoxNetwork:
    """Train for the `count` `steps` on windows that are each drawn with their chance.

    A window has the engine's planes, and then two more: the object's share of each cell, and the share that is scored.
    """
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = _Trainable(windows.shape[-1] - 2, is_fresh=start is None)
    if start:
        model.take(start)
    model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    matrices = {each: torch.zeros_like(each) for each in model.parameters() if each.ndim > 1 and len(each) > 1}
    others = torch.optim.AdamW([each for each in model.parameters() if each not in matrices], weight_decay=DECAY)
    random = np.random.default_rng(0)
    for step in steps:
        rate = (FINE_RATE if start else RATE) * min((step + 1) / 50, 1, (1 - step / count) / 0.7)
        planes, truth, scored = _varied(windows[random.choice(len(windows), BATCH, p=chances)], random)
        model.zero_grad()
        torch.autograd.backward(_loss(model(planes), truth, scored))
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        others.param_groups[0]["lr"] = OTHER_RATE * rate
        others.step()
        for weight, momentum in matrices.items():
            _muon_step(weight, momentum, rate)
    return model.network()


@torch.no_grad()
def _muon_step(weight: Tensor, momentum: Tensor, rate: float) -> None:
    """Step along the orthogonalised gradient (Muon, by Jordan et al.), which gains twice as much here as Adam.

    PyTorch's own Muon takes no convolutions.
    """
    assert weight.grad is not None
    step = weight.grad.lerp(momentum.lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM).flatten(1)
    step = step / (step.norm() + 1e-9)
    for _ in range(5):
        square = step @ step.T
        step = 3.4445 * step + (2.0315 * square @ square - 4.775 * square) @ step
    weight.mul_(1 - rate * DECAY).sub_(step.view(weight.shape), alpha=rate)


def _varied(windows: np.ndarray, random: np.random.Generator) -> tuple[Tensor, Tensor, Tensor]:
    """Return the windows' planes, truth and scored cells: turned, mirrored, and in other colours."""
    batch = torch.from_numpy(windows).float()
    if random.random() < 0.5:
        batch = batch.transpose(1, 2).contiguous()
        batch[..., [WIDTH, HEIGHT]] = batch[..., [HEIGHT, WIDTH]]
    batch = batch.flip([axis for axis in (1, 2) if random.random() < 0.5])
    shape = len(batch), 1, 1, 3
    batch[..., COLOURS] *= torch.tensor(random.choice([-1, 1], shape) * random.uniform(0.7, 1.3, shape))
    return batch[..., :-2].contiguous().permute(0, 3, 1, 2), batch[..., -2], batch[..., -1]


def _loss(odds: Tensor, truth: Tensor, scored: Tensor) -> Tensor:
    """Return the cross entropy for each cell of the object, plus one less the soft IoU."""
    odds, truth, scored = (part[:, *INSIDE] for part in (odds, truth, scored))
    wanted = (truth / scored.clamp(min=1e-3)).clamp(max=1)
    entropy = functional.binary_cross_entropy_with_logits(odds, wanted, scored, reduction="none").sum(dim=(1, 2))
    chances, area = (2 * odds).sigmoid(), truth.sum(dim=(1, 2))
    shared, chosen = (chances * truth).sum(dim=(1, 2)), (chances * scored).sum(dim=(1, 2))
    return (entropy / (area + 500) + 1 - shared / (chosen + area - shared + 1)).mean()
