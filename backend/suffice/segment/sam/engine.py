"""From a prompt to SAM's log odds, and from those to a mask at full size."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from suffice.domain.odds import log_odds
from suffice.imaging.images import Image, Mask
from suffice.imaging.shapes import Box, Click, Prompt, bounding_box, iou
from suffice.segment import Segmentation, boundary, grabcut, priors
from suffice.segment.boxes.finishing import mask_from
from suffice.segment.boxes.network import BoxNetwork, shipped_network
from suffice.segment.boxes.window import BoxWindow
from suffice.segment.clicks import with_clicks
from suffice.segment.clicks.window import Hints
from suffice.segment.colours import ColourModels, quadratic_terms
from suffice.segment.confidence import ConfidenceModel, shipped_confidence
from suffice.segment.crop import PromptCrop, check_input
from suffice.segment.cues import Cues, common_cues
from suffice.segment.graph import PixelGraph
from suffice.segment.grid import Grid
from suffice.segment.sam import prompting
from suffice.segment.sam.boxes import BoxReading
from suffice.segment.sam.cues import sam_cues
from suffice.segment.sam.decoder import MaskChoices
from suffice.segment.sam.network import EncodedTile, SamNetwork

BOXES = 128  # that are decoded before the first of them is finished
PIXELS = 30_000  # the prompt's area where SAM's logits and the colours are weighed together
COLOUR = 0.12  # the weight of colour beside SAM
COARSE_COLOUR = 2.5  # added to that, over the number of SAM's cells across the prompt
CLICKS = 0.25  # and of the surfaces that clicks are on
SMOOTHNESS = 0.7
SETTLED = 2.5  # log odds beyond which a pixel is left out of the cut
TRUST = 4.0  # in this mask, against the colours at larger scales
SMALLEST = 42  # a prompt that the model would see with fewer pixels across gets a closer view
CLOSEST = 3  # the most that a closer view enlarges the image


@dataclass(eq=False)
class Sam2:
    """The `sam2` engine. Its network remembers the images that it has encoded."""

    network: SamNetwork
    confidence: ConfidenceModel = field(default_factory=lambda: shipped_confidence()["sam2"])
    box_network: BoxNetwork = field(default_factory=lambda: shipped_network("sam2"))

    def with_confidence(self, confidence: ConfidenceModel) -> "Sam2":
        return replace(self, confidence=confidence)

    def with_box_network(self, box_network: BoxNetwork) -> "Sam2":
        return replace(self, box_network=box_network)

    def prepare(self, image: Image) -> None:
        self.network.view(image, keep=True)

    def segment(self, image: Image, prompt: Prompt | None = None, clicks: Sequence[Click] = ()) -> Segmentation:
        own, corrective = ((), clicks) if prompt else (clicks, ())
        mask, cues = self.solve(image, prompt, own)
        return with_clicks(self, image, Segmentation(mask, self.confidence.expected_iou(prompt, cues)), corrective)

    def segment_boxes(self, image: Image, boxes: Sequence[Box]) -> Iterator[Segmentation]:
        for box, reading in zip(boxes, self._read_boxes(image, boxes), strict=True):
            mask, cues = self._solve_box(image, reading)
            yield Segmentation(mask, self.confidence.expected_iou(box, cues))

    def box_windows(self, image: Image, boxes: Sequence[Box]) -> Iterator[tuple[BoxWindow, np.ndarray]]:
        return ((reading.window, reading.planes) for reading in self._read_boxes(image, boxes))

    def hints(self, image: Image, mask: Mask, click: Click) -> Hints:
        crop = PromptCrop(image, bounding_box(mask), [click] if click.positive else [])
        return prompting.read_correction(self._view(image, crop), mask, crop.bounds, click)

    def solve(self, image: Image, prompt: Prompt | None, clicks: Sequence[Click]) -> tuple[Mask, Cues]:
        """Return the mask of a prompt or of clicks alone, and the cues from which its confidence is estimated."""
        check_input(image, prompt, clicks)
        if isinstance(prompt, Box) and not clicks:
            return self._solve_box(image, next(self._read_boxes(image, [prompt])))
        prompt = prompt or prompting.box_from_clicks(self.network.view(image), clicks)
        return self._solve_by_cut(image, PromptCrop(image, prompt, clicks), clicks)

    def _solve_by_cut(self, image: Image, crop: PromptCrop, clicks: Sequence[Click]) -> tuple[Mask, Cues]:
        """Weigh SAM's mask, the colours and the clicks in one graph cut."""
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
        cues = common_cues(crop, level, mask, colour_odds) | sam_cues(output, mask, level)
        cues["grabcut"] = log_odds(iou(mask, guess > 0.5))
        cues["cells"] = math.log(cells)
        return boundary.enlarge(crop, scale, mask, models, TRUST), cues

    def _read_boxes(self, image: Image, boxes: Sequence[Box]) -> Iterator[BoxReading]:
        """Ask SAM about the boxes, in batches of those that share a tile, and yield its readings in their order."""
        for start in range(0, len(boxes), BOXES):
            crops = [PromptCrop(image, box) for box in boxes[start : start + BOXES]]
            by_tile = defaultdict(list)
            for crop in crops:
                by_tile[self._tile(image, crop)].append(crop)
            answers: dict[PromptCrop, tuple[MaskChoices, Grid]] = {}
            for tile, near in by_tile.items():
                found = self.network.view(image, tile).decode_boxes([crop.bounds for crop in near])
                answers.update(zip(near, found, strict=True))
            while crops:  # each crop is let go with its copies of the image
                yield BoxReading(crop := crops.pop(0), *answers.pop(crop))

    def _solve_box(self, image: Image, reading: BoxReading) -> tuple[Mask, Cues]:
        if not reading.crop.suits_box_network:  # SAM would take the whole scene, so GrabCut says where the object is
            small = grabcut.cut(reading.crop)
            closer = small.level.grid.box_around(small.mask, margin=0.02)
            return self._solve_by_cut(image, PromptCrop(image, closer), ())
        odds = self.box_network.odds(reading.planes)
        return mask_from(odds, reading.window, reading.crop), reading.cues(odds)

    def _view(self, image: Image, crop: PromptCrop) -> EncodedTile:
        return self.network.view(image, self._tile(image, crop))

    def _tile(self, image: Image, crop: PromptCrop) -> Box:
        return closest_tile(Box(0, 0, image.shape[1], image.shape[0]), crop.place, crop.size, self.network.side)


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
