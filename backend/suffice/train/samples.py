"""Each labelled image, reduced to what training needs of it."""

import logging
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from suffice.datasets.example import Example, Marks, Truth
from suffice.errors import ImageError, PromptError
from suffice.forecast.backbone import Backbone
from suffice.forecast.foreground import Prompts
from suffice.forecast.network import CELLS
from suffice.forecast.tool_features import BoxView, ImageView
from suffice.imaging.images import Image
from suffice.imaging.masks import stretch
from suffice.imaging.shapes import main_pieces
from suffice.runtime.progress import Track
from suffice.runtime.threads import in_threads
from suffice.segment import Engine

log = logging.getLogger(__name__)

MOST_TRIALS = 2  # objects of one image on which the engines are run


@dataclass(frozen=True, eq=False)
class EngineTrial:
    """What the engines made of one object."""

    ious: dict[tuple[str, str], float]  # by engine and tool
    box_view: BoxView


@dataclass(frozen=True, eq=False)
class Sample:
    """A labelled image as training reads it: its features, and what the models should make of them."""

    example: Example
    view: ImageView
    maps: torch.Tensor | None  # what a `SceneNetwork` should make of it
    outlined: bool  # whether the maps come from outlines, and not from boxes
    ambiguous: bool | None
    trials: list[EngineTrial]


@dataclass(frozen=True)
class Sampler:
    """Turns examples into samples, by running the backbone and the engines on each."""

    backbone: Backbone
    engines: dict[str, Engine]
    track: Track

    def samples(self, examples: Sequence[Example]) -> list[Sample]:
        """Return the examples' samples. An image that cannot be used is left out, with a warning."""
        found = self.track(in_threads(self._sample, examples), "Reading images", len(examples))
        return [sample for sample in found if sample]

    def _sample(self, example: Example) -> Sample | None:
        try:
            image, marks = example.load()
            tried = marks.truths[:MOST_TRIALS] if self.engines else []
            trials = [self._trial(image, truth, example.prompts(truth)) for truth in tried]
        except (ImageError, PromptError) as error:
            log.warning("%s is left out. %s", example.name, error)
            return None
        outlined = all(drawing.exact for drawing in marks.drawings) or bool(marks.truths)
        maps = _maps(marks, outlined)
        return Sample(
            example, ImageView.whole(image, self.backbone), maps, outlined, example.is_ambiguous(marks), trials
        )

    def _trial(self, image: Image, truth: Truth, prompts: Prompts) -> EngineTrial:
        made = {
            (name, tool): engine.segment(image, prompt)
            for name, engine in self.engines.items()
            for tool, prompt in prompts._asdict().items()
        }
        box_view = BoxView.around(image, prompts.box, {name: made[name, "box"] for name in self.engines}, self.backbone)
        return EngineTrial({key: truth.iou(found.mask) for key, found in made.items()}, box_view)


def assign_folds(samples: Sequence[Sample], folds: int) -> np.ndarray:
    """Return each sample's fold. No group is split, and each set is spread as evenly as its groups allow."""
    shuffled = random.Random(0).sample(samples, len(samples))  # files may come in an order that follows their labels
    sizes = Counter((sample.example.dataset, sample.example.group) for sample in shuffled)
    in_set: Counter[tuple[str, int]] = Counter()
    in_all: Counter[int] = Counter()
    fold_of = {}
    for (dataset, group), size in sizes.most_common():
        _, _, fold = min((in_set[dataset, number], in_all[number], number) for number in range(folds))
        fold_of[group] = fold
        in_set[dataset, fold] += size
        in_all[fold] += size
    return np.array([fold_of[sample.example.group] for sample in samples])


def _maps(marks: Marks, outlined: bool) -> torch.Tensor | None:
    """Return the three maps that a `SceneNetwork` should predict, or None if nothing is marked.

    They are each pixel's share of the people, the largest piece that most of them chose, and the share outside it.
    """
    drawn = [drawing.mask for drawing in marks.drawings if drawing.exact or not outlined]
    if marks.votes is not None:
        share = marks.votes
    elif len(drawn) > 1:
        share = sum(drawn, np.zeros(drawn[0].shape, np.float32)) / len(drawn)
    elif marks.truths:
        share = np.any([truth.mask for truth in marks.truths], axis=0).astype(np.float32)
    else:
        return None
    main = main_pieces(share == share.max())[0] & (share > 0)
    return torch.tensor(np.array([stretch(plane, CELLS, CELLS) for plane in (share, main, share * ~main)])).half()
