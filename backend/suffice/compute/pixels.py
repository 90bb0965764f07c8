"""Pictures as the pretrained networks take them."""

from collections.abc import Sequence

import numpy as np
import torch

from suffice.compute.hardware import Hardware
from suffice.imaging.images import Image

# Of ImageNet's colours, by which both networks were trained.
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def standardised(squares: Sequence[Image], hardware: Hardware) -> torch.Tensor:
    """Return pictures of one size as a batch on the device, with their channels last."""
    pixels = torch.from_numpy(np.stack(squares)).to(hardware.device) / 255
    return ((pixels - pixels.new_tensor(MEAN)) / pixels.new_tensor(DEVIATION)).to(hardware.dtype)
