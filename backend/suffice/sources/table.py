"""CSV files, as they come back from a spreadsheet and as they may safely go into one.

A table is held by its columns, since it may have a million rows.
"""

import csv
import io
import math
import re
from array import array
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.dtypes import StringDType

from suffice.errors import SufficeError
from suffice.runtime.files import read_text

# A spreadsheet runs a cell that starts with one of these signs, and readers trim spaces.
# A leading apostrophe keeps the cell as it is.
_FORMULA = re.compile(r"'*[=+\-@\s]")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_EMPTY, _UNKNOWN = -1, -2  # in place of the index of a choice
HEAD = 100  # rows, among which the header must be
LONGEST_CELL = 1 << 30  # a data: URL holds a whole image
BLOCK = 100_000  # cells that are gathered before they go into an array, where they take a quarter of the memory


class NoHeader(SufficeError):
    """No line names the columns that were asked for."""


@dataclass(frozen=True)
class CsvTable:
    """The cells of a CSV file, by column. Its methods read one column, and name the line of any mistake."""

    path: Path
    columns: dict[str, np.ndarray]  # of texts, by name, in lower case and with underscores
    titles: dict[str, str]  # each column's name as it was written
    lines: Sequence[int]  # each row's line in the file
    delimiter: str

    def __len__(self) -> int:
        return len(self.lines)

    def refuse(self, row: int, problem: str) -> SufficeError:
        """Return the error to raise for a problem in that row, which names the row's line."""
        return SufficeError(f"{self.path}, line {self.lines[row]}: {problem}")

    def texts(self, column: str, required: bool = True) -> list[str]:
        """Return a column's cells, without the apostrophes that keep a spreadsheet from running them."""
        cells = self._cells(column, required)
        return [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in cells]

    def numbers(self, column: str, low: float, high: float, required: bool = True) -> np.ndarray:
        """Return a column's numbers, with NaN for an empty cell. Refuse any that lies outside `low` to `high`."""
        if column not in self.columns and not required:
            return np.full(len(self), np.nan)
        cells = cache(lambda: self._cells(column, required))
        try:
            values: np.ndarray = np.nan_to_num(self.columns[column].astype(float), nan=np.inf, posinf=np.inf)
        except (KeyError, ValueError):  # some cell is missing, empty, or as a spreadsheet wrote it
            values = np.fromiter(map(lru_cache(1 << 16)(_number), cells()), float, len(self))
        is_outside = (values < low) | (values > high)
        if is_outside.any():
            row = int(is_outside.argmax())
            raise self.refuse(row, f"{column} is {cells()[row]!r}, not a number from {low:g} to {high:g}.")
        if high >= 1000 and self.delimiter != ";":  # semicolons mean that commas are decimal
            for row, cell in enumerate(cells()):
                if "," in cell and _THOUSANDS.fullmatch(cell):
                    raise self.refuse(row, f"the comma in {column}, {cell!r}, is unclear. Write 1200 or 1.2.")
        return values

    def choices(self, column: str, allowed: Sequence[str], required: bool = True) -> np.ndarray:
        """Return each cell's index in `allowed`, whatever its letter case, or -1 for an empty cell."""
        if column not in self.columns and not required:
            return np.full(len(self), _EMPTY)
        cells = self._cells(column, required)
        indices = {name: index for index, name in enumerate(allowed)} | {"": _EMPTY}
        found = np.array([indices.get(cell.lower(), _UNKNOWN) for cell in cells], int)
        is_unknown = found == _UNKNOWN
        if is_unknown.any():
            row = int(is_unknown.argmax())
            raise self.refuse(row, f"{column} is {cells[row]!r}. Write {', '.join(allowed[:-1])} or {allowed[-1]}.")
        return found

    def unique(self, column: str) -> list[str]:
        """Return a column's texts, and refuse one that is repeated."""
        names = self.texts(column)
        if len(set(names)) < len(names):  # this test is far quicker than the search
            first_lines: dict[str, int] = {}
            for row, name in enumerate(names):
                if name in first_lines:
                    problem = f"{name!r} is listed twice, first on line {first_lines[name]}. Keep one of the rows."
                    raise self.refuse(row, problem)
                first_lines[name] = self.lines[row]
        return names

    def _cells(self, column: str, required: bool) -> list[str]:
        cells = list(map(str.strip, self.columns[column].tolist())) if column in self.columns else [""] * len(self)
        if required and "" in cells:
            raise self.refuse(cells.index(""), f"{column} is empty.")
        return cells


