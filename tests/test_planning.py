import pytest
from hypothesis import given
from hypothesis import strategies as st

from suffice.plan.budget import Budget
from suffice.projects import TOOLS, Answer, Forecast, Task
from suffice.schedule.planning import InHand, make_plan
from suffice.settings import Settings

EASY, MEDIUM, HARD = Forecast(0.1, 0.95, 0.96), Forecast(0.1, 0.2, 0.9), Forecast(0.1, 0.05, 0.1)
AMBIGUOUS = Forecast(0.9, 0.95, 0.96)


def plan(forecasts, seconds, answers=None, in_hand=None, **settings):
    tasks = [Task(str(i), str(i), "", tuple((answers or {}).get(i, ()))) for i in range(len(forecasts))]
    known = {task: forecast for task, forecast in zip(tasks, forecasts, strict=True) if forecast}
    return make_plan(tasks, known, Budget(seconds), Settings(**settings), in_hand)


def choices(made):
    return [(each.tool, each.annotators) for each in sorted(made.assignments, key=lambda each: int(each.task.id))]


def test_each_task_gets_the_tool_that_it_needs_and_the_best_return_goes_first():
    made = plan([HARD, EASY, MEDIUM], 54 + 7 + 20)
    assert choices(made) == [("polygon", 1), ("box", 1), ("contour", 1)]
    assert [(each.rank, each.task.id, each.seconds) for each in made.assignments] == [
        (1, "1", 7),
        (2, "2", 20),
        (3, "0", 54),
    ]


@pytest.mark.parametrize(("team", "expected"), [(1, 1), (2, 2), (3, 3), (40, 5)])
def test_only_ambiguous_tasks_get_more_people_however_large_the_budget(team, expected):
    assert [count for _, count in choices(plan([EASY, AMBIGUOUS], 10**6, annotators=team))] == [1, expected]


def test_a_budget_short_of_one_box_each_withholds_the_least_promising():
    made = plan([HARD, EASY, MEDIUM], 15)
    assert [count for _, count in choices(made)] == [0, 1, 1]
    assert (made.planned, made.minimum) == (14, 21)


def test_work_done_counts_against_the_budget():
    answers = {0: [Answer("a", ("box",), 30)], 1: [Answer("a", ("contour",), None)], 2: [Answer("a", (), 4, True)]}
    made = plan([EASY] * 4, 30 + 20 + 4 + 7, answers)
    assert (made.spent, made.planned) == (54, 7)
    assert [each.task.id for each in made.assignments if each.is_open] == ["2"]


def test_two_answers_by_one_person_are_one_opinion():
    made = plan([AMBIGUOUS], 1000, {0: [Answer("a", ("box",), 5)] * 2}, annotators=3)
    assert (choices(made), made.planned) == ([("polygon", 3)], 2 * 54)


def test_instances_cost_by_their_objects_from_the_setting_until_answers_show():
    settings = {"kind": "instances", "objects": 4, "annotators": 3}
    before = plan([AMBIGUOUS], 10**4, **settings)
    assert (choices(before), before.planned) == ([("polygon", 1)], 5 + 4 * 54)
    answers = {i: [Answer("a", ("box",) * 10, 1)] for i in range(5)}
    assert plan([AMBIGUOUS] * 6, 10**4, answers, **settings).planned == 5 + 10 * 54


def test_a_task_in_hand_keeps_its_tool_and_is_paid_for_first():
    made = plan([EASY, HARD, EASY], 54 + 7, in_hand={"1": InHand("polygon", 1)})
    assert [(each.task.id, each.seconds) for each in made.assignments] == [("1", 54), ("0", 7), ("2", 0)]


def test_work_in_hand_that_the_budget_cannot_cover_is_reported():
    made = plan([EASY, HARD], 10, in_hand={"1": InHand("polygon", 1)})
    assert (made.planned, made.at_risk) == (7, 54)


chance = st.floats(0, 1)
answer = st.builds(
    Answer, st.sampled_from("abcd"), st.tuples(st.sampled_from(TOOLS)), st.none() | st.floats(0, 60), st.booleans()
)
task = st.tuples(
    st.none() | st.builds(Forecast, chance, chance, chance, st.none() | st.integers(0, 5)),
    st.lists(answer, max_size=2),
    st.none() | st.builds(InHand, st.sampled_from(TOOLS), st.integers(1, 3)),
)


@given(
    st.lists(task, min_size=1, max_size=8),
    st.floats(0, 900),
    st.integers(1, 4),
    st.sampled_from(["foreground", "instances"]),
)
def test_every_plan_keeps_to_the_budget_and_the_team(tasks, seconds, team, kind):
    forecasts, answers, held = zip(*tasks, strict=True)
    in_hand = {str(index): each for index, each in enumerate(held) if each}
    made = plan(forecasts, seconds, dict(enumerate(answers)), in_hand, annotators=team, kind=kind)

    assert made.planned <= max(0, seconds - made.spent) + 1e-6
    assert sum(each.seconds for each in made.assignments) == pytest.approx(made.spent + made.planned)
    assert [each.rank for each in made.assignments] == list(range(1, len(tasks) + 1))
    served = [each.is_open for each in made.assignments]
    assert served == sorted(served, reverse=True)
    for each in made.assignments:
        assert each.task.answered <= each.annotators <= max(team, each.task.answered)
        assert each.forecast or not each.is_open
        assert each.annotators or not each.forecast or seconds < made.minimum
