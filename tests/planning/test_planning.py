from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from suffice import SufficeError
from suffice.domain.tasks import Answer
from suffice.planning import options
from suffice.planning.curve import curve
from suffice.planning.plan import Target
from suffice.store.applied_plan import Work
from suffice.tools import TOOLS
from tests.support.plans import AMBIGUOUS, EASY, HARD, MEDIUM, assignments, choices, forecast_of, plan


def varied(count):
    return [forecast_of(draw[0], *sorted(draw[1:])) for draw in np.random.default_rng(0).random((count, 3))]


def test_each_task_gets_the_tool_that_it_needs_and_the_best_return_goes_first():
    made = plan([HARD, EASY, MEDIUM], 54 + 7 + 20)
    assert choices(made) == [("polygon", 1), ("box", 1), ("contour", 1)]
    assert [(each.rank, each.task.id, each.seconds) for each in assignments(made)] == [
        (1, "1", 7),
        (2, "2", 20),
        (3, "0", 54),
    ]


@pytest.mark.parametrize(("team", "expected"), [(1, 1), (2, 2), (3, 3), (40, 5)])
def test_only_ambiguous_tasks_get_more_people_however_large_the_budget(team, expected):
    assert [count for _, count in choices(plan([EASY, AMBIGUOUS], 10**6, annotators=team))] == [1, expected]


@pytest.mark.parametrize("threshold", [0.1, 0.3, 0.5, 0.8, 0.95])
def test_before_any_answer_the_threshold_divides_the_forecasts_themselves(threshold):
    forecasts = [forecast_of(ambiguity, 0.995, 0.995) for ambiguity in (threshold - 0.01, threshold, threshold + 0.01)]
    made = plan(forecasts, 10**6, annotators=3, ambiguity_threshold=threshold)
    assert [count for _, count in choices(made)] == [1, 3, 3]


def test_a_budget_short_of_one_box_each_withholds_the_least_promising():
    made = plan([HARD, EASY, MEDIUM], 15)
    assert [count for _, count in choices(made)] == [0, 1, 1]
    assert (made.outcome.seconds, made.minimum) == (14, 21)


def test_work_done_counts_against_the_budget():
    answers = {0: [Answer("a", ("box",), 7)], 1: [Answer("a", ("contour",), None)], 2: [Answer("a", (), 4, True)]}
    made = plan([EASY] * 4, 7 + 20 + 4 + 7, answers)
    assert (made.spent, made.outcome.seconds) == pytest.approx((31, 7))
    assert [each.task.id for each in assignments(made) if each.is_open] == ["3"]  # the only annotator has skipped 2


def test_a_team_that_is_slower_than_assumed_is_planned_at_its_own_pace():
    answers = {row: [Answer("a", ("box",), 21)] for row in range(10)}
    made = plan([EASY] * 30, 10 * 21 + 100, answers)
    assert made.estimates.prices.by_column == pytest.approx((6, 9, 21, 60, 162))
    assert sum(each.is_open for each in assignments(made)) == 100 // 21


def test_two_answers_by_one_person_are_one_opinion():
    made = plan([AMBIGUOUS], 1000, {0: [Answer("a", ("box",), 7)] * 2}, annotators=3)
    assert (choices(made), made.outcome.seconds) == ([("box", 3)], 2 * 7)


def test_instances_cost_by_their_objects_from_the_setting_until_answers_show():
    settings = {"kind": "instances", "objects": 4, "annotators": 3, "audit_share": 0}
    before = plan([AMBIGUOUS], 10**4, **settings)
    assert (choices(before), before.outcome.seconds) == ([("polygon", 1)], 5 + 4 * 54)
    answers = {i: [Answer("a", ("box",) * 10, 75)] for i in range(5)}
    assert plan([AMBIGUOUS] * 6, 10**4, answers, **settings).outcome.seconds == 5 + 10 * 54


def test_a_task_in_hand_keeps_its_tool_and_is_paid_for_first():
    made = plan([EASY, HARD, EASY], 54 + 7, queue=[Work("1", "polygon", 1)])
    assert [(each.task.id, each.seconds) for each in assignments(made)] == [("1", 54), ("0", 7), ("2", 0)]


def test_work_in_hand_that_the_budget_cannot_cover_is_reported():
    made = plan([EASY, HARD], 10, queue=[Work("1", "polygon", 1)])
    assert (made.outcome.seconds, made.held.at_risk) == (7, 54)


