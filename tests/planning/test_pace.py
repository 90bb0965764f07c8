import numpy as np
import pytest

from suffice.domain.prices import Prices
from suffice.domain.tasks import Answer
from suffice.planning import pace
from suffice.settings import Settings
from tests.support.plans import drawing

FOREGROUND, INSTANCES = Prices.assumed(Settings()), Prices.assumed(Settings(kind="instances"))


def took(seconds, *tools):
    return Answer("1", tools, seconds)


def test_breaks_do_not_move_a_price():
    answers = [took(3000, "box"), *[took(10, "box")] * 17, took(400, "box"), took(90, "box")]
    assert pace.learn(answers, FOREGROUND, False).tool_seconds["box"] == pytest.approx(10)
    assert pace.learn(answers[:1], FOREGROUND, False) == FOREGROUND


def test_a_tool_that_is_far_slower_than_assumed_is_no_break():
    answers = [took(7, "box")] * 40 + [took(900, "polygon")] * 10
    box, _, polygon = drawing(pace.learn(answers, FOREGROUND, False).by_column)
    assert box == pytest.approx(7, abs=2) and polygon == pytest.approx(900, rel=0.1)
    assert pace.charges(answers, FOREGROUND).sum() == 40 * 7 + 10 * 900


def test_the_overhead_and_each_tool_are_told_apart():
    counts = np.random.default_rng(0).integers(0, 4, (300, 3))
    answers = [took(12 + each @ (4, 25, 40), *np.repeat(["box", "contour", "polygon"], each)) for each in counts]
    found = pace.learn(answers, INSTANCES, per_object=True)
    assert (found.overhead, *drawing(found.by_column)) == pytest.approx((12, 4, 25, 40), rel=0.15)


def test_a_break_is_paid_for_and_a_night_is_not():
    answers = [took(7, "box")] * 5 + [took(300, "box"), took(50_000, "box"), took(None, "contour"), took(-4, "box")]
    assert pace.charges(answers, FOREGROUND).tolist() == [7] * 5 + [300, 5 * 7 + 600, 20, 0]
