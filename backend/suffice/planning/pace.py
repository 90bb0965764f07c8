"""What the tools really cost, from the time that answers took. That time includes breaks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from suffice.domain.clicks import USUAL_CLICKS
from suffice.domain.prices import CONVINCING_ANSWERS, Prices
from suffice.domain.tasks import Answer, Task
from suffice.settings import Settings
from suffice.tools import CLICKS, TOOLS

LONGEST = 5  # times the usual pace; a slower answer is taken to include a break
BREAK = 600  # seconds beyond that, which are still paid for. The rest is an editor left open
MOST_STEPS = 300


def assumed_prices(tasks: Sequence[Task], settings: Settings) -> Prices:
    """Return the prices in the settings, with the objects an image that the tasks' answers show."""
    return Prices.assumed(settings, [answer for task in tasks for answer in task.answers])


def team_prices(tasks: Sequence[Task], settings: Settings, convincing: int = CONVINCING_ANSWERS) -> Prices:
    """Learn the prices from a project's answers, except those that looked over pre-labels."""
    answers = [answer for task in tasks if task.prelabels is None for answer in task.work]
    drawn = [answer for answer in answers if answer.reviewed is None]
    prices = learn(drawn, assumed_prices(tasks, settings), settings.kind == "instances", convincing)
    return replace(prices, clicks=_clicks_a_mask(tasks), glance=_glance(answers, prices))


def charges_by_answer(tasks: Sequence[Task], settings: Settings) -> dict[str, float]:
    """Return the seconds that each answer to the tasks takes from the budget, by its id."""
    work = [answer for task in tasks for answer in task.work]
    seconds = charges(work, assumed_prices(tasks, settings)).tolist()
    return {answer.id: charge for answer, charge in zip(work, seconds, strict=True)}


def charges_of_skips(skips: Sequence[Answer], settings: Settings) -> dict[str, float]:
    """Return the same for skips that belong to no task."""
    seconds = charges(skips, Prices.assumed(settings)).tolist()
    return {skip.id: charge for skip, charge in zip(skips, seconds, strict=True)}


def charges(answers: Sequence[Answer], assumed: Prices) -> np.ndarray:
    """Return the seconds that each answer takes from the budget."""
    recorded = np.array([assumed.spent(answer) for answer in answers], float)
    return recorded.clip(0, LONGEST * _usual(answers, assumed) + BREAK)


def uses(answers: Sequence[Answer], per_object: bool) -> np.ndarray:
    """Count each answer's uses of each tool. Without `per_object`, its tools that draw share one use."""
    counts = np.array([[used[tool] for tool in TOOLS.names] for used in (answer.uses for answer in answers)], float)
    counts, draws = counts.reshape(len(answers), len(TOOLS)), [spec.draws for spec in TOOLS]
    if not per_object:
        counts[:, draws] /= counts[:, draws].sum(axis=1, keepdims=True).clip(1)
    return counts


def learn(answers: Sequence[Answer], assumed: Prices, per_object: bool, convincing: int = CONVINCING_ANSWERS) -> Prices:
    """Fit the prices to the answers that include no break. They replace the assumed ones over the first few."""
    timed = [answer for answer in answers if answer.seconds and not answer.skipped]
    limits = LONGEST * _usual(timed, assumed)
    steady = [answer for answer, limit in zip(timed, limits, strict=True) if assumed.spent(answer) <= limit]
    if not steady:
        return assumed
    (found,), _ = fit(steady, uses(steady, per_object), assumed, np.ones((1, len(steady))), np.ones((1, len(TOOLS))))
    trust = min(1, len(steady) / convincing)
    overhead, *seconds = (trust * found + (1 - trust) * np.append(assumed.overhead, assumed.by_column)).tolist()
    return replace(assumed, tool_seconds=dict(zip(TOOLS.names, seconds, strict=True)), overhead=overhead)


def fit(
    answers: Sequence[Answer], uses: np.ndarray, assumed: Prices, weights: np.ndarray, doubt: np.ndarray
) -> tuple[np.ndarray, int]:
    """Return the overhead and the tools' seconds for each row of `weights`, and count the answers with a break.

    Each answer's time is shared among its tools by their prices, and the prices follow, until they settle. One
    imagined use of each tool, at the team's overall pace times its `doubt`, prices those that nobody used.
    """
    uses, prices = np.column_stack([np.ones(len(uses)), uses]), np.append(assumed.overhead, assumed.by_column)
    doubt = np.column_stack([np.ones(len(doubt)), doubt])
    expected, recorded = uses @ prices, np.array([answer.seconds or 0 for answer in answers])
    timed = (expected > 0) & (recorded > 0)
    if not timed.any():
        return prices * doubt, 0
    uses, weights, expected, recorded = uses[timed], weights[:, timed], expected[timed], recorded[timed]
    taken = np.minimum(recorded, LONGEST * _usual(answers, assumed)[timed])

    found = np.outer(weights @ taken / (weights @ expected), prices)
    imagined = found * doubt
    for _ in range(MOST_STEPS):
        earlier = found
        found = (found * ((weights * taken / (found @ uses.T)) @ uses) + imagined) / (weights @ uses + 1)
        if np.allclose(found, earlier, rtol=1e-4):
            break
    return found, int(np.count_nonzero(taken < recorded))


def _clicks_a_mask(tasks: Sequence[Task]) -> float:
    """Return the clicks that the team gives a mask which goes back for them. A few imagined masks start the mean."""
    done = [sent for task in tasks for sent in task.follow_ups if sent.is_done]
    masks = sum(doubt.tool == CLICKS.name for sent in done for doubt in sent.doubts)
    asked = (sent for sent in done if any(doubt.tool == CLICKS.name for doubt in sent.doubts))
    clicks = sum(max(answer.clicks for answer in sent.answers) for sent in asked)
    return max(1, (clicks + CONVINCING_ANSWERS * USUAL_CLICKS) / (masks + CONVINCING_ANSWERS))


def _glance(answers: Sequence[Answer], prices: Prices) -> float:
    """Return the seconds that reviews take for each object, beyond their tools. A few imagined ones start the mean."""
    seconds, objects = CONVINCING_ANSWERS * prices.glance, float(CONVINCING_ANSWERS)
    for answer in answers:
        if answer.reviewed and answer.seconds and not answer.skipped:
            expected = prices.spent(replace(answer, seconds=None))
            if answer.seconds <= LONGEST * expected:
                seconds += answer.seconds - expected + prices.glance * answer.reviewed
                objects += answer.reviewed
    return max(seconds / objects, prices.glance / LONGEST)


def _usual(answers: Sequence[Answer], assumed: Prices) -> np.ndarray:
    """Return each answer's seconds at the median pace of the answers whose slowest tool is the same.

    Two imagined answers stand beside the real ones, so that a break cannot set the pace by coming first.
    """
    counts, recorded = uses(answers, per_object=True), np.array([answer.seconds or 0 for answer in answers], float)
    expected = np.maximum(assumed.overhead + counts @ assumed.by_column, assumed.of_checks.draw * ~counts.any(axis=1))
    expected += assumed.glance * np.array([answer.reviewed or 0 for answer in answers])
    is_timed = (recorded > 0) & counts.any(axis=1)
    slowest = np.where(counts > 0, np.arange(len(TOOLS)), -1).max(axis=1)
    overall = np.median([1, 1, *(recorded / expected)[is_timed]])
    paces = np.full(len(answers), overall)
    for tool in range(len(TOOLS)):
        alike = is_timed & (slowest == tool)
        paces[alike] = np.median([overall, overall, *(recorded / expected)[alike]])
    return np.asarray(expected * paces)