def test_tools_goes_by_the_chance_and_joint_by_the_iou():
    near_miss, gamble = forecast_of(0, 0.3, 0.3, 0.84, 0.84), forecast_of(0, 0.6, 0.6, 0.6, 0.6)
    assert choices(plan([near_miss, gamble], 61, strategy="tools")) == [("polygon", 1), ("box", 1)]
    assert choices(plan([near_miss, gamble], 61, tools=TOOLS.drawing)) == [("box", 1), ("polygon", 1)]
    assert choices(plan([AMBIGUOUS], 999, strategy="tools", annotators=3)) == [("polygon", 1)]


@pytest.mark.parametrize(("balance", "expected"), [(0, [("contour", 1), ("box", 1)]), (1, [("box", 1), ("box", 3)])])
def test_the_balance_trades_quality_for_coverage(balance, expected):
    assert (
        choices(plan([forecast_of(0.1, 0.2, 0.9, 0.7, 0.92), AMBIGUOUS], 28, balance=balance, annotators=3)) == expected
    )


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [
        (28, [("box", 1), ("box", 1), ("box", 1), ("box", 1)]),
        (41 + 14, [("box", 1), ("box", 3), ("contour", 1), ("box", 1)]),
        (41 + 14 + 39, [("box", 1), ("box", 3), ("contour", 1), ("box", 1)]),  # the next in line does not fit
        (41 + 14 + 40, [("box", 1), ("box", 3), ("contour", 3), ("box", 1)]),
        (10**4, [("box", 3), ("box", 3), ("contour", 3), ("box", 1)]),
    ],
)
def test_redundancy_gives_a_fixed_number_more_in_order_of_ambiguity(seconds, expected):
    forecasts = [EASY, AMBIGUOUS, replace(MEDIUM, ambiguity=0.4), replace(EASY, ambiguity=0)]
    assert choices(plan(forecasts, seconds, strategy="redundancy", annotators=8, extra_annotators=2)) == expected


@pytest.mark.parametrize("strategy", ["joint", "tools"])
def test_a_tool_that_is_sure_to_suffice_is_kept_whatever_the_budget(strategy):
    assert choices(plan([forecast_of(0, 1, 1), forecast_of(0, 0.5, 1)], 10**6, strategy=strategy)) == [
        ("box", 1),
        ("contour", 1),
    ]


def test_pins_and_own_prices_hold_and_pins_are_funded_first():
    stated = {0: {"pin_tool": "polygon"}, 1: {"pin_annotators": 2}, 2: {"polygon_seconds": 9}, 3: {"pin_annotators": 0}}
    made = plan([EASY, EASY, HARD, EASY], 54 + 14 + 9, stated=stated, annotators=2)
    assert choices(made) == [("polygon", 1), ("box", 2), ("polygon", 1), ("box", 0)]
    short = plan([EASY, EASY, HARD, EASY], 54 + 14 + 6, stated=stated, annotators=2)
    assert ([count for _, count in choices(short)], short.minimum) == ([1, 2, 0, 0], 54 + 14 + 7)
    with pytest.raises(SufficeError, match="1 is pinned to 2 annotators, and the team has 1"):
        plan([EASY] * 4, 99, stated=stated)


@pytest.mark.parametrize(("target", "seconds"), [(0.5, 21), (0.75, 34), (0.8, 68), (0.95, 81), (1, 162)])
def test_without_corrections_a_target_costs_the_least_that_reaches_it(target, seconds):
    made = plan([EASY, MEDIUM, HARD], Target(target), strategy="tools")
    assert made.budget.seconds == seconds
    assert made.outcome.iou >= target


@pytest.mark.parametrize("count", [3, 60])
@pytest.mark.parametrize("target", [0.5, 0.75, 0.8, 0.9, 0.95, 0.99])
def test_a_targets_budget_reaches_it(count, target):
    forecasts = [EASY, MEDIUM, HARD, *varied(count - 3)]
    quote = plan(forecasts, Target(target))
    assert quote.outcome.iou >= target - 1e-9
    assert plan(forecasts, quote.budget.seconds).outcome.iou >= target - 1e-9


def test_foreseen_corrections_make_a_target_cheaper():
    with_them, without = (plan(varied(200), Target(0.9), strategy=name) for name in ("joint", "tools"))
    assert with_them.foreseen > 0 == without.foreseen
    assert with_them.budget.seconds < without.budget.seconds


def test_a_target_counts_the_masks_that_exist():
    answers = {0: [Answer("a", ("box",), 5, confidences=(0.8,))]}
    assert choices(plan([EASY, EASY], Target(0.86), answers))[1] == ("box", 1)
    nearly = plan(
        [EASY, EASY], Target(0.87), answers, tools=TOOLS.drawing
    )  # a correction pays better, but is more than is needed
    assert ([work.tool for work in nearly.queue], nearly.foreseen) == (["contour"], 0)
    assert choices(plan([EASY, EASY], Target(0.9), answers, strategy="tools"))[1] == ("polygon", 1)
    with pytest.raises(SufficeError, match=r"allow 0\.9 at most"):
        plan([EASY, EASY], Target(0.95), answers, strategy="tools")
    assert [work.task for work in plan([EASY, EASY], Target(0.95), answers).queue if work.follow_up] == ["0"]