def read_table(path: Path, required: Sequence[str], optional: Collection[str] | None = ()) -> CsvTable:
    """Read the rows under the first line that names every `required` column, in any order or letter case.

    Of the other columns, the `optional` ones are kept; with None, all of them.
    """
    text = read_text(path, "CSV UTF-8")
    csv.field_size_limit(LONGEST_CELL)
    for delimiter in ",;\t":
        rows = _rows(path, text, delimiter)
        for line, titles in islice(rows, HEAD):
            header = list(map(column_name, titles))
            if set(required) <= set(header):
                if repeated := [name for name in header if name and header.count(name) > 1]:
                    raise SufficeError(f"{path}, line {line}: two columns are called {repeated[0]}. Remove one.")
                kept = [name for name in header if name and (optional is None or name in (*required, *optional))]
                columns, lines = _columns(path, rows, titles, [header.index(name) for name in kept])
                written = dict(zip(header, map(str.strip, titles), strict=True))
                return CsvTable(path, dict(zip(kept, columns, strict=True)), written, lines, delimiter)
    raise NoHeader(f"{path} has no header line with the columns {', '.join(required)}.")


def format_table(columns: Mapping[str, Iterable[object]]) -> str:
    """Return columns as CSV that is safe to open in a spreadsheet.

    An array is written as it is, so it must hold nobody's text.
    """
    cells = [column.tolist() if isinstance(column, np.ndarray) else _inert(column) for column in columns.values()]

    def written(quoting: int) -> str:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n", quoting=quoting)  # type: ignore[arg-type]
        writer.writerow(columns)
        writer.writerows(zip(*cells, strict=True))
        return text.getvalue()

    # With Unix line ends, the writer would leave a carriage return in a cell unquoted.
    plain = written(csv.QUOTE_MINIMAL)
    return written(csv.QUOTE_ALL) if "\r" in plain else plain


def format_row(cells: Iterable[object]) -> str:
    """Return one line of CSV, for a table that is written as it grows."""
    text = io.StringIO()
    csv.writer(text).writerow(_inert(cells))
    return text.getvalue().removesuffix("\r\n") + "\n"


def column_name(title: str) -> str:
    """Return a column's title in lower case and with underscores."""
    return re.sub(r"[\s-]+", "_", title.strip().lower())


def _inert(cells: Iterable[object]) -> list[object]:
    """Put an apostrophe before each cell that a spreadsheet would run or trim."""
    return [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in cells]


def _rows(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's line number and cells, and then an empty row."""
    reader = csv.reader(io.StringIO(f"{text}\n\n", newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, cells
    except csv.Error as error:
        raise SufficeError(f"{path}, line {reader.line_num}: {error}.") from error


def _columns(
    path: Path, rows: Iterator[tuple[int, list[str]]], titles: list[str], kept: list[int]
) -> tuple[list[np.ndarray], Sequence[int]]:
    """Return the `kept` columns, and the line number of each row.

    Empty rows are passed over, and so is a repeat of the header where two files were joined.
    """
    blocks: list[np.ndarray] = []
    flat: list[str] = []
    lines = array("q")
    width = len(titles)
    key_column = kept[0]  # one cell tells most rows from empty ones and from the header
    key_title = titles[key_column].strip()
    cells: list[str] = []
    for line, cells in rows:
        if len(cells) != width:
            if "".join(cells[width:]).strip():
                raise SufficeError(
                    f"{path}, line {line} has more cells than the header. Quote any cell that holds a comma."
                )
            cells = (cells + [""] * width)[:width]
        key = cells[key_column].strip().lstrip("\ufeff")
        is_header = key == key_title and list(map(str.strip, cells[1:])) == list(map(str.strip, titles[1:]))
        if not is_header and (key or "".join(cells).strip()):
            flat += cells
            lines.append(line)
        if len(flat) >= BLOCK:
            blocks.append(np.array(flat, StringDType()))
            flat = []
    if any(cells):  # the empty line that ends the text went into a cell
        last_whole_line = lines[-2] if len(lines) > 1 else 1
        raise SufficeError(f"{path}: a quotation mark after line {last_whole_line} is never closed.")
    blocks.append(np.array(flat, StringDType()))
    return [np.concatenate([block[index::width] for block in blocks]) for index in kept], lines


def _number(cell: str) -> float:
    """Read a number that may have a decimal comma or a percent sign.

    An empty cell gives NaN. What is no number gives infinity, which lies in no range.
    """
    if not cell:
        return math.nan
    try:
        value = float(cell.removesuffix("%").replace(",", "."))
    except ValueError:
        return math.inf
    if math.isnan(value):
        return math.inf
    return value / 100 if cell.endswith("%") else value
