"""SAM's second opinion on each candidate.

A head that has seen few objects knows what they are better than where they end, and SAM knows where things end.
"""

from collections.abc import Sequence

import numpy as np
import torch

from suffice.imaging.images import Mask
from suffice.imaging.masks import stretch
from suffice.imaging.patches import Patch
from suffice.imaging.shapes import box_ious
from suffice.propose.decoding import Candidate, class_chances
from suffice.propose.encoder import TILE, Features
from suffice.propose.network import Maps
from suffice.runtime.priority import give_way
from suffice.segment.sam.decoder import PointLabel
from suffice.segment.sam.encoder import Embedding
from suffice.segment.sam.network import SamNetwork

SURE = 1.0  # the logit beyond which SAM is sure of a pixel
MERIT_POWER = 0.5  # the weight of SAM's opinion beside the head's score
COVERED = 0.6  # the share of the smaller of two masks from which they show the same object


def refine(
    found: Sequence[Candidate], maps: Maps, features: Features, sam: SamNetwork
) -> list[tuple[Candidate, Patch]]:
    """Give each candidate on a canvas of one tile the best of SAM's masks for its box, with a box and score to match.

    Of two that turn out to be the same object, the surer stays. The surest come first.
    """
    embedding = embedding_of(features)
    refined = [pair for candidate in found if (pair := _refined(candidate, maps, embedding, sam))]
    kept: list[tuple[Candidate, Mask]] = []
    for candidate, mask in sorted(refined, key=lambda pair: -pair[0].score):
        area = np.count_nonzero(mask)
        if all(np.count_nonzero(mask & other) < COVERED * min(area, np.count_nonzero(other)) for _, other in kept):
            kept.append((candidate, mask))
    return [(candidate, Patch.of(mask)) for candidate, mask in kept]


def embedding_of(features: Features) -> Embedding:
    """Return the part of one tile's features that SAM's decoder takes."""
    return Embedding(*(torch.tensor(level).float() for level in (features.coarse, features.middle, features.fine)))


def _refined(candidate: Candidate, maps: Maps, embedding: Embedding, sam: SamNetwork) -> tuple[Candidate, Mask] | None:
    """Choose the mask that SAM believes in, that has sharp edges, and that fits the head's box and foreground."""
    give_way()
    x0, y0, x1, y1 = candidate.box.tolist()
    answer = sam.decode(embedding, [(x0, y0, PointLabel.TOP_LEFT), (x1, y1, PointLabel.BOTTOM_RIGHT)])
    masks = answer.logits > 0
    cells = np.array([stretch(mask, *maps.inside.shape) for mask in masks])
    inside = (cells * maps.inside.sigmoid().numpy()).sum(axis=(1, 2)) / cells.sum(axis=(1, 2)).clip(1e-6)
    sharpness = (answer.logits > SURE).sum(axis=(1, 2)) / ((answer.logits > -SURE).sum(axis=(1, 2)) + 1)
    boxes = np.array([_corners(Patch.of(mask)) for mask in masks]) / masks.shape[-1]
    merits = box_ious(candidate.box[None], boxes)[0] * answer.scores**2 * inside * sharpness
    best = int(merits.argmax())
    mask = stretch(answer.logits[best], TILE, TILE) > 0
    if not (merits[best] > 0 and mask.any()):
        return None
    label = int(class_chances(maps, cells[best]).argmax())
    score = candidate.score * float(merits[best]) ** MERIT_POWER
    return Candidate(_corners(Patch.of(mask)) / TILE, label, score), mask


def _corners(patch: Patch) -> np.ndarray:
    top, left, bottom, right = patch.bounds
    return np.array([left, top, right, bottom], float)
