"""A simulated team, whose true prices are known, annotates the pilot."""

import numpy as np
import pytest

from suffice.domain.tasks import Answer
from suffice.planning.pilot import sample
from suffice.planning.plan import Target
from suffice.planning.quote import ranges
from suffice.reports.plan import summary
from suffice.tools import TOOLS
from tests.support.plans import EASY, HARD, MEDIUM, assignments, drawing, plan

FORECASTS = [EASY, MEDIUM, HARD] * 400
TRUE_SECONDS = {"box": 4, "contour": 30, "polygon": 80}
TRUE_OVERHEAD, TRUE_OBJECTS, SHORTFALL = 12, 3, 0.04


def usual(tool):
    return np.mean([forecast.iou(tool) for forecast in FORECASTS[:3]])


def annotate(random, row):
    tool = TOOLS.drawing[row % 3]
    objects = 1 + random.poisson(TRUE_OBJECTS - 1)
    seconds = (TRUE_OVERHEAD + objects * TRUE_SECONDS[tool]) * random.gamma(10, 0.1)
    sure = None if tool == "polygon" else usual(tool) - SHORTFALL
    confidences = [sure and sure + random.normal(0, 0.03) for _ in range(objects)]
    return [Answer("a", (tool,) * objects, seconds, confidences=tuple(confidences))]


def after_pilot(goal, seed=0, done=200, size=200, stated=None):
    random = np.random.default_rng(seed)
    rows = random.permutation(len(FORECASTS))[:size].tolist()
    return plan(
        FORECASTS,
        goal,
        {row: annotate(random, row) for row in rows[:done]},
        sample=rows,
        stated=stated,
        kind="instances",
    )


def test_the_sample_is_spread_out_and_a_larger_one_extends_it():
    names = [f"{number}.jpg" for number in range(1000)]
    chosen = sample(names, 200)
    assert 420 < np.mean(chosen) < 580 and sample(names, 50) == chosen[:50]
    assert [999 - row for row in sample(names[::-1], 200)] == chosen


def test_the_pilot_is_served_and_funded_first():
    made = plan(FORECASTS, 21, sample=[5, 2])
    assert [each.task.id for each in assignments(made) if each.is_open] == ["5", "2", "0"]
    assert ranges(made) is None and "Assumed: 7 s a box" in summary(made)


def test_the_pilot_measures_objects_seconds_and_confidence():
    made = after_pilot(10**6)
    assert made.estimates.prices.objects == pytest.approx(TRUE_OBJECTS, rel=0.1)
    assert drawing(made.estimates.prices.per_answer(np.array([3]))[0]) == pytest.approx([24, 102, 252], rel=0.12)
    assert drawing(made.replicas.shift[0]) == pytest.approx([-SHORTFALL, -SHORTFALL, 0], abs=0.01)
    assert drawing(made.demand.iou[0])[0] == pytest.approx(usual("box") - SHORTFALL, abs=0.01)
    assert drawing(made.demand.chance[0])[0] < np.mean([forecast.chance("box") for forecast in FORECASTS[:3]])
    assert "Measured on 200 of the pilot's 200 tasks" in summary(made) and "Assumed" not in summary(made)


@pytest.mark.slow
def test_the_range_holds_the_true_cost_about_nine_times_in_ten():
    held, pins = [], {row: {"pin_tool": TOOLS.drawing[row % 3]} for row in range(len(FORECASTS))}
    for seed in range(60):
        made, random = after_pilot(None, seed, done=60, stated=pins), np.random.default_rng(1000 + seed)
        rest = sum(annotate(random, row)[0].seconds for row in np.flatnonzero(made.allocation.added))
        low, high = ranges(made).seconds
        held.append(low <= made.spent + rest <= high)
    assert 0.78 <= np.mean(held) < 1


@pytest.mark.slow
def test_a_targets_range_narrows_as_the_pilot_goes_on():
    assert after_pilot(Target(0.93), done=19).replicas is None
    early, late = (ranges(after_pilot(Target(0.93), done=done)).seconds for done in (20, 200))
    assert np.ptp(late) < 0.75 * np.ptp(early)  # the price of clicks stays unmeasured


def test_a_break_is_paid_for_but_sets_no_price_and_unused_tools_follow_the_teams_pace():
    answers = {row: [Answer("a", ("box",), 14)] for row in range(39)} | {39: [Answer("a", ("box",), 50_000)]}
    made = plan([EASY] * 100, 10**5, answers, sample=range(40))
    assert made.estimates.prices.by_column == pytest.approx(np.array([2, 3, 7, 20, 54]) * 2)
    assert made.spent == 39 * 14 + 5 * 14 + 600
    assert "no contour or polygon or clicks" in summary(made) and "on 1 task, are taken to include a break" in summary(
        made
    )


def test_answers_without_times_leave_the_prices():
    made = plan([EASY] * 9, 999, {row: [Answer("a", ("box",), None)] for row in range(3)}, sample=range(3))
    assert made.estimates.prices.by_column.tolist() == [2, 3, 7, 20, 54]
