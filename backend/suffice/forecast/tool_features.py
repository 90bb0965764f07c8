"""Trying the tools before anyone has: the features from which their IoU is forecast.

GrabCut is run on a box and a contour simulated around the foreground estimate. Where it recovers the estimate with
confidence, any engine is likely to recover the object. Where a box is known, the engine's own mask from it is read.
"""

from dataclasses import dataclass

import numpy as np
import torch

from suffice.domain.odds import log_odds
from suffice.forecast.backbone import GRID, WIDTH, Backbone, normalised
from suffice.forecast.foreground import salient, shrink, simulate_prompts
from suffice.forecast.network import SceneMaps
from suffice.imaging.images import Image, Mask
from suffice.imaging.masks import rim, scale_mask, stretch
from suffice.imaging.shapes import Box, bounding_box, fill, iou
from suffice.runtime.priority import give_way
from suffice.segment import Segmentation
from suffice.segment.crop import PromptCrop
from suffice.segment.grabcut import GrabCut

LOOSENESS = 0.02  # of a simulated box, on each side
LARGE = 150  # pixels across, beyond which an object gets no easier
GROUPS = {"trials": 7, "shape": 8, "early": WIDTH, "late": WIDTH}  # how many features of each sort, in order


@dataclass(frozen=True)
class ImageView:
    """A whole image, or the surroundings of a box in it."""

    small: Image
    tokens: torch.Tensor
    zoom: float  # pixels of the image for each of `small`
    inside: Mask  # where the object may be

    @classmethod
    def whole(cls, image: Image, backbone: Backbone) -> "ImageView":
        small = shrink(image)
        return cls(small, backbone.tokens(image), max(image.shape) / max(small.shape), np.ones(small.shape[:2], bool))

    def chances(self, scene: SceneMaps) -> np.ndarray:
        """Return the chance that each pixel of `small` is foreground."""
        return np.asarray(stretch(scene.saliency, *self.inside.shape).clip(1e-3) * self.inside)


@dataclass(frozen=True)
class BoxView:
    """The surroundings of a known box, with the masks that the engines made from it."""

    view: ImageView
    segmentations: dict[str, Segmentation]  # from the box, by engine, and as large as the view

    @classmethod
    def around(cls, image: Image, box: Box, made: dict[str, Segmentation], backbone: Backbone) -> "BoxView":
        """Crop the image, and the masks that were `made` from the box, to the box's surroundings."""
        place = PromptCrop(image, box).place
        around = np.s_[int(place.y0) : int(place.y1), int(place.x0) : int(place.x1)]
        crop = ImageView.whole(image[around], backbone)

        def scaled(mask: Mask) -> Mask:
            return scale_mask(mask[around], *crop.inside.shape)

        view = ImageView(crop.small, crop.tokens, crop.zoom, scaled(fill(box, *image.shape[:2])))
        return cls(view, {name: Segmentation(scaled(found.mask), found.confidence) for name, found in made.items()})


def describe(view: ImageView, scene: SceneMaps, from_box: Segmentation | None = None) -> np.ndarray:
    """Return the features that a tool model reads, in the order of GROUPS."""
    chances = view.chances(scene)
    estimate = salient(chances)
    box, contour = simulate_prompts(estimate)
    give_way()
    from_box = from_box or GrabCut().segment(view.small, box.widened(LOOSENESS))
    give_way()
    from_contour = GrabCut().segment(view.small, contour)
    shares = [iou(from_box.mask, from_contour.mask)]
    for found in from_box, from_contour:
        shared = chances[found.mask].sum()
        shares += [found.confidence, iou(found.mask, estimate), shared / (found.mask.sum() + chances.sum() - shared)]
    shape = _shape(view, scene, chances, estimate)
    return np.concatenate([list(map(log_odds, shares)), shape, _boundary(view.tokens, chances)]).astype(np.float32)


def _shape(view: ImageView, scene: SceneMaps, chances: np.ndarray, estimate: Mask) -> list[float]:
    """Measure the foreground estimate. An object is easy if it is large, compact, certain and alone."""
    size, doubt = np.sqrt(estimate.sum()), (chances * (1 - chances)).sum() + 1
    return [
        np.log(estimate.mean()),
        np.log(min(size * view.zoom, LARGE)),
        log_odds(estimate.sum() / fill(bounding_box(estimate), *estimate.shape).sum()),
        np.log1p(rim(estimate).sum() / size),
        log_odds(chances[estimate].mean()),
        np.log(doubt / chances.sum()),
        np.log(doubt / chances.size),
        scene.rival_share,
    ]


def _boundary(tokens: torch.Tensor, chances: np.ndarray) -> np.ndarray:
    """Return the backbone's features along the estimate's edge, which tell fur and spokes from a clean outline."""
    covered = stretch(chances, GRID, GRID).ravel()
    weights = covered * (1 - covered) + 1e-6
    return np.asarray(weights / weights.sum() @ normalised(tokens[1:, :2]).flatten(1).numpy())
