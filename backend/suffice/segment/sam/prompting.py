"""How a box, a contour or clicks are put to SAM, which knows boxes and points but no contours."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from suffice.imaging.images import Mask
from suffice.imaging.masks import stretch
from suffice.imaging.shapes import Box, Click, depth, iou, label_pieces
from suffice.segment.clicks.window import Hints
from suffice.segment.crop import CropLevel
from suffice.segment.cues import mean_over
from suffice.segment.grid import Grid
from suffice.segment.sam.decoder import MaskChoices
from suffice.segment.sam.network import EncodedTile

SHARPNESS = 0.75  # SAM's logits are surer than it is right
BOX_BIAS = 0.7  # people count an object's doubtful parts in more often than SAM does
HEAD_START = 0.4  # of the main mask, in IoU with GrabCut's
LINING = 0.12  # the strip along a box, as a share of the way to its middle
# For a contour. Lengths are shares of a piece's size, which is the root of its area.
BOX_INSET, GUESS_INSET, POINT_INSET, RIM = 0.03, 0.045, 0.08, 0.1
RIM_PRIOR = (0.0, 1.0)  # log odds at the contour, and from the rim's inner edge on
GUESS_ODDS = 5.0
POINTS = 6
MOST_PIECES = 6  # the smaller ones are left to GrabCut
GUESS_SHARE = 0.4  # of the answer to the guess; the rest is that to the points
WHOLENESS = 0.5  # how much one click prefers a larger mask, in SAM's score for each factor of e in area


@dataclass(frozen=True)
class SamOutput:
    """What SAM makes of one prompt, laid over a level of the crop."""

    odds: np.ndarray  # for each pixel of the level
    logits: np.ndarray  # SAM's main mask over the level, inside the prompt or not
    rivals: list[np.ndarray]  # its other masks for the same prompt
    scores: np.ndarray  # its own estimates of their IoU


def read_box(view: EncodedTile, level: CropLevel, box: Box, guess: np.ndarray, clicks: Sequence[Click]) -> SamOutput:
    """Ask SAM for the object that clicks mean in a box. GrabCut's `guess` helps to choose among its masks."""
    chosen = _choose(view.decode(box, []).logits, view.grid, level, guess > 0.5)
    choices = view.decode(box, clicks, chosen)
    logits, *rivals = (level.grid.resample(plane, view.grid) for plane in choices.logits)
    return SamOutput(SHARPNESS * logits + BOX_BIAS, logits, rivals, choices.scores)


def read_contour(view: EncodedTile, level: CropLevel, guess: np.ndarray) -> SamOutput:
    """Ask SAM for the object in a contour.

    Each piece is asked for twice, with its box: by GrabCut's `guess` at it, and by points spread over it.
    """
    pieces = label_pieces(level.drawn)
    sizes = np.sqrt(np.bincount(pieces.ravel()))
    largest = sorted(range(1, len(sizes)), key=lambda piece: sizes[piece])[-MOST_PIECES:]
    # Not from the image's border, where a contour leaves no gap around the object.
    distance = np.minimum(cv2.distanceTransform(level.drawn.view(np.uint8), cv2.DIST_L2, 5), sizes[pieces])

    answers = np.tile(GUESS_ODDS * (2 * guess - 1), (5, 1, 1))  # by the guess, by the points, and three rivals
    scores = np.zeros(4)
    for piece in largest:  # the very largest goes last, and so fills the space around them all
        inside = pieces == piece
        by_guess, by_points = _ask(view, level.grid, distance * inside / sizes[piece], guess * inside)
        found = [level.grid.resample(plane, view.grid) for plane in (by_guess.logits[0], *by_points.logits)]
        np.copyto(answers, found, where=inside | ~level.drawn)
        scores += by_points.scores * sizes[piece] ** 2 / np.square(sizes[largest]).sum()
    logits = GUESS_SHARE * answers[0] + (1 - GUESS_SHARE) * answers[1]
    prior = np.interp(distance / np.maximum(1, sizes[pieces]), (0, RIM), RIM_PRIOR)
    return SamOutput(SHARPNESS * logits + prior, logits, list(answers), scores)


