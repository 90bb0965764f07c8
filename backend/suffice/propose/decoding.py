"""From a head's maps to candidates: the cells that see the same box vote on it and on its class."""

from dataclasses import dataclass

import numpy as np

from suffice.imaging.shapes import box_ious
from suffice.propose.network import GRID, Maps, corners

LEAST_CENTRE = 0.2  # the score below which a cell starts no candidate
LEAST_VOTER = 0.1
SAME_BOX, TOO_CLOSE = 0.55, 0.3  # the IoU from which a cell votes, and from which it starts no other candidate
MOST_CANDIDATES = 1000


@dataclass(frozen=True)
class Candidate:
    """An object that a head has found."""

    box: np.ndarray  # x0, y0, x1 and y1, in tiles
    label: int  # the number of its class
    score: float  # from 0 to 1


def candidates(maps: Maps) -> list[Candidate]:
    """Return the objects in one image's maps, the surest first."""
    centre = maps.centre.sigmoid().numpy()
    rows, columns = np.nonzero(centre > LEAST_VOTER)
    order = np.argsort(-centre[rows, columns], kind="stable")
    rows, columns = rows[order], columns[order]
    scores, points = centre[rows, columns], (np.column_stack([columns, rows]) + 0.5) / GRID
    boxes = np.tile(points, 2) + corners(maps.sides).numpy()[rows, columns]
    boxes = boxes.clip(0, np.tile(centre.shape[::-1], 2) / GRID)
    classes, inside = (plane.numpy()[rows, columns] for plane in (maps.classes.softmax(dim=-1), maps.inside.sigmoid()))

    found: list[Candidate] = []
    may_start = scores > LEAST_CENTRE
    while may_start.any() and len(found) < MOST_CANDIDATES:
        first = int(may_start.argmax())
        (ious,) = box_ious(boxes[first, None], boxes)
        ious[first] = 1
        votes = np.where(ious > SAME_BOX, ious * scores**2, 0)
        box, chances = votes @ boxes / votes.sum(), votes @ classes / votes.sum()
        (fits,) = box_ious(box[None], boxes)
        may_start &= np.maximum(ious, fits) <= TOO_CLOSE

        # It counts for more if the cells within its box are on an object, and see that same box.
        within = ((points >= box[:2]) & (points <= box[2:])).all(axis=1)
        within[first] = True
        support = np.average(fits[within], weights=scores[within]) * inside[within].mean() * chances.max()
        found.append(Candidate(box, int(chances.argmax()), float(scores[first] * support**0.5)))
    return sorted(found, key=lambda candidate: -candidate.score)


def class_chances(maps: Maps, covered: np.ndarray) -> np.ndarray:
    """Return each class's chance for the object that covers those shares of the cells. Its middle counts most."""
    weights = covered * maps.centre.sigmoid().numpy()
    return np.asarray(np.tensordot(weights, maps.classes.softmax(dim=-1).numpy(), 2) / weights.sum().clip(1e-12))
