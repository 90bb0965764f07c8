"""What teams use now."""

import cv2
import numpy as np

from suffice.imaging.shapes import fill
from suffice.segment.sam.variants import TINY


def opencv_grabcut(image, prompt):
    """Five iterations, started from the prompt's inside."""
    inside = fill(prompt, *image.shape[:2])
    labels = np.where(inside, cv2.GC_PR_FGD, cv2.GC_BGD).astype(np.uint8)
    if inside.all():  # it needs some background
        labels[[0, -1]] = labels[:, [0, -1]] = cv2.GC_BGD
    cv2.setRNGSeed(0)
    cv2.grabCut(image, labels, None, np.zeros((1, 65)), np.zeros((1, 65)), 5, cv2.GC_INIT_WITH_MASK)
    return labels == cv2.GC_PR_FGD


class StockSam:
    """As Label Studio's example runs it: 1024 pixels, float32, the best of three masks, encoded for each prompt."""

    def __init__(self):
        from transformers import Sam2Model

        self.model = Sam2Model.from_pretrained(TINY.name, revision=TINY.revision).eval()

    def __call__(self, image, box):
        import torch
        from torch.nn.functional import interpolate

        height, width = image.shape[:2]
        pixels = (torch.tensor(image) / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
        pixels = interpolate(pixels.permute(2, 0, 1)[None], (1024, 1024), mode="bilinear", antialias=True)
        corners = torch.tensor([[[box.x0 / width, box.y0 / height, box.x1 / width, box.y1 / height]]]) * 1024
        with torch.inference_mode():
            found = self.model(pixel_values=pixels, input_boxes=corners, multimask_output=True)
        best = found.pred_masks[0, 0, found.iou_scores[0, 0].argmax()]
        return interpolate(best[None, None], (height, width), mode="bilinear")[0, 0].numpy() > 0
