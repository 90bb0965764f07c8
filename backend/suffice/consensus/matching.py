"""Which masks show the same object."""

from collections.abc import Sequence

import numpy as np

from suffice.domain.submissions import Region
from suffice.imaging.patches import Patch, overlaps

SAME_OBJECT = 0.5  # the mean IoU from which masks belong together
SAME_CLASS_BONUS = 0.25  # counts in choosing the next pair, and not towards the threshold
CARELESS_OUTLINE = 0.6  # the IoU of bounding boxes from which a lone mask is a careless outline
JITTER = 2  # pixels by which anyone may miss, which is much of a tiny object


def match(regions: Sequence[Region], people: Sequence[int]) -> list[list[int]]:
    """Group the regions by object, as lists of indices. No group has two regions of the same person.

    Masks are first joined by average linkage. One that is left alone is a careless outline, and joins a group,
    if it has the group's class and extent and they lie mostly on each other. Two people who agree are never
    taken for careless.
    """
    shared, areas = overlaps([region.patch for region in regions])
    iou = shared / (areas + areas[:, None] - shared)
    if iou.min() >= SAME_OBJECT and len(set(people)) == len(people):
        return [list(range(len(regions)))]

    same_class = np.array([[None in (a.label, b.label) or a.label == b.label for b in regions] for a in regions])
    rivals = np.equal.outer(people, people)
    groups = _link(
        [[index] for index in range(len(regions))], np.where(rivals, -np.inf, iou), SAME_CLASS_BONUS * same_class
    )
    on_each_other = shared >= np.minimum.outer(areas, areas) / 2
    alike = np.where(rivals, -np.inf, _extent_iou([region.patch for region in regions]) * on_each_other * same_class)
    for lone in [group for group in groups if len(group) == 1]:
        if len(lone) == 1:  # another lone mask may have joined it meanwhile
            home = max(groups, key=lambda group: alike[lone[0], group].mean())
            if alike[lone[0], home].mean() >= CARELESS_OUTLINE:
                home += lone
                groups.remove(lone)
    return [sorted(group) for group in groups]


def _link(groups: list[list[int]], similarity: np.ndarray, bonus: np.ndarray) -> list[list[int]]:
    """Join the most similar groups for as long as any are similar enough. Minus infinity keeps two apart."""
    means = np.stack([similarity, similarity + bonus])
    while (means[0] >= SAME_OBJECT).any():
        kept, gone = divmod(int(np.where(means[0] >= SAME_OBJECT, means[1], -np.inf).argmax()), len(groups))
        ours, theirs = len(groups[kept]), len(groups[gone])
        means[:, kept] = means[:, :, kept] = (ours * means[:, kept] + theirs * means[:, gone]) / (ours + theirs)
        means[:, gone] = means[:, :, gone] = -np.inf
        groups[kept], groups[gone] = sorted(groups[kept] + groups[gone]), []
    return [group for group in groups if group]


def _extent_iou(patches: Sequence[Patch]) -> np.ndarray:
    """Return the IoU of every two patches' bounding boxes, each widened by JITTER."""
    starts, ends = np.array([patch.bounds for patch in patches]).reshape(-1, 2, 2).transpose(1, 0, 2)
    sides = np.minimum(ends, ends[:, None]) - np.maximum(starts, starts[:, None]) + 2 * JITTER
    shared = sides.clip(0).prod(axis=2)
    return np.asarray(shared / (shared.diagonal() + shared.diagonal()[:, None] - shared))
