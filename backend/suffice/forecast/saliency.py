"""Where the foreground probably is, and how someone would prompt for it (Jain & Grauman 3.3)."""

import cv2
import numpy as np
import torch
from torch import nn

from suffice.forecast.backbone import GRID, WIDTH
from suffice.images import Mask
from suffice.shapes import Box, Contour, bounding_box, trace

CONTOUR_MARGIN = 0.02  # of the image's diagonal


class SaliencyHead(nn.Module):
    """From N x 257 x 384 tokens to N x 16 x 16 log odds that each patch is foreground."""

    def __init__(self, hidden: int = 48) -> None:
        super().__init__()
        self.dropout = nn.Dropout(0.2)
        self.patch = nn.Linear(WIDTH, hidden)
        self.scene = nn.Linear(WIDTH, hidden, bias=False)
        self.mix = nn.Sequential(
            nn.GELU(), nn.Conv2d(hidden, hidden, 3, padding=1), nn.GELU(), nn.Conv2d(hidden, 1, 3, padding=1)
        )

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        hidden = self.dropout(self.patch(tokens[:, 1:]) + self.scene(tokens[:, :1]))
        odds: torch.Tensor = self.mix(hidden.unflatten(1, (GRID, GRID)).permute(0, 3, 1, 2))[:, 0]
        return odds

    def saliency(self, tokens: torch.Tensor) -> np.ndarray:
        """16 x 16 probabilities for one image."""
        with torch.no_grad():
            grid: np.ndarray = self(tokens[None].float())[0].sigmoid().numpy()
        return grid


def foreground(saliency: np.ndarray, height: int, width: int) -> Mask:
    """The salient pixels. Never empty: where nothing stands out, it is what stands out most."""
    smooth = cv2.resize(saliency, (width, height), interpolation=cv2.INTER_LINEAR)
    return np.asarray(smooth >= smooth.max() / 2)


def simulate_prompts(mask: Mask) -> tuple[Box, Contour]:
    """A tight box, and a contour a little outside the mask."""
    distance = cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 3)
    return bounding_box(mask), trace(distance <= max(2, CONTOUR_MARGIN * np.hypot(*mask.shape)), tolerance=1)
