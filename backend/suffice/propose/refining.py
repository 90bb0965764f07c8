"""SAM's second opinion on each candidate.

A head that has seen few objects knows what they are better than where they end, and SAM knows where things end.
"""

from collections.abc import Sequence

import numpy as np

from suffice.imaging.images import Mask
from suffice.imaging.masks import stretch
from suffice.imaging.patches import Patch
from suffice.imaging.shapes import Box, box_ious
from suffice.propose.decoding import Candidate, class_chances
from suffice.propose.encoder import TILE
from suffice.propose.network import Maps
from suffice.runtime.priority import give_way
from suffice.segment.sam.decoder import MaskChoices
from suffice.segment.sam.network import EncodedTile

SURE = 1.0  # the logit beyond which SAM is sure of a pixel
MERIT_POWER = 0.5  # the weight of SAM's opinion beside the head's score
COVERED = 0.6  # the share of the smaller of two masks from which they show the same object


def refine(found: Sequence[Candidate], maps: Maps, canvas: EncodedTile) -> list[tuple[Candidate, Patch]]:
    """Give each candidate on a canvas of one tile the best of SAM's masks for its box, with a box and score to match.

    Of two that turn out to be the same object, the surer stays. The surest come first.
    """
    answers = canvas.decode_whole([Box(*candidate.box * TILE) for candidate in found])
    refined = [pair for asked in zip(found, answers, strict=True) if (pair := _refined(*asked, maps))]
    kept: list[tuple[Candidate, Mask]] = []
    for candidate, mask in sorted(refined, key=lambda pair: -pair[0].score):
        area = np.count_nonzero(mask)
        if all(np.count_nonzero(mask & other) < COVERED * min(area, np.count_nonzero(other)) for _, other in kept):
            kept.append((candidate, mask))
    return [(candidate, Patch.of(mask)) for candidate, mask in kept]


def _refined(candidate: Candidate, answer: MaskChoices, maps: Maps) -> tuple[Candidate, Mask] | None:
    """Choose the mask that SAM believes in, that has sharp edges, and that fits the head's box and foreground."""
    give_way()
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
