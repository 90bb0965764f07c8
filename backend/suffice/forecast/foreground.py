"""From saliency to a foreground estimate, and how someone would prompt for it (Jain & Grauman 3.3)."""

from typing import NamedTuple

import cv2
import numpy as np

from suffice.imaging.images import Image, Mask, resize
from suffice.imaging.shapes import Box, Contour, bounding_box, main_pieces, trace

SIDE = 224  # the longer side of the copy on which prompts are tried
CONTOUR_MARGIN = 0.075  # of the object's size, which is the root of its area


class Prompts(NamedTuple):
    """A box and a contour around the same object."""

    box: Box
    contour: Contour


def shrink(image: Image, side: int = SIDE) -> Image:
    """Resize an image so that its longer side is `side`."""
    height, width = image.shape[:2]
    scale = side / max(height, width)
    return resize(image, height=max(1, round(height * scale)), width=max(1, round(width * scale)))


def salient(chances: np.ndarray) -> Mask:
    """Return the salient pixels, without specks. Where nothing stands out, they are those that stand out most."""
    return np.asarray(np.any(main_pieces(chances >= chances.max() / 2), axis=0))


def simulate_prompts(mask: Mask, margin: float | None = None) -> Prompts:
    """Return a tight box, and a contour `margin` pixels outside the mask."""
    distance = cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 3)
    margin = max(2, margin or CONTOUR_MARGIN * np.sqrt(mask.sum()))
    return Prompts(bounding_box(mask), trace(distance <= margin, tolerance=1))
