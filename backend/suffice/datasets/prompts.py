"""Boxes and contours simulated from a true mask, in many manners, so that what is fitted to them fits no one hand."""

import cv2
import numpy as np

from suffice.imaging.images import Mask
from suffice.imaging.shapes import Box, Contour, bounding_box, trace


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
