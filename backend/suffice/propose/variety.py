"""Choosing the images that teach most: each stands for many others, which no finished image resembles."""

import numpy as np


def most_informative(candidates: np.ndarray, finished: np.ndarray, count: int) -> list[int]:
    """Return the rows of `candidates` to annotate next, in order. Both arrays have an embedding in each row.

    Each choice does most to bring every candidate close to an image that is finished or chosen. So a lone odd image
    counts for less than a group of like ones, and a group that has been seen counts for nothing.

    >>> day, night, odd = [1, 0, 0], [0, 1, 0], [0, 0, 1]
    >>> most_informative(np.array([day, day, odd, night, night]), finished=np.array([day]), count=2)
    [3, 2]
    """
    both = np.vstack([candidates, finished.reshape(-1, candidates.shape[1])]).astype(np.float32)
    both -= both.mean(axis=0)
    both /= np.linalg.norm(both, axis=1, keepdims=True).clip(1e-6)
    likeness = (both[: len(candidates)] @ both.T).clip(0)
    covered = likeness[:, len(candidates) :].max(axis=1, initial=0)
    chosen: list[int] = []
    for _ in range(min(count, len(candidates))):
        gains = (likeness[:, : len(candidates)] - covered[:, None]).clip(0).sum(axis=0)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        covered = np.maximum(covered, likeness[:, chosen[-1]])
    return chosen
