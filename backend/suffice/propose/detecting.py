"""Finding the objects on a canvas with a trained network."""

import math
from dataclasses import dataclass

import numpy as np

from suffice.domain.submissions import MarkedObject
from suffice.imaging.images import Image
from suffice.imaging.patches import Patch
from suffice.imaging.shapes import Box
from suffice.propose.decoding import Candidate, candidates
from suffice.propose.encoder import TILE, Encoder
from suffice.propose.network import Maps
from suffice.propose.refining import refine
from suffice.propose.trained import Design

MOST_REFINED = {"foreground": 3, "instances": 60}  # candidates of an image


@dataclass(frozen=True)
class Detector:
    """Turns a network's maps into objects on the canvas, each with a score on the scale of log odds."""

    design: Design
    encoder: Encoder

    def boxes(self, maps: Maps) -> list[MarkedObject]:
        """Return the objects as the heads alone see them."""
        return self._of_kind([self._marked(candidate) for candidate in candidates(maps)])

    def masks(self, maps: Maps, canvas: Image) -> list[MarkedObject]:
        """Return the objects after SAM's second opinion, with its masks."""
        found = candidates(maps)[: MOST_REFINED[self.design.kind]]
        refined = refine(found, maps, self.encoder.networks.load_sam().view(canvas))
        return self._of_kind([self._marked(candidate, patch) for candidate, patch in refined])

    def _of_kind(self, found: list[MarkedObject]) -> list[MarkedObject]:
        return found[:1] if self.design.kind == "foreground" else found

    def _marked(self, candidate: Candidate, mask: Patch | None = None) -> MarkedObject:
        label = self.design.classes[candidate.label] if self.design.classes else None
        share = float(np.clip(candidate.score, 1e-3, 1 - 1e-3))
        patch = mask or Patch.filling(Box(*candidate.box * TILE))
        return MarkedObject(patch, label, is_box=mask is None, score=math.log(share / (1 - share)))
