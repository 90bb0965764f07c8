"""GrabCut (Rother et al. 2004; Jain & Grauman 2013, section 3.1), solved coarse to fine.

Colour models and graph cuts alternate on a small copy of the prompt's surroundings. Each larger copy
then cuts again, only in a narrow band along the boundary. For a box, the box network redraws the small mask first.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np

from suffice.domain.odds import log_odds
from suffice.imaging.images import Image, Mask
from suffice.imaging.masks import rim
from suffice.imaging.shapes import Box, Click, Prompt, iou, label_pieces
from suffice.segment import EngineSpec, Segmentation, boundary, priors
from suffice.segment.boxes.cues import network_cues
from suffice.segment.boxes.finishing import likeliest, mask_from
from suffice.segment.boxes.network import BoxNetwork, shipped_network
from suffice.segment.boxes.window import BoxWindow
from suffice.segment.clicks import with_clicks
from suffice.segment.colours import OPPONENTS, ColourModels, quadratic_terms
from suffice.segment.confidence import ConfidenceModel, shipped_confidence
from suffice.segment.crop import CropLevel, PromptCrop, check_input
from suffice.segment.cues import Cues, common_cues, mean_over, reach, soft_iou
from suffice.segment.graph import PixelGraph

PIXELS = 6000  # the prompt's area in the small copy
ROUNDS = 2
SMOOTHNESS = 6.0  # the cost of cutting between neighbours of the same colour, in log odds
START_DEPTH = 0.1  # the first guess at the object is the prompt without its rim
# People draw close to the object, so its log odds rise from the prompt's edge to its deepest point:
# (at the edge, at the deepest point, the power of depth in between). Steeper ones for contours score
# better on loose outlines, but eat into tight ones.
BOX_PRIOR = (-0.1, 1.0, 1.0)
CONTOUR_PRIOR = (-1.0, 5.0, 0.7)
BACKDROP = -6.3  # the log density that the background reaches only at a flat colour, such as sky or studio white
ENCOURAGEMENTS = 0, 0.5, 1, 2  # log odds added in turn, until the cut finds an object
STRICTNESS = 1.2  # log odds taken away for a second opinion
DECISIVE = 3  # log odds from which a pixel's colour settles its side


@dataclass(frozen=True)
class CoarseCut:
    """GrabCut's answer on the small copy."""

    scale: float
    level: CropLevel
    mask: Mask
    graph: PixelGraph
    models: ColourModels
    colour_odds: np.ndarray
    first_mask: Mask  # after one round
    prior: np.ndarray  # log odds by everything but colour

    @cached_property
    def strict(self) -> Mask:
        """Return a second opinion, which asks more of a pixel. The prior may have filled gaps in the object."""
        return self.graph.cut((self.colour_odds + self.prior).take(self.graph.pixels) - STRICTNESS)

    @cached_property
    def edges(self) -> np.ndarray:
        return _edges(self.level.image)


@dataclass(eq=False)
class GrabCut:
    """The `grabcut` engine. It downloads nothing, and needs no PyTorch."""

    confidence: ConfidenceModel = field(default_factory=lambda: shipped_confidence()["grabcut"])
    box_network: BoxNetwork = field(default_factory=lambda: shipped_network("grabcut"))

    def with_confidence(self, confidence: ConfidenceModel) -> "GrabCut":
        return replace(self, confidence=confidence)

    def with_box_network(self, box_network: BoxNetwork) -> "GrabCut":
        return replace(self, box_network=box_network)

    def segment(self, image: Image, prompt: Prompt | None = None, clicks: Sequence[Click] = ()) -> Segmentation:
        own, corrective = ((), clicks) if prompt else (clicks, ())
        mask, cues = self.solve(image, prompt, own)
        return with_clicks(self, image, Segmentation(mask, self.confidence.expected_iou(prompt, cues)), corrective)

    def solve(self, image: Image, prompt: Prompt | None, clicks: Sequence[Click]) -> tuple[Mask, Cues]:
        """Return the mask of a prompt or of clicks alone, and the cues from which its confidence is estimated."""
        check_input(image, prompt, clicks)
        crop = PromptCrop(image, prompt or _box_from_clicks(image, clicks), clicks)
        small = cut(crop)
        if clicks or not crop.suits_box_network:
            return boundary.enlarge(crop, small.scale, small.mask, small.models), _cues(crop, small, small.mask)
        window = BoxWindow(small.level, crop.bounds)
        planes = box_planes(window, small)
        odds = self.box_network.odds(planes)
        mask = likeliest(small.level.grid.resample(odds, window.grid), small.level)
        cues = _cues(crop, small, mask) | network_cues(odds, planes, window)
        is_adapted = self.box_network is not shipped_network("grabcut")  # a team may outline even plain objects its way
        if not is_adapted and (plain := _plain_mask(small)) is not None:
            return boundary.enlarge(crop, small.scale, plain, small.models), cues
        return mask_from(odds, window, crop), cues

    def box_windows(self, image: Image, boxes: Sequence[Box]) -> Iterator[tuple[BoxWindow, np.ndarray]]:
        for box in boxes:
            small = cut(crop := PromptCrop(image, box))
            window = BoxWindow(small.level, crop.bounds)
            yield window, box_planes(window, small)


SPEC = EngineSpec(build=lambda _: GrabCut(), version=2, forecasts_like="grabcut")


