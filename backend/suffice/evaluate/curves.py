"""What a method gives for what it spends."""

from dataclasses import dataclass

import numpy as np

SCHEDULER, PERFECT, PAPER = "Suffice's scheduler", "Perfect knowledge", "The paper's plan"


@dataclass(frozen=True)
class SpendingCurve:
    """The result that one method reaches at each level of spending."""

    spent: np.ndarray
    reached: np.ndarray
    is_line: bool = True  # whether what lies between its points can be had too

    def spent_for(self, wanted: float) -> float | None:
        """Return the least spending that reaches `wanted`, or None if that is out of reach."""
        order = np.argsort(self.spent, kind="stable")
        spent, reached = self.spent[order], self.reached[order]
        if not (reached >= wanted).any():
            return None
        first = int((reached >= wanted).argmax())
        if first == 0 or not self.is_line:
            return float(spent[first])
        between = slice(first - 1, first + 1)
        return float(np.interp(wanted, reached[between], spent[between]))


@dataclass(frozen=True)
class Panel:
    """The curves of several methods on one data set, which make one panel of a plot."""

    dataset: str
    images: int
    measure: str
    curves: dict[str, SpendingCurve]