def test_only_doubtful_masks_are_paid_for_and_the_worst_go_first():
    made = plan([EASY] * 4, None, prelabels={0: (0.9, 0.95), 1: (0.9, 0.7, 0.7), 2: (0.2, 0.9), 3: ()}, annotators=3)
    assert [(a.task.id, a.seconds, a.settled) for a in assignments(made)] == [
        ("2", 20, False),
        ("1", 40, False),
        ("0", 0, True),
        ("3", 0, True),
    ]


@pytest.mark.parametrize("strategy", ["joint", "tools", "redundancy"])
def test_the_curve_passes_through_the_plans(strategy):
    forecasts, settings = varied(40), {"strategy": strategy, "annotators": 3, "audit_share": 0}
    made = plan(forecasts, 900, **settings)
    found = curve(made.demand, made.strategy)
    assert len(found.seconds) == 70
    for point in 0, 20, 45, 69:
        outcome = plan(forecasts, float(found.seconds[point]) + 1e-6, **settings).outcome
        assert (outcome.iou, outcome.coverage) == pytest.approx((found.iou[point], found.coverage[point]))
    assert found.seconds[-1] == pytest.approx(plan(forecasts, 10**6, **settings).total)


@pytest.mark.parametrize("goal", [2000 * 9, 2000 * 15, 2000 * 30, 2000 * 200, Target(0.85), Target(0.95)])
def test_a_batch_that_is_solved_by_way_of_a_sample_gets_the_same_value(goal, monkeypatch):
    forecasts = varied(2000)
    whole = plan(forecasts, goal, annotators=3)
    monkeypatch.setattr(options, "SAMPLE", 30)
    monkeypatch.setattr(options, "LONGEST_TABLE", 300)
    narrowed = plan(forecasts, goal, annotators=3)
    assert narrowed.total == pytest.approx(whole.total, rel=1e-3)
    assert narrowed.outcome.iou == pytest.approx(whole.outcome.iou, abs=2e-4)
    assert narrowed.allocation.gap < 1e-3


chance = st.floats(0, 1)
answer = st.builds(
    Answer,
    st.sampled_from("abcd"),
    st.tuples(st.sampled_from(TOOLS.names)),
    st.none() | st.floats(0, 60),
    st.booleans(),
)
cells = {"objects": st.integers(0, 5), "box_seconds": st.floats(1, 99), "pin_tool": st.sampled_from(TOOLS.names)}
task = st.tuples(
    st.none() | st.builds(forecast_of, chance, chance, chance),
    st.lists(answer, max_size=2),
    st.none() | st.tuples(st.sampled_from([*TOOLS.drawing, "check"]), st.integers(1, 3)),
    st.fixed_dictionaries({}, optional=cells),
)


@given(
    st.lists(task, min_size=1, max_size=8),
    st.floats(0, 900),
    st.integers(1, 4),
    st.sampled_from(["foreground", "instances"]),
    st.sampled_from(["joint", "tools", "redundancy"]),
)
def test_every_plan_keeps_to_the_budget_the_team_and_the_pins(tasks, seconds, team, kind, strategy):
    forecasts, answers, held, stated = zip(*tasks, strict=True)
    in_hand = [Work(str(row), *work) for row, work in enumerate(held) if work]
    settings = {"annotators": team, "kind": kind, "strategy": strategy}
    made = plan(forecasts, seconds, dict(enumerate(answers)), in_hand, [0], dict(enumerate(stated)), **settings)

    spent = made.spent
    assert made.planned + made.foreseen <= max(0, seconds - spent) + 1e-6
    assert sum(each.seconds for each in assignments(made)) == pytest.approx(spent + made.planned)
    assert [each.rank for each in assignments(made)] == list(range(1, len(tasks) + 1))
    served = [each.is_open for each in assignments(made)]
    assert served == sorted(served, reverse=True)
    for each in assignments(made):
        assert each.task.answered <= each.annotators <= max(team, each.task.answered)
        assert each.forecast or not each.is_open
        is_skipped = made.estimates.free(each.task.answers) <= 0
        assert each.annotators or is_skipped or not each.forecast or seconds < made.minimum
        pinned = stated[int(each.task.id)].get("pin_tool", each.tool)
        assert each.tool == pinned or (TOOLS[each.tool].draws and not TOOLS[pinned].draws)