def cut(crop: PromptCrop) -> CoarseCut:
    """Run GrabCut on a small copy of the crop."""
    scale = crop.scale_for(PIXELS)
    level, from_box = crop.at(scale), isinstance(crop.prompt, Box)
    inward = priors.inwardness(level.region)
    edge, centre, power = BOX_PRIOR if from_box else CONTOUR_PRIOR
    prior = edge + (centre - edge) * inward**power + (priors.enclosure(level) if from_box else 0)
    start = inward > START_DEPTH
    if level.clicks:  # the colour models learn from the whole of a clicked surface, but the prior stays local
        prior += priors.click_odds(level)
        surfaces = priors.click_odds(level, priors.SURFACE_STEP)
        start = np.where(np.abs(surfaces) > priors.CLICK_ODDS / 3, surfaces > 0, start)
    return _iterate(scale, level, start, prior, spans=from_box and not (level.clicks or level.drawn.all()))


def box_planes(window: BoxWindow, small: CoarseCut) -> np.ndarray:
    """Return what the box network reads: GrabCut's mask, a stricter one, and the evidence behind them."""
    parts = small.mask * 2.0 - 1, small.strict * 2.0 - 1, small.colour_odds / 4, small.prior
    mask, *others = (window.grid.resample(part, small.level.grid) for part in parts)
    return window.planes(2 * mask, others)


def _iterate(scale: float, level: CropLevel, start: Mask, prior: np.ndarray, spans: bool) -> CoarseCut:
    """Fit the colours and cut the graph in turn, beginning with the mask `start`.

    `spans` says that the object reaches across the region, as it does across a box drawn around it.
    """
    terms = quadratic_terms(level.image)
    graph = PixelGraph(level.image, level.free, level.certain, SMOOTHNESS)
    mask, models, masks = start & level.free | level.certain, None, []
    for _ in range(ROUNDS):
        learnt = mask.ravel()
        if models:  # a backdrop that shows through a hole must not become one of the object's colours
            learnt = learnt & (models.background.log_density(terms) < BACKDROP)
        models = ColourModels.fit(terms, learnt, models)
        colour_odds = models.log_odds(terms).reshape(mask.shape)
        for encouragement in ENCOURAGEMENTS:
            found = graph.cut((colour_odds + prior).take(graph.pixels) + encouragement)
            if found.any() and (not spans or _spans(found, level.region)):
                break
        # The annotator saw an object here, so never end with nothing.
        mask = next(candidate for candidate in (found, mask, level.region) if candidate.any())
        masks.append(mask)
    assert models
    return CoarseCut(scale, level, mask, graph, models, colour_odds, masks[0], prior)


def _spans(mask: Mask, region: Mask) -> bool:
    return reach(mask, region) > 0.75 and mask.sum() > 0.2 * region.sum()


def _plain_mask(small: CoarseCut) -> Mask | None:
    """Return the cut if colours or edges leave no doubt about it. The box network would only blur its thin parts."""
    if iou(small.colour_odds > DECISIVE, small.colour_odds > -DECISIVE) > 0.95:
        return small.mask
    if not small.strict.any() or reach(small.strict, small.level.region) < 0.9:
        return None
    on_edges = small.edges[rim(small.strict)] / (small.edges[small.level.region].mean() + 5)
    return small.strict if on_edges.clip(max=1).mean() > 0.995 else None


def _edges(image: Image) -> np.ndarray:
    colours = cv2.GaussianBlur(image.astype(np.float32) @ OPPONENTS.T, (0, 0), 0.7)
    squares = np.square(cv2.Sobel(colours, -1, 1, 0)) + np.square(cv2.Sobel(colours, -1, 0, 1))
    return np.asarray(np.sqrt(squares @ np.ones(3, np.float32)))


def _box_from_clicks(image: Image, clicks: Sequence[Click]) -> Box:
    """Return a box around what is nearer to the positive clicks than to the negative ones or the image's border."""
    height, width = image.shape[:2]
    crop = PromptCrop(image, Box(0, 0, width, height), clicks)
    scale = crop.scale_for(2 * PIXELS)
    level = crop.at(scale)
    prior = priors.clicks_alone(level)
    mask = _iterate(scale, level, prior > 0, prior, spans=False).mask
    pieces = label_pieces(mask)
    clicked = np.isin(pieces, pieces[level.certain]) & mask
    return level.grid.box_around(clicked if clicked.any() else mask, margin=0.02)


def _cues(crop: PromptCrop, small: CoarseCut, mask: Mask) -> Cues:
    """Measure whether the mask would stand if the evidence were a little different, and how clear its edges are."""
    level, odds, edges = small.level, small.colour_odds + small.prior, small.edges
    region, smooth = level.region, cv2.GaussianBlur(odds, (0, 0), 2)
    return common_cues(crop, level, mask, small.colour_odds) | {
        "steady": iou(mask, small.first_mask),
        "as_expected": iou(mask, (small.prior > small.prior[region].mean()) & region),
        "firm": log_odds(iou(small.mask, small.strict)),
        "stable": log_odds(iou((smooth > 1.5) & region, (smooth > -1.5) & region)),
        "soft_iou": log_odds(soft_iou(mask, smooth, region)),
        "prior_left_out": mean_over(small.prior, region & ~mask),
        "weak_edge": np.log1p(np.percentile(edges[rim(mask)], 25)),
        "edges_within": np.log1p(mean_over(edges, mask)),
        "edges_left_out": np.log1p(mean_over(edges, region & ~mask)),
    }
