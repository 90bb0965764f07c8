"""Writing several amounts of work so that they add up, although each is rounded."""

from collections.abc import Mapping

import numpy as np

from suffice.domain.budget import Budget


def adding_up(budget: Budget, parts: Mapping[str, float]) -> dict[str, str]:
    """Describe each part, without its sign. The running totals are rounded, so the parts add up to their rounded sum.

    >>> adding_up(Budget(10), {"a": 3.4, "b": 3.3, "c": 3.3})
    {'a': '3s', 'b': '4s', 'c': '3s'}
    """
    totals = np.cumsum([0, *parts.values()])
    seconds = np.abs(np.diff(totals.round()))
    money = np.abs(np.diff([round(budget.money(total), 2) for total in totals.tolist()]))
    return dict(zip(parts, map(budget.describe, seconds.tolist(), money.tolist()), strict=True))