def read_correction(view: EncodedTile, mask: Mask, box: Box, click: Click) -> Hints:
    """Ask SAM about a corrective click: together with the mask, together with its box, and by itself."""
    place = view.grid.place
    covered = stretch(
        mask[int(place.y0) : int(place.y1), int(place.x0) : int(place.x1)], view.grid.height, view.grid.width
    )
    rows, columns = np.indices(covered.shape)
    x, y = view.grid.from_image(click.x, click.y)
    row, column = np.unravel_index(
        ((depth(covered > 0.5) + covered) * np.hypot(rows - y, columns - x)).argmax(), rows.shape
    )
    anchor = Click(*view.grid.in_image(float(column) + 0.5, float(row) + 0.5))  # well inside, and far from the click
    from_mask = view.decode(None, [anchor, click], GUESS_ODDS * (2 * covered - 1))
    alone = view.decode(None, [Click(click.x, click.y)])
    return Hints([from_mask.logits[0], view.decode(box, [click]).logits[0], *alone.logits[1:]], view.grid)


def box_from_clicks(view: EncodedTile, clicks: Sequence[Click]) -> Box:
    """Return a box around the object that the clicks mean.

    One click may mean a part or a whole, and annotators mostly mean the whole. Further clicks refine that choice.
    """
    positive = [click for click in clicks if click.positive]
    choices = view.decode(None, positive[:1])
    merits = choices.scores + WHOLENESS * np.log((choices.logits > 0).mean(axis=(1, 2)) + 1e-4)
    logits = choices.logits[1 + merits[1:].argmax()]
    if len(clicks) > 1:
        logits = view.decode(None, clicks, logits).logits[0]
    pieces = label_pieces(logits >= min(0, logits.max()))
    clicked = np.isin(pieces, [_nearest_piece(pieces, view.grid, click) for click in positive])
    box = view.grid.box_around(clicked, margin=0.02)
    return Box(math.floor(box.x0), math.floor(box.y0), math.ceil(box.x1), math.ceil(box.y1))


def _choose(choices: np.ndarray, grid: Grid, level: CropLevel, guess: Mask) -> np.ndarray:
    """Return SAM's main mask, unless another agrees far better with GrabCut's.

    In a loose box SAM may take the background for the object. Its mask then lines the box, and its inverse is right.
    """
    candidates = [*choices, -choices[0]]
    masks = [(level.grid.resample(candidate, grid) > 0) & level.drawn for candidate in candidates]
    inward = depth(level.drawn)
    lines_the_box = mean_over(masks[0], (inward > 1) & (inward <= LINING * inward.max())) > 0.3
    head_starts = HEAD_START, 0, 0, 0, HEAD_START - 0.15 if lines_the_box else -1
    chosen: np.ndarray = candidates[np.argmax(np.add([iou(mask, guess) for mask in masks], head_starts))]
    return chosen


def _ask(view: EncodedTile, grid: Grid, inward: np.ndarray, guess: np.ndarray) -> tuple[MaskChoices, MaskChoices]:
    """Return SAM's choices for one piece of a contour: from the guess, and from points."""

    def inset(share: float) -> Mask:
        return np.asarray(inward > min(share, inward.max() / 2))

    box = grid.box_around(inset(BOX_INSET))
    start = GUESS_ODDS * (view.grid.resample(guess + inset(GUESS_INSET), grid, cv2.BORDER_CONSTANT) - 1)
    points = [Click(*grid.in_image(x + 0.5, y + 0.5)) for x, y in _spread(inset(POINT_INSET))]
    return view.decode(box, [], start), view.decode(box, points)


def _spread(region: Mask) -> np.ndarray:
    """Return a few (x, y) that cover the region evenly: k-means, started from points far apart."""
    places = np.argwhere(region)[:, ::-1]
    places = places[:: max(1, len(places) // 400)].astype(np.float32)
    if len(places) <= POINTS:
        return places

    def distances(centres: np.ndarray) -> np.ndarray:
        return np.asarray(np.square(places[:, None] - centres).sum(axis=2))

    centres = places[distances(places.mean(axis=0)[None]).argmin(axis=0)]
    for _ in range(POINTS - 1):
        centres = np.vstack([centres, places[distances(centres).min(axis=1).argmax()]])
    for _ in range(3):
        members = distances(centres).argmin(axis=1)
        centres = np.array([places[members == cluster].mean(axis=0) for cluster in np.unique(members)])
    return np.asarray(places[distances(centres).argmin(axis=0)])


def _nearest_piece(pieces: np.ndarray, grid: Grid, click: Click) -> int:
    x, y = grid.from_image(click.x, click.y)
    rows, columns = np.nonzero(pieces)
    nearest = np.hypot(rows + 0.5 - y, columns + 0.5 - x).argmin()
    return int(pieces[rows[nearest], columns[nearest]])
