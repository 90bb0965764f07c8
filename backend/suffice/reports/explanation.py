"""A picture of what a forecast rests on."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from suffice.forecast.backbone import Backbone
from suffice.forecast.foreground import salient, shrink
from suffice.forecast.models import ForecastModels
from suffice.forecast.network import read_scene
from suffice.imaging.images import Image, Mask
from suffice.imaging.masks import rim, scale_mask, stretch
from suffice.reports.rendering import as_png

SIDE = 600
FOREGROUND, MAIN, RIVAL = "#ffd43b", "#339af0", "#ff6b00"
CONTENDER = 0.15  # the share of people from which an object competes


def draw(image: Image, from_box: Mask | None, backbone: Backbone, models: ForecastModels, caption: str) -> bytes:
    """Return a PNG of the foreground estimate, beside the objects that people may choose between.

    Where a box is known, its mask `from_box` stands in for the foreground estimate.
    """
    photo = shrink(image, SIDE)
    size = photo.shape[:2]
    tokens = backbone.tokens(image)
    scene = read_scene(models.ambiguity.networks, tokens)
    estimate = salient(stretch(read_scene(models.saliency, tokens).saliency, *size))
    main = salient(stretch(scene.main, *size))

    figure = Figure(figsize=(12, 1.4 + 6 * min(1, size[0] / size[1])), layout="constrained")
    figure.suptitle(textwrap.fill(caption, 120), parse_math=False)
    left, right = figure.subplots(1, 2)
    if from_box is None:
        _show(left, photo, {"Foreground estimate": (estimate, FOREGROUND)})
    else:
        _show(left, photo, {"Mask from the box": (scale_mask(from_box, *size), FOREGROUND)})
    rivals = (stretch(scene.saliency, *size) >= CONTENDER) & (stretch(scene.rivals, *size) >= CONTENDER) & ~main
    _show(right, photo, {"Likeliest choice": (main, MAIN), "Competing objects": (rivals, RIVAL)})
    return as_png(figure)


def _show(axes: Axes, photo: Image, regions: dict[str, tuple[Mask, str]]) -> None:
    """Show the photo with the named regions tinted and outlined, and the rest dimmed."""
    shown = photo / 255 * 0.45
    for mask, colour in regions.values():
        shown[mask] = photo[mask] / 255 * 0.7 + np.multiply(to_rgb(colour), 0.3)
        shown[rim(mask)] = to_rgb(colour)
    axes.imshow(shown)
    axes.set_axis_off()
    keys = [
        Patch(color=colour, label=name if mask.any() else f"{name}: none") for name, (mask, colour) in regions.items()
    ]
    axes.legend(handles=keys, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, frameon=False)
