"""From a mask and clicks to the corrected mask. PyTorch is loaded only at the first click."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import cv2
import numpy as np

from suffice.domain.clicks import after_clicks
from suffice.errors import PromptError
from suffice.imaging.images import Image, Mask
from suffice.imaging.limits import CORRECTIVE_CLICKS
from suffice.imaging.shapes import Click, depth, label_pieces
from suffice.segment.clicks.window import CELLS, CHANGEABLE, LIKENESS, NEARNESS, Hints, Window, pixel_of
from suffice.segment.crop import check_clicks
from suffice.segment.engines import Engine, Segmentation

DOUBLINGS = 2  # of a window whose edge the change reaches
WIDE = 2  # cells from its own edge, beyond which a change is more than a sliver along the outline
LEAST_LEFT = 0.2  # of a mask, after a negative click
ALIKE, NEAR = 0.001, 0.9  # the likeness and the nearness from which a cell joins a hole
SURE_CELLS = 0.6  # around a click, which follow it whatever the network says
KEPT_GAPS = 0.2  # around an earlier click, which a later one leaves alone, as a share of the distance between them


@runtime_checkable
class Hinting(Protocol):
    """An engine that can help a click, since it knows where things end."""

    def hints(self, image: Image, mask: Mask, click: Click) -> Hints:
        """Return its readings of a click that disagrees with the mask."""


def corrected(engine: Engine, image: Image, mask: Mask, clicks: Sequence[Click]) -> Mask:
    """Return the mask after the clicks, in their order. A positive click only adds, and a negative one only removes."""
    check_clicks(image, clicks)
    changes = 0
    for place, click in enumerate(clicks):
        if mask[pixel_of(click, mask)] == click.positive:
            continue
        if (changes := changes + 1) > CORRECTIVE_CLICKS:
            raise PromptError(f"More than {CORRECTIVE_CLICKS} clicks change this mask at once. Draw it again.")
        opposed = [earlier for earlier in clicks[:place] if earlier.positive != click.positive]
        mask = _after(engine, image, mask, click, opposed)
    if not mask.any():
        raise PromptError("The negative clicks leave nothing of the mask. Delete it, or draw it again.")
    return mask


def with_clicks(engine: Engine, image: Image, start: Segmentation, clicks: Sequence[Click]) -> Segmentation:
    """Return an engine's mask after the clicks, with a confidence that has risen as it usually does."""
    if not clicks:
        return start
    return Segmentation(corrected(engine, image, start.mask, clicks), after_clicks(start.confidence, len(clicks)))


def _after(engine: Engine, image: Image, mask: Mask, click: Click, opposed: Sequence[Click]) -> Mask:
    """Return the mask after one click that disagrees with it."""
    from suffice.segment.clicks.network import odds_of_change

    if mask.any():
        hints = engine.hints(image, mask, click) if isinstance(engine, Hinting) else None
        window = Window.around(image, mask, click)
        for doublings in range(DOUBLINGS + 1):
            planes = window.planes(hints)
            odds = odds_of_change(planes)
            if doublings == DOUBLINGS or not _runs_out((odds > 0) & (planes[CHANGEABLE] > 0.5)):
                break
            window = window.scaled(2)

        # Nobody clicks to remove a whole mask. So a click that would do that only makes a hole, of its own colour.
        for evidence in odds, np.minimum(planes[LIKENESS] - ALIKE, planes[NEARNESS] - NEAR):
            changed = _changed(window, evidence, opposed)
            if np.count_nonzero(changed) > LEAST_LEFT * np.count_nonzero(mask):
                return changed
    mask = mask.copy()
    mask[pixel_of(click, mask)] = click.positive
    return mask


def _changed(window: Window, odds: np.ndarray, opposed: Sequence[Click]) -> Mask:
    """Change the piece under the click whose cells have positive odds, and spare the `opposed` clicks."""
    mask, click, place = window.mask.copy(), window.click, window.pixels.place

    def pixel(point: Click) -> tuple[int, int]:
        row, column = pixel_of(point, mask)
        return column - int(place.x0), row - int(place.y0)

    change = (window.pixels.resample(odds, window.grid) > 0).view(np.uint8)
    cv2.circle(change, pixel(click), int(SURE_CELLS * window.grid.cell), (1,), cv2.FILLED)
    for earlier in opposed:
        if (apart := np.hypot(*np.subtract(pixel(earlier), pixel(click)))) > 0:
            cv2.circle(change, pixel(earlier), int(min(KEPT_GAPS * apart, window.gap)), (0,), cv2.FILLED)
    pieces = label_pieces(change.view(bool) & (mask[window.slices] != click.positive))
    mask[window.slices][pieces == pieces[pixel(click)[::-1]]] = click.positive
    return mask


def _runs_out(change: Mask) -> bool:
    """Tell whether the piece of those cells that the click is on is cut off by the window's edge."""
    pieces = label_pieces(change)
    own = change & (pieces == pieces[CELLS // 2, CELLS // 2])
    inner = depth(np.pad(own, WIDE, "edge"))[WIDE:-WIDE, WIDE:-WIDE]
    return bool(max(inner[[0, -1]].max(), inner[:, [0, -1]].max()) >= WIDE)
