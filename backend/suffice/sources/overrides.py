"""What an admin states about single images: their objects, their prices, and pinned tools and counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from suffice.errors import SufficeError
from suffice.sources.table import CsvTable, read_table
from suffice.store.applied_plan import StatedCells
from suffice.tools import TOOLS, Tool

COLUMNS = "objects", *(f"{tool}_seconds" for tool in TOOLS.names), "pin_tool", "pin_annotators"


@dataclass(frozen=True)
class Overrides:
    """A row for each image, with NaN where nothing is stated."""

    cells: np.ndarray  # a column for each of COLUMNS. A pinned tool is given by its own column in the table of tools
    pinned_tool: Tool | None = None  # for every image that is not pinned to another

    @classmethod
    def none(cls, count: int) -> "Overrides":
        return cls(np.full((count, len(COLUMNS)), np.nan))

    @classmethod
    def of(cls, table: CsvTable) -> "Overrides":
        """Read the override columns of a CSV. Any of them may be missing."""
        objects = table.numbers("objects", 0, 100_000, required=False)
        seconds = [table.numbers(f"{tool}_seconds", 0.01, 1e6, required=False) for tool in TOOLS.names]
        tool = table.choices("pin_tool", TOOLS.names, required=False)
        annotators = table.numbers("pin_annotators", 0, 100, required=False)
        if (annotators % 1 > 0).any():
            row = int(np.argmax(annotators % 1 > 0))
            raise table.refuse(row, f"pin_annotators is {annotators[row]:g}, not a whole number.")
        return cls(np.column_stack([objects, *seconds, np.where(tool < 0, np.nan, tool), annotators]))

    @property
    def objects(self) -> np.ndarray:
        return self.cells[:, COLUMNS.index("objects")]

    @property
    def seconds(self) -> np.ndarray:
        """Return the price of one whole answer, by image and tool."""
        first = COLUMNS.index(f"{TOOLS.names[0]}_seconds")
        return self.cells[:, first : first + len(TOOLS)]

    @cached_property
    def tool(self) -> np.ndarray:
        """Return the column of each image's pinned tool."""
        own = self.cells[:, COLUMNS.index("pin_tool")]
        return np.nan_to_num(own, nan=TOOLS.index(self.pinned_tool)) if self.pinned_tool else own

    @property
    def annotators(self) -> np.ndarray:
        return self.cells[:, COLUMNS.index("pin_annotators")]

    def by_row(self) -> dict[int, StatedCells]:
        """Return the cells that are stated, in the form in which they are remembered."""
        stated: dict[int, dict[str, float | str]] = {}
        for row, place in np.argwhere(~np.isnan(self.cells)).tolist():
            column, value = COLUMNS[place], float(self.cells[row, place])
            stated.setdefault(row, {})[column] = TOOLS.names[int(value)] if column == "pin_tool" else value
        return dict(stated)

    def with_cells(self, by_row: Mapping[int, StatedCells]) -> "Overrides":
        """Return the overrides with those cells too. One about a tool that is no longer installed is left out."""
        cells = self.cells.copy()
        for row, stated in by_row.items():
            for column, value in stated.items():
                if value in TOOLS.names:
                    cells[row, COLUMNS.index(column)] = TOOLS.names.index(value)
                elif column in COLUMNS and not isinstance(value, str):
                    cells[row, COLUMNS.index(column)] = value
        return replace(self, cells=cells)

    def with_file(self, path: Path, names: Sequence[str]) -> "Overrides":
        """Return the overrides with every cell that the file fills. `names` are the images', in order."""
        table = read_table(path, ("image",), COLUMNS)
        if len(table.columns) == 1:
            raise SufficeError(f"{path} has none of the columns {', '.join(COLUMNS)}.")
        rows, index = [], {name: row for row, name in enumerate(names)}
        for row, name in enumerate(table.unique("image")):
            if name not in index:
                raise table.refuse(row, f"there is no image {name!r}. Name it as the plan does, like {names[0]!r}.")
            rows.append(index[name])
        cells, stated = self.cells.copy(), Overrides.of(table).cells
        cells[rows] = np.where(np.isnan(stated), cells[rows], stated)
        return replace(self, cells=cells)
