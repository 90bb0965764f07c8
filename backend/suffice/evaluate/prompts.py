"""Prompts simulated from a true mask, in many manners, so that what is fitted to them fits no one hand."""

from contextlib import suppress

import cv2
import numpy as np

from suffice.errors import PromptError
from suffice.imaging.images import Image, Mask
from suffice.imaging.shapes import Box, Click, Contour, bounding_box, depth, iou, trace
from suffice.segment import Engine
from suffice.segment.clicks import corrected

MOST_CLICKS = 6  # on one mask, after which a person gives up
VISIBLE_PIXELS, VISIBLE_SHARE = 1.9, 0.025  # half the thickness from which a mistake is seen, also in object sizes


def random_box(mask: Mask, random: np.random.Generator) -> Box:
    """Return a box around the mask, anywhere from pixel-tight to loose and careless."""
    box = bounding_box(mask)
    sloppiness = 0.1 * random.random() ** 2
    margins = random.normal(sloppiness, sloppiness * 0.8, 4) * np.tile([box.x1 - box.x0, box.y1 - box.y0], 2)
    return Box(*(np.array([box.x0, box.y0, box.x1, box.y1]) + margins * [-1, -1, 1, 1]).tolist())


def random_contour(mask: Mask, random: np.random.Generator) -> Contour:
    """Return a contour around the mask, anywhere from a tracing to a wide loop of a few clicks.

    Its margin wanders along the outline.
    """
    margin = np.sqrt(mask.sum()) * 0.2 * random.random() ** 2 + 1
    wander = cv2.resize(random.normal(0, random.uniform(0.1, 0.5), (6, 6)), mask.shape[::-1])
    distance = cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 5)
    return trace(distance <= margin * np.exp(wander), margin * random.uniform(0.2, 0.9))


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
) -> tuple[int, float]:
    """Correct a mask with such clicks while it has a mistake that is plain to see. Return their number and the IoU."""
    visible = max(VISIBLE_PIXELS, VISIBLE_SHARE * np.sqrt(truth.sum()))
    clicks = 0
    while clicks < MOST_CLICKS and depth((truth != mask) & scored).max() >= visible:
        clicks += 1
        with suppress(PromptError):  # a click that would leave nothing is refused, and takes its time all the same
            mask = corrected(engine, image, mask, [random_click(truth, mask, scored, random)])
    return clicks, iou(mask & scored, truth)
