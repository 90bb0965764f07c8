import pytest
from hypothesis import given
from hypothesis import strategies as st

from suffice import SufficeError
from suffice.domain.budget import duration, parse_budget


@pytest.mark.parametrize("text", ["90m", "1h30m", "1.5h", " 1 H 30 min ", "5400s", "30usd", "$30", "30 EUR", "€30.00"])
def test_time_and_money_are_read(text):
    assert parse_budget(text, hourly_rate=20).seconds == 5400


@given(st.integers(0, 10**8))
def test_printed_durations_read_back(seconds):
    assert parse_budget(duration(seconds), None).seconds == seconds


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("120", "no unit, so it is unclear"),
        ("120usd", "--hourly-rate"),
        ("1,200usd", "comma"),
        *[(text, "cannot be read") for text in ("", "-5m", "1h30", "10day", "1 5h", "infh", "1.2.3h", "5usd3m")],
    ],
)
def test_unclear_budgets_are_refused(text, message):
    with pytest.raises(SufficeError, match=message):
        parse_budget(text, None)
