"""The papers' figures that are made of photographs: examples of each verdict, and the map of a set."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import PIL.Image
import PIL.ImageOps
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure

from suffice.datasets.example import Example
from suffice.domain.forecasts import LIKELY
from suffice.evaluate.comparison import OURS, Comparison
from suffice.evaluate.layout import PlacedImage
from suffice.evaluate.recordings import Ending, Recording, mask_of
from suffice.evaluate.replay import PAPER_TOOLS
from suffice.forecast.foreground import shrink
from suffice.imaging.images import Image
from suffice.imaging.masks import rim, scale_mask
from suffice.reports.rendering import as_png
from suffice.segment import Engine
from suffice.tools import BOX, CONTOUR, POLYGON

SHOWN = 6  # images in a row of a sheet
CELL, BORDER = 96, 6  # pixels, on the map
COLOURS = "coolwarm"
TINT, OUTLINE = (255, 0, 255), (0, 255, 0)


class Tile(NamedTuple):
    """One picture on a sheet."""

    image: Image
    caption: str
    is_wrong: bool


def tool_sheet(recorded: Mapping[Example, Recording], engine: Engine, quality: float) -> bytes:
    """Draw, for each tool that the cascade chooses, its surest successes and failures (Jain & Grauman, Figure 4).

    A choice succeeds if it is the quickest tool that truly suffices.
    """
    tools = [spec.name for spec in PAPER_TOOLS]

    def needed(example: Example) -> str:
        return next(tool for tool in tools if recorded[example].ious[tool] >= quality)

    def sureness(example: Example, tool: str) -> float:
        box, contour = map(recorded[example].forecast.chance, (BOX.name, CONTOUR.name))
        return {BOX.name: box, CONTOUR.name: contour - box, POLYGON.name: -contour}[tool]

    def tile(example: Example, tool: str) -> Tile:
        image, marks = example.load()
        shown = CONTOUR.name if tool == POLYGON.name else tool  # a polygon would only repeat the truth
        truth, small = marks.truths[0], shrink(image).copy()
        made = mask_of(Ending(shown), image, truth, example.prompts(truth), engine)
        mask = scale_mask(made, *small.shape[:2])
        small[mask] = (small[mask] + np.array(TINT)) // 2
        small[rim(scale_mask(truth.mask, *small.shape[:2]))] = OUTLINE
        ious = recorded[example].ious
        caption = f"{example.id[-24:]}\nbox {ious[BOX.name]:.2f}, contour {ious[CONTOUR.name]:.2f}"
        return Tile(small, caption, needed(example) != tool)

    rows = {}
    for tool in tools:
        chosen = [example for example, found in recorded.items() if found.forecast.tool_among(tools) == tool]
        chosen.sort(key=lambda example: -sureness(example, tool))
        for verdict, is_right in ("rightly", True), ("wrongly", False):
            found = [example for example in chosen if (needed(example) == tool) == is_right]
            rows[f"A {tool}, {verdict} ({len(found)} in all)"] = [tile(example, tool) for example in found[:SHOWN]]
    return _sheet("The forecast tool, with the engine's mask in pink and the true outline in green", rows)


def ambiguity_sheet(comparison: Comparison, examples: Sequence[Example]) -> bytes:
    """Draw the surest and the borderline forecasts of ambiguity (Gurari et al., Figure 5). The wrong ones are red."""
    clear, rows = comparison.methods[OURS].scores, {}
    for verdict, is_clear in ("one clear object", True), ("ambiguous", False):
        surest = [row for row in np.argsort(-np.abs(clear - LIKELY)).tolist() if (clear[row] >= LIKELY) == is_clear]
        for sureness, found in ("Surely", surest[:SHOWN]), ("Barely", surest[SHOWN:][-SHOWN:]):
            rows[f"{sureness} {verdict}"] = [
                Tile(
                    shrink(examples[row].read_image()),
                    f"{examples[row].id[-24:]}\nambiguity {1 - clear[row]:.2f}",
                    comparison.labels[row] != is_clear,
                )
                for row in found
            ]
    return _sheet("Forecasts of ambiguity on held-out images. The wrong ones have a red caption.", rows)


def ambiguity_map(placed: Sequence[PlacedImage]) -> bytes:
    """Draw each image in its cell, framed in the colour of its forecast ambiguity."""
    rows, columns = (1 + max(getattr(image, axis) for image in placed) for axis in ("row", "column"))
    canvas = PIL.Image.new("RGB", (columns * CELL, rows * CELL), "white")
    for image in placed:
        picture = PIL.ImageOps.fit(PIL.Image.fromarray(image.thumbnail), (CELL - 2 * BORDER,) * 2)
        colour = tuple(map(int, colormaps[COLOURS](image.ambiguity, bytes=True)[:3]))
        canvas.paste(PIL.ImageOps.expand(picture, BORDER, colour), (image.column * CELL, image.row * CELL))
    figure = Figure(figsize=(max(6, canvas.width / 100), canvas.height / 100 + 1.4), layout="constrained")
    axes = figure.add_subplot(title="Images that look alike lie together")
    axes.imshow(canvas, extent=(-0.5, columns - 0.5, rows - 0.5, -0.5))
    axes.locator_params(integer=True)
    label = "The chance that people would pick different objects"
    figure.colorbar(ScalarMappable(cmap=COLOURS), ax=axes, location="bottom", label=label, aspect=50, pad=0.01)
    return as_png(figure)


def _sheet(title: str, rows: Mapping[str, Sequence[Tile]]) -> bytes:
    figure = Figure(figsize=(2.2 * SHOWN, 2.3 * len(rows)), layout="constrained")
    figure.suptitle(title)
    for (heading, tiles), strip in zip(rows.items(), figure.subfigures(len(rows), squeeze=False)[:, 0], strict=True):
        strip.suptitle(heading, x=0.005, horizontalalignment="left", fontweight="bold")
        for place, tile in enumerate(tiles, start=1):
            axes = strip.add_subplot(1, SHOWN, place, xticks=[], yticks=[])
            axes.imshow(tile.image)
            caption = tile.caption.encode(errors="replace").decode()
            axes.set_xlabel(caption, color="firebrick" if tile.is_wrong else "black", fontsize=9, parse_math=False)
    return as_png(figure)
