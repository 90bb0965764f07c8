"""What the tools really cost, from the time that answers took. That time includes breaks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from suffice.domain.prices import CONVINCING_ANSWERS, Prices
from suffice.domain.tasks import Answer, Task
from suffice.tools import TOOLS

LONGEST = 5  # times the usual pace; a slower answer is taken to include a break
BREAK = 600  # seconds beyond that, which are still paid for. The rest is an editor left open
MOST_STEPS = 300


def uses(answers: Sequence[Answer], per_object: bool) -> np.ndarray:
    """N x 3. Without `per_object`, an answer is one use, shared among its tools."""
    counts = np.array([[answer.tools.count(tool) for tool in TOOLS.names] for answer in answers], float).reshape(-1, 3)
    return counts if per_object else counts / counts.sum(axis=1, keepdims=True).clip(1)


def charges(answers: Sequence[Answer], assumed: Prices) -> np.ndarray:
    """What each takes from the budget."""
    recorded = np.array([assumed.spent(answer) for answer in answers], float)
    return recorded.clip(0, LONGEST * _usual(answers, assumed) + BREAK)


def of_team(tasks: Sequence[Task], assumed: Prices, per_object: bool) -> Prices:
    """Learn the prices from a project's answers, except those that merely checked pre-labels."""
    return learn([answer for task in tasks if task.proposed is None for answer in task.work], assumed, per_object)


def learn(answers: Sequence[Answer], assumed: Prices, per_object: bool) -> Prices:
    """From the answers that include no break. The first few replace the assumed prices gradually."""
    timed = [each for each in answers if each.seconds and not each.skipped]
    steady = [a for a, usual in zip(timed, _usual(timed, assumed), strict=True) if assumed.spent(a) <= LONGEST * usual]
    found, _ = fit(steady, uses(steady, per_object), assumed, np.ones((1, len(steady))), np.ones((1, 3)))
    trust = min(1, len(steady) / CONVINCING_ANSWERS)
    overhead, box, contour, polygon = trust * found[0] + (1 - trust) * np.array([assumed.overhead, *assumed.by_column])
    return replace(
        assumed,
        tool_seconds={"box": float(box), "contour": float(contour), "polygon": float(polygon)},
        overhead=float(overhead),
    )


def fit(
    answers: Sequence[Answer], uses: np.ndarray, assumed: Prices, weights: np.ndarray, doubt: np.ndarray
) -> tuple[np.ndarray, int]:
    """Each answer's time is shared among its tools by their prices, and the prices follow, until they settle.

    One imagined use of each tool, at the team's overall pace, prices those that nobody used.
    """
    uses, prices = np.column_stack([np.ones(len(uses)), uses]), np.array([assumed.overhead, *assumed.by_column])
    expected, recorded = uses @ prices, np.array([answer.seconds or 0 for answer in answers])
    timed = (expected > 0) & (recorded > 0)
    if not timed.any():
        return prices * np.column_stack([np.ones(len(doubt)), doubt]), 0
    uses, weights, expected, recorded = uses[timed], weights[:, timed], expected[timed], recorded[timed]
    taken = np.minimum(recorded, LONGEST * _usual(answers, assumed)[timed])

    found = np.outer(weights @ taken / (weights @ expected), prices)
    imagined = found * np.column_stack([np.ones(len(doubt)), doubt])
    for _ in range(MOST_STEPS):
        earlier = found
        found = (found * ((weights * taken / (found @ uses.T)) @ uses) + imagined) / (weights @ uses + 1)
        if np.allclose(found, earlier, rtol=1e-4):
            break
    return found, int(np.count_nonzero(taken < recorded))


def _usual(answers: Sequence[Answer], assumed: Prices) -> np.ndarray:
    """Each answer's seconds at the median pace of those whose strongest tool is the same.

    Two imagined answers stand beside the real ones, so that a break cannot set the pace by coming first.
    """
    counts, recorded = uses(answers, per_object=True), np.array([each.seconds or 0 for each in answers], float)
    expected = np.maximum(assumed.overhead + counts @ assumed.by_column, min(assumed.by_column))
    strongest = np.where(recorded > 0, ((counts > 0) * (1, 2, 3)).max(axis=1, initial=0), 0)
    overall = np.median([1, 1, *(recorded / expected)[strongest > 0]])
    paces = [np.median([overall, overall, *(recorded / expected)[strongest == each]]) for each in (1, 2, 3)]
    return np.asarray(expected * np.take([overall, *paces], strongest))
