import numpy as np
import pytest

from suffice.evaluate.comparison import OURS, Comparison, Guesses
from suffice.evaluate.tools import PAPER, EngineResults, ToolResult
from suffice.reports.evaluation import tool_tables
from suffice.settings import Settings
from tests.support.tools import LASSO, install_tool


def foreseen(sufficed):
    """Return the result of a tool for which both methods foresee which masks suffice."""
    guesses = Guesses(sufficed * 1.0, sufficed * 1.0, sufficed)
    rows = len(sufficed)
    comparison = Comparison("?", np.full(rows, "set"), np.arange(rows), sufficed, {OURS: guesses, PAPER: guesses})
    return ToolResult(comparison, np.where(sufficed, 0.9, 0.5), {"colour": 1})


def test_the_papers_experiments_have_its_three_tools_at_their_prices_beside_a_fourth(monkeypatch):
    box, contour = np.array([[1, 0, 0, 0] * 5, [1, 1, 0, 0] * 5], bool)
    results = EngineResults("grabcut", {"box": foreseen(box), "contour": foreseen(contour)})
    settings = Settings(contour_seconds=25)
    with_three = tool_tables(results, settings)
    install_tool(monkeypatch, LASSO)
    assert tool_tables(results, settings) == with_three
    cascade = dict(with_three)["grabcut: the cascade"]
    assert cascade[0]["seconds"] == pytest.approx((7 + 25 + 54 + 54) / 4)
