"""What a method gives for what it spends."""

from dataclasses import dataclass

import numpy as np

SCHEDULER, PERFECT, PAPER = "Suffice's scheduler", "Perfect knowledge", "The paper's plan"


@dataclass(frozen=True)
class SpendingCurve:
    spent: np.ndarray
    reached: np.ndarray
    is_line: bool = True  # whether what lies between its points can be had too

    def spent_for(self, wanted: float) -> float | None:
        """The least; None if it is out of reach."""
        order = np.argsort(self.spent, kind="stable")
        spent, reached = self.spent[order], self.reached[order]
        if not (reached >= wanted).any():
            return None
        at = int((reached >= wanted).argmax())
        between = np.s_[max(0, at - self.is_line) : at + 1]
        return float(np.interp(wanted, reached[between], spent[between]))


@dataclass(frozen=True)
class Panel:
    """Several methods on one set."""

    dataset: str
    images: int
    measure: str
    curves: dict[str, SpendingCurve]
