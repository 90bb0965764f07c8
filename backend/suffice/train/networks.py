"""Training `SceneNetwork`s, each without one fold, so that every image has a reading from one that never saw it."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from suffice.forecast.backbone import normalised
from suffice.forecast.network import SceneNetwork
from suffice.runtime.progress import Track
from suffice.runtime.threads import in_threads
from suffice.train.samples import Sample, assign_folds

BATCH, EPOCHS = 16, 8
FEWEST_STEPS, MOST_STEPS = 40, 800
RATE, FINE_RATE = 3e-3, 7e-4  # from scratch, and from a trained network
MAP_WEIGHTS = torch.tensor([1.0, 1.0, 2.0])
DISPUTE_WEIGHT = 0.05  # the maps lead, since one label an image is soon learnt by heart
UNJUDGED_WEIGHT = 0.4  # how often an image without a label is drawn, where the labels matter


def fit_networks(
    samples: Sequence[Sample], start: Sequence[SceneNetwork] | int, judging: bool, track: Track
) -> tuple[list[SceneNetwork], dict[Sample, SceneNetwork]]:
    """Fine-tune copies of `start`, or train that many afresh. Only with `judging` do they learn the labels.

    Return the networks, and for each sample the one that has not seen it.
    """
    networks = _fresh(samples, start) if isinstance(start, int) else copy.deepcopy(list(start))
    folds = assign_folds(samples, len(networks))

    def fit(fold: int) -> SceneNetwork:
        seen = [sample for sample, its_fold in zip(samples, folds, strict=True) if its_fold != fold]
        _train(networks[fold], seen, None if isinstance(start, int) else start[fold], judging, seed=fold)
        return networks[fold]

    doing = "Training ambiguity" if judging else "Training saliency"
    trained = list(track(in_threads(fit, range(len(networks))), doing, len(networks)))
    return trained, {sample: trained[fold] for sample, fold in zip(samples, folds, strict=True)}


def _fresh(samples: Sequence[Sample], count: int) -> list[SceneNetwork]:
    """Return untrained networks that standardise their input as the samples need."""
    some = samples[:: len(samples) // 100 + 1]
    patches = torch.cat([normalised(sample.view.tokens[1:]).flatten(1) for sample in some])
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        networks = [SceneNetwork() for _ in range(count)]
    for network in networks:
        network.centre.copy_(patches.mean(dim=0))
        network.spread.copy_(patches.std(dim=0).clamp(min=0.05))
    return networks


def _train(network: SceneNetwork, samples: list[Sample], start: SceneNetwork | None, judging: bool, seed: int) -> None:
    """Train a network in place. `start` is the network that it was copied from, if any."""
    random = np.random.default_rng(seed)
    weights = np.array([UNJUDGED_WEIGHT if judging and sample.ambiguous is None else 1 for sample in samples])
    steps = int(np.clip(EPOCHS * len(samples) / BATCH, FEWEST_STEPS, MOST_STEPS))
    optimiser = torch.optim.AdamW(network.train().parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, FINE_RATE if start else RATE, steps, pct_start=0.1)
    for _ in range(steps):
        drawn = random.choice(len(samples), min(BATCH, len(samples)), replace=False, p=weights / weights.sum())
        optimiser.zero_grad()
        torch.autograd.backward(_loss(network, [samples[index] for index in drawn], start, judging))
        optimiser.step()
        schedule.step()
    network.half().float().eval()  # as it will be stored


def _loss(network: SceneNetwork, batch: list[Sample], start: SceneNetwork | None, judging: bool) -> torch.Tensor:
    """Return the batch's mean loss: that of the maps, and with `judging` that of the ambiguity labels too."""
    maps, disputes = network(torch.stack([sample.view.tokens for sample in batch]))
    losses = [disputes.sum() * 0]
    for sample, both_styles, dispute in zip(batch, maps, disputes, strict=True):
        style = 0 if sample.outlined else 1  # the first set of maps is for outlines, and the second for boxes
        wanted = sample.maps
        if wanted is None and start:  # with nothing to learn them from, the maps should stay as they were
            with torch.no_grad():
                wanted = start(sample.view.tokens[None])[0][0, style].sigmoid()
        if wanted is not None:
            misfit = cross_entropy(both_styles[style], wanted.float(), reduction="none")
            losses.append(misfit.mean(dim=(1, 2)) @ MAP_WEIGHTS)
        if judging and sample.ambiguous is not None:
            losses.append(DISPUTE_WEIGHT * cross_entropy(dispute, torch.tensor(float(sample.ambiguous))))
    return torch.stack(losses).sum() / len(batch)
