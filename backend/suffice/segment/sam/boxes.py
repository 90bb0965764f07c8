"""SAM's answer to a box, as the box network reads it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from suffice.segment.boxes.cues import network_cues
from suffice.segment.boxes.finishing import likeliest
from suffice.segment.boxes.window import LIKE_THE_MASK, BoxWindow
from suffice.segment.crop import PromptCrop
from suffice.segment.cues import Cues, common_cues
from suffice.segment.grid import Grid
from suffice.segment.sam.cues import sam_cues
from suffice.segment.sam.decoder import MaskChoices
from suffice.segment.sam.prompting import SamOutput

PIXELS = 6000  # the box's area in the copy from which its window is made


@dataclass(frozen=True)
class BoxReading:
    """SAM's four masks for one box, and the grid on which they lie."""

    crop: PromptCrop
    choices: MaskChoices
    grid: Grid

    @cached_property
    def window(self) -> BoxWindow:
        return BoxWindow(self.crop.at(self.crop.scale_for(PIXELS)), self.crop.bounds)

    @cached_property
    def planes(self) -> np.ndarray:
        """Return what the box network reads: the masks, SAM's opinion of them, and how finely it saw the box."""
        masks = [self.window.grid.resample(plane, self.grid) for plane in self.choices.logits]
        own, *rivals = (3 * (self.choices.scores - 0.8)).tolist()
        fineness = math.log(self.window.grid.cell / self.grid.cell) / 2
        return self.window.planes(masks[0], [*(np.tanh(mask / 2) for mask in masks), own, max(rivals), fineness])

    def cues(self, odds: np.ndarray) -> Cues:
        """Measure the mask that the box network's odds give."""
        level, window = self.window.level, self.window.grid
        logits, *rivals = (level.grid.resample(plane, self.grid) for plane in self.choices.logits)
        output = SamOutput(level.grid.resample(odds, window), logits, rivals, self.choices.scores)
        mask = likeliest(output.odds, level)
        colour_odds = level.grid.resample(4 * self.planes[..., LIKE_THE_MASK], window)
        cues = common_cues(self.crop, level, mask, colour_odds) | sam_cues(output, mask, level)
        cues["cells"] = math.log(self.crop.size / self.grid.cell)
        return cues | network_cues(odds, self.planes, self.window)
