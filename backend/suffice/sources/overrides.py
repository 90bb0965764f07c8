"""What an admin states about single images: their objects, their prices, and pinned tools and counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from suffice.errors import SufficeError
from suffice.sources.table import CsvTable, read_table
from suffice.tools import TOOLS

COLUMNS = "objects", *(f"{tool}_seconds" for tool in TOOLS.names), "pin_tool", "pin_annotators"


@dataclass(frozen=True)
class Overrides:
    cells: np.ndarray  # a column for each of COLUMNS; NaN where nothing is stated

    @classmethod
    def none(cls, count: int) -> "Overrides":
        return cls(np.full((count, len(COLUMNS)), np.nan))

    @classmethod
    def of(cls, sheet: CsvTable) -> "Overrides":
        objects = sheet.numbers("objects", 0, 100_000, required=False)
        seconds = [sheet.numbers(f"{tool}_seconds", 0.01, 1e6, required=False) for tool in TOOLS.names]
        tool = sheet.choices("pin_tool", TOOLS.names, required=False)
        annotators = sheet.numbers("pin_annotators", 0, 100, required=False)
        for row in np.flatnonzero(annotators % 1 > 0)[:1]:
            raise sheet.refuse(row, f"pin_annotators is {annotators[row]:g}, not a whole number.")
        return cls(np.column_stack([objects, *seconds, np.where(tool < 0, np.nan, tool), annotators]))

    @property
    def objects(self) -> np.ndarray:
        return self.cells[:, 0]

    @property
    def seconds(self) -> np.ndarray:
        """N x 3: the price of one whole answer."""
        return self.cells[:, 1:4]

    @property
    def tool(self) -> np.ndarray:
        """An index into TOOLS."""
        return self.cells[:, 4]

    @property
    def annotators(self) -> np.ndarray:
        return self.cells[:, 5]

    def updated(self, path: Path, names: Sequence[str]) -> "Overrides":
        """With every cell that the file fills."""
        sheet = read_table(path, ("image",), COLUMNS)
        if len(sheet.columns) == 1:
            raise SufficeError(f"{path} has none of the columns {', '.join(COLUMNS)}.")
        rows, index = [], {name: row for row, name in enumerate(names)}
        for row, name in enumerate(sheet.unique("image")):
            if name not in index:
                raise sheet.refuse(row, f"there is no image {name!r}. Name it as the plan does, like {names[0]!r}.")
            rows.append(index[name])
        cells, stated = self.cells.copy(), Overrides.of(sheet).cells
        cells[rows] = np.where(np.isnan(stated), cells[rows], stated)
        return Overrides(cells)
