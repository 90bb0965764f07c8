"""From a prompt to SAM's log odds, and from those to a mask at full size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from suffice.domain.odds import log_odds
from suffice.imaging.images import Image, Mask
from suffice.imaging.shapes import Box, Click, Prompt, bounding_box, iou
from suffice.segment import Segmentation, boundary, grabcut, priors
from suffice.segment.clicks import with_clicks
from suffice.segment.clicks.window import Hints
from suffice.segment.colours import ColourModels, quadratic_terms
from suffice.segment.confidence import ConfidenceModel, shipped_confidence
from suffice.segment.crop import CropLevel, PromptCrop, check_input
from suffice.segment.cues import Cues, common_cues, mean_over, soft_iou
from suffice.segment.graph import PixelGraph
from suffice.segment.sam import prompting
from suffice.segment.sam.network import EncodedTile, SamNetwork

PIXELS = 30_000  # the prompt's area where SAM's logits and the colours are weighed together
COLOUR = 0.12  # the weight of colour beside SAM
COARSE_COLOUR = 2.5  # added to that, over the number of SAM's cells across the prompt
CLICKS = 0.25  # and of the surfaces that clicks are on
SMOOTHNESS = 0.7
SETTLED = 2.5  # log odds beyond which a pixel is left out of the cut
TRUST = 4.0  # in this mask, against the colours at larger scales
SMALLEST = 48  # a prompt that the model would see with fewer pixels across gets a closer view
CLOSEST = 3  # the most that a closer view enlarges the image


@dataclass(eq=False)
class Sam2:
    """The `sam2` engine. Its network remembers the images that it has encoded."""

    network: SamNetwork
    confidence: ConfidenceModel = field(default_factory=lambda: shipped_confidence()["sam2"])

    def with_confidence(self, confidence: ConfidenceModel) -> "Sam2":
        return replace(self, confidence=confidence)

    def prepare(self, image: Image) -> None:
        self.network.view(image, _whole(image))

    def segment(self, image: Image, prompt: Prompt | None = None, clicks: Sequence[Click] = ()) -> Segmentation:
        own, corrective = ((), clicks) if prompt else (clicks, ())
        mask, cues = self.solve(image, prompt, own)
        return with_clicks(self, image, Segmentation(mask, self.confidence.expected_iou(prompt, cues)), corrective)

    def hints(self, image: Image, mask: Mask, click: Click) -> Hints:
        crop = PromptCrop(image, bounding_box(mask), [click] if click.positive else [])
        return prompting.read_correction(self._view(image, crop), mask, crop.bounds, click)

    def solve(self, image: Image, prompt: Prompt | None, clicks: Sequence[Click]) -> tuple[Mask, Cues]:
        """Return the mask of a prompt or of clicks alone, and the cues from which its confidence is estimated."""
        check_input(image, prompt, clicks)
        prompt = prompt or prompting.box_from_clicks(self.network.view(image, _whole(image)), clicks)
        crop = PromptCrop(image, prompt, clicks)
        view = self._view(image, crop)
        small = grabcut.cut(crop)
        scale = crop.scale_for(PIXELS)
        level = crop.at(scale)
        guess = level.grid.resample(small.mask, small.level.grid)
        if isinstance(crop.prompt, Box):
            output = prompting.read_box(view, level, crop.bounds, guess, clicks)
        else:
            output = prompting.read_contour(view, level, guess)

        terms = quadratic_terms(level.image)
        models = ColourModels.fit(terms, (output.odds > 0) & level.region)
        colour_odds = models.log_odds(terms).reshape(level.free.shape)
        cells = crop.size / view.grid.cell
        odds = output.odds + (COLOUR + COARSE_COLOUR / max(5, cells)) * colour_odds
        if clicks:
            odds += CLICKS * level.grid.resample(priors.click_odds(small.level), small.level.grid)
        undecided = (np.abs(odds) < SETTLED) & level.free
        graph = PixelGraph(level.image, undecided, (odds > 0) & level.free | level.certain, SMOOTHNESS)
        mask = graph.cut(odds.take(graph.pixels))
        if not mask.any():  # the annotator saw an object here, and GrabCut always finds one
            mask = (guess >= guess[level.region].max() / 2) & level.region
        cues = common_cues(crop, level, mask, colour_odds) | _cues(output, mask, level, guess)
        cues["cells"] = math.log(cells)
        return boundary.enlarge(crop, scale, mask, models, TRUST), cues

    def _view(self, image: Image, crop: PromptCrop) -> EncodedTile:
        return self.network.view(image, closest_tile(_whole(image), crop.place, crop.size, self.network.side))


def _cues(output: prompting.SamOutput, mask: Mask, level: CropLevel, guess: np.ndarray) -> Cues:
    region = level.region
    rivals = [iou(mask, (rival > 0) & region) for rival in output.rivals]
    return {
        "own_score": log_odds(output.scores[0]),
        "rival_score": log_odds(output.scores[1:].mean()),
        "stable": log_odds(iou((output.odds > 1) & region, (output.odds > -1) & region)),
        "very_stable": log_odds(iou((output.odds > 3) & region, (output.odds > -3) & region)),
        "soft_iou": log_odds(soft_iou(mask, output.odds, region)),
        "rivals": log_odds(sum(rivals) / len(rivals)),
        "worst_rival": log_odds(min(rivals)),
        "best_rival": log_odds(max(rivals)),
        "first_rival": log_odds(rivals[0]),
        "unchanged": log_odds(iou(mask, output.logits > 0)),
        "grabcut": log_odds(iou(mask, guess > 0.5)),
        "inside": mean_over(output.odds, mask),
    }


def closest_tile(whole: Box, place: Box, size: float, side: int) -> Box:
    """Return the whole image, or for a small object in a large one a tile that holds its `place`.

    Tiles halve in size and overlap by half, so that neighbouring objects share one embedding.
    """
    tile, span = whole, math.sqrt(whole.x1 * whole.y1)
    width, height = whole.x1, whole.y1
    while size * side / span < SMALLEST and span / 2 >= side / CLOSEST:
        span /= 2
        across, down = min(width, int(span)), min(height, int(span))
        if place.x1 - place.x0 > across / 2 or place.y1 - place.y0 > down / 2:
            break
        left = min(place.x0 - place.x0 % (across // 2), width - across)
        top = min(place.y0 - place.y0 % (down // 2), height - down)
        tile = Box(left, top, left + across, top + down)
    return tile


def _whole(image: Image) -> Box:
    return Box(0, 0, image.shape[1], image.shape[0])
