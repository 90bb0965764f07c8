"""A peer for the proposer that needs no training, after Espinosa et al., "No time to train!" (2025).

It stores DINOv2's features of the examples' cells. In a new image, each cell takes the classes of the stored cells that
are most like it. SAM is asked for the object at the likeliest cells, and each mask is scored by the cells under it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from suffice.domain.submissions import MarkedObject
from suffice.imaging.images import Image
from suffice.imaging.masks import scale_mask, stretch
from suffice.imaging.patches import Patch
from suffice.imaging.shapes import Click
from suffice.propose.encoder import CELLS, TILE, Encoder, Features, canvas_of
from suffice.propose.examples import CanvasExample
from suffice.segment.sam.decoder import MaskChoices

STORED = 6000  # cells of objects, and as many of the background
NEIGHBOURS = 10
LIKELY = 0.4  # the share of a cell's neighbours that must be on objects, for SAM to be asked there
MOST_ASKED = 120  # cells of an image
COVERED = 0.6  # the share of the smaller of two masks from which they show the same object


Answers = dict[int, MaskChoices]  # SAM's for one image, by the cell at which it was asked. No example changes them


@dataclass(frozen=True)
class Matcher:
    """Matches new images to stored examples."""

    encoder: Encoder
    cells: Tensor
    shares: Tensor  # of each stored cell that each class covers
    classes: list[str | None]
    sizes: tuple[float, float]  # the mean and the spread of the logarithm of an object's area

    @classmethod
    def of(cls, examples: Sequence[CanvasExample], encoder: Encoder) -> "Matcher":
        """Store examples on canvases of one tile."""
        classes = list(dict.fromkeys(marked.label for example in examples for marked in example.objects))
        shares = np.zeros((len(examples), CELLS, CELLS, len(classes)), np.float32)
        for place, example in enumerate(examples):
            for marked in example.objects:
                covered = stretch(marked.patch.whole(TILE, TILE), CELLS, CELLS)
                shares[place, ..., classes.index(marked.label)] += covered / covered.max()
        shares = shares.reshape(-1, len(classes)).clip(max=1)
        random, is_on = np.random.default_rng(0), shares.max(axis=1) >= 0.5
        rows = np.concatenate([random.permutation(np.flatnonzero(part))[:STORED] for part in (is_on, ~is_on)])
        cells = torch.cat([_cells(encoder.features(example.canvas)).half() for example in examples])
        areas = np.log([marked.patch.area / TILE**2 for example in examples for marked in example.objects])
        sizes = float(areas.mean()), max(0.5, float(areas.std()))
        return cls(encoder, cells[rows].float(), torch.tensor(shares[rows]), classes, sizes)

    def find(self, image: Image, answers: Answers) -> list[MarkedObject]:
        """Return the objects in the image, the surest first. SAM's new answers are added to `answers`."""
        canvas = canvas_of(image, zoom=1)
        features = self.encoder.features(canvas)
        nearest = (_cells(features) @ self.cells.T).topk(min(NEIGHBOURS, len(self.cells))).indices
        classes = self.shares[nearest].mean(dim=1).numpy()
        likeness = classes.max(axis=1)

        found, is_explained, asked = [], np.zeros(CELLS * CELLS, bool), 0
        for cell in np.argsort(-likeness).tolist():
            if likeness[cell] < LIKELY or asked == MOST_ASKED:
                break
            if not is_explained[cell]:
                asked += 1
                answers[cell] = answers.get(cell) or self._ask(canvas, cell)
                score, logits = self._best_mask(answers[cell], likeness)
                cells = stretch(logits > 0, CELLS, CELLS).ravel()
                is_explained |= cells > 0.3
                found.append((score, logits, self.classes[int((cells @ classes).argmax())]))

        kept: list[tuple[float, np.ndarray, str | None]] = []
        for score, logits, label in sorted(found, key=lambda each: -each[0]):
            mask, others = logits > 0, (other > 0 for _, other, _ in kept)
            if score and all((mask & other).sum() < COVERED * min(mask.sum(), other.sum()) for other in others):
                kept.append((score, logits, label))
        size = image.shape[:2]
        return [MarkedObject(Patch.of(_enlarged(logits, *size)), label, score=score) for score, logits, label in kept]

    def _ask(self, canvas: Image, cell: int) -> MaskChoices:
        """Return SAM's three readings of a point in the middle of the cell."""
        row, column = divmod(cell, CELLS)
        click = Click((column + 0.5) * TILE / CELLS, (row + 0.5) * TILE / CELLS)
        answer = self.encoder.networks.load_sam().view(canvas).decode(None, [click])
        return MaskChoices(answer.logits[1:], answer.scores[1:])

    def _best_mask(self, answer: MaskChoices, likeness: np.ndarray) -> tuple[float, np.ndarray]:
        """Choose the mask that SAM believes in, that lies on likely cells, and whose size is like the examples'."""
        masks = answer.logits > 0
        cells = np.array([stretch(mask, CELLS, CELLS).ravel() for mask in masks])
        oddness = (np.log(masks.mean(axis=(1, 2)) + 1e-6) - self.sizes[0]) / self.sizes[1]
        merits = answer.scores * (cells @ likeness) / cells.sum(axis=1).clip(1e-6) * np.exp(-(oddness**2) / 8)
        return float(merits.max()), answer.logits[merits.argmax()]


def _cells(features: Features) -> Tensor:
    """Return DINOv2's last features of each cell, at unit length."""
    return functional.normalize(torch.tensor(features.meaning).flatten(0, 1).chunk(2, dim=1)[1].float(), dim=1)


def _enlarged(logits: np.ndarray, height: int, width: int) -> np.ndarray:
    mask = stretch(logits, height, width) > 0
    return mask if mask.any() else scale_mask(logits > 0, height, width)
