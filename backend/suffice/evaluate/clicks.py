"""Corrective clicks, simulated from a true mask."""

from contextlib import suppress

import numpy as np

from suffice.errors import PromptError
from suffice.imaging.images import Image, Mask
from suffice.imaging.shapes import Click, depth
from suffice.segment import Engine
from suffice.segment.clicks import corrected

MOST_CLICKS = 6  # on one mask, after which a person gives up
VISIBLE_PIXELS, VISIBLE_SHARE = 1.9, 0.025  # half the thickness from which a mistake is seen, also in object sizes


def next_click(truth: Mask, mask: Mask, scored: Mask) -> Click:
    """Return a click in the middle of the mask's largest mistake among the `scored` pixels."""
    missed, extra = (depth(wrong & scored) for wrong in (truth & ~mask, mask & ~truth))
    positive = bool(missed.max() >= extra.max())
    y, x = np.unravel_index((missed if positive else extra).argmax(), mask.shape)
    return Click(float(x) + 0.5, float(y) + 0.5, positive)


def random_click(truth: Mask, mask: Mask, scored: Mask, random: np.random.Generator) -> Click:
    """Return a click that is right but not the best: anywhere that is at least half as deep in a mistake."""
    depths = np.maximum(*(depth(wrong & scored) for wrong in (truth & ~mask, mask & ~truth)))
    y, x = random.choice(np.argwhere(depths >= depths.max() / 2)).tolist()
    return Click(x + 0.5, y + 0.5, bool(truth[y, x]))


def click_until_right(
    engine: Engine, image: Image, truth: Mask, mask: Mask, scored: Mask, random: np.random.Generator
) -> tuple[int, Mask]:
    """Correct a mask with such clicks while it has a mistake that is plain to see. Return their number, and it."""
    visible = max(VISIBLE_PIXELS, VISIBLE_SHARE * np.sqrt(truth.sum()))
    clicks = 0
    while clicks < MOST_CLICKS and depth((truth != mask) & scored).max() >= visible:
        clicks += 1
        with suppress(PromptError):  # a click that would leave nothing is refused, and takes its time all the same
            mask = corrected(engine, image, mask, [random_click(truth, mask, scored, random)])
    return clicks, mask
