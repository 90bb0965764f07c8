"""Measuring the signs of a good mask, from which its confidence is estimated."""

import cv2
import numpy as np

from suffice.domain.odds import log_odds
from suffice.imaging.images import Mask
from suffice.imaging.masks import rim
from suffice.imaging.shapes import bounding_box, box_iou, iou, label_pieces
from suffice.segment.crop import CropLevel, PromptCrop

Cues = dict[str, float]


def common_cues(crop: PromptCrop, level: CropLevel, mask: Mask, colour_odds: np.ndarray) -> Cues:
    """Measure the signs of a good mask: it fills the prompt, follows image edges, and agrees with the colours."""
    region = level.region
    area, prompt_area = np.count_nonzero(mask), np.count_nonzero(region)
    filled = area / prompt_area
    edge, prompt_edge = rim(mask), rim(region)
    grey = cv2.cvtColor(level.image, cv2.COLOR_RGB2GRAY)
    gradient = cv2.magnitude(cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1))
    looks_like_object = colour_odds > 0
    gap = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3)[prompt_edge] / np.sqrt(prompt_area)
    pieces = label_pieces(mask)
    return {
        "filled": filled,
        "log_filled": np.log(filled),
        "filled_odds": log_odds(filled),
        "spanned": log_odds(reach(mask, region)),
        "along_prompt": (edge & prompt_edge).sum() / edge.sum(),
        "ragged": np.log(edge.sum() / np.sqrt(area)),
        "prompt_ragged": np.log(prompt_edge.sum() / np.sqrt(prompt_area)),
        "size": np.log(min(crop.size, 150)),
        "edge": np.log1p(gradient[edge].mean()),
        "detail": np.log1p(gradient[region].mean()),
        "colour_iou": iou(looks_like_object & region, mask),
        "colour_outside": (looks_like_object & ~region).sum() / max(1, region.size - prompt_area),
        "colour_inside": colour_odds[mask].mean(),
        "colour_sure": np.abs(colour_odds[region]).mean(),
        "gap": np.log(gap.mean() + 0.01),
        "gap_spread": np.log(gap.std() + 0.01),
        "gap_widest": np.log(gap.max() + 0.01),
        "one_piece": np.bincount(pieces[mask]).max() / area,
        "clicks": np.log1p(len(level.clicks)),
    }


def mean_over(values: np.ndarray, where: Mask) -> float:
    return float(values[where].mean()) if where.any() else 0


def soft_iou(mask: Mask, odds: np.ndarray, region: Mask) -> float:
    """Return the IoU to expect if the log odds were true, once tempered."""
    chances = region / (1 + np.exp(-odds.clip(-20, 20) / 1.5))
    shared = chances[mask].sum()
    return float(shared / (mask.sum() + chances.sum() - shared))


def reach(mask: Mask, region: Mask) -> float:
    """Return how far the mask spans the region: the IoU of their bounding boxes."""
    return box_iou(bounding_box(mask), bounding_box(region))
