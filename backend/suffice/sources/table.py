"""CSV files, as they come back from a spreadsheet and as they may safely go into one."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from suffice.errors import SufficeError

# A spreadsheet runs a cell that starts with one of these signs, and readers trim spaces.
# A leading apostrophe keeps the cell as it is.
_FORMULA = re.compile(r"'*[=+\-@\s]")


@dataclass(frozen=True)
class Row:
    place: str  # file and line, for messages
    cells: dict[str, str]

    def text(self, column: str) -> str:
        cell = self.cells.get(column, "")
        if not cell:
            raise SufficeError(f"{self.place}: {column} is empty.")
        return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell

    def number(self, column: str, low: float, high: float) -> float:
        cell = self.text(column)
        try:
            value = float(cell.replace(",", ".").removesuffix("%")) / (100 if cell.endswith("%") else 1)
        except ValueError:
            value = math.nan
        if not low <= value <= high:
            raise SufficeError(f"{self.place}: {column} is {cell!r}, not a number from {low:g} to {high:g}.")
        return value


def read_table(path: Path, columns: Sequence[str]) -> list[Row]:
    """The rows under the first line that names every one of `columns`, in any order or letter case."""
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise SufficeError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from error
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        try:
            lines = [(f"{path}, line {reader.line_num}", cells) for cells in reader]
        except csv.Error as error:
            raise SufficeError(f"{path}, line {reader.line_num}: {error}.") from error
        for index, (place, cells) in enumerate(lines):
            header = _names(cells)
            if set(columns) <= set(header):
                if repeated := [name for name in header if name and header.count(name) > 1]:
                    raise SufficeError(f"{place}: two columns are called {repeated[0]}. Remove one.")
                return _rows(header, lines[index + 1 :])
    raise SufficeError(f"{path} has no header line with the columns {', '.join(columns)}.")


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [[f"'{c}" if isinstance(c, str) and _FORMULA.match(c) else str(c) for c in row] for row in rows]
    # With Unix line ends, the writer would leave a carriage return in a cell unquoted.
    has_return = any("\r" in cell for row in cells for cell in row)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL if has_return else csv.QUOTE_MINIMAL)
    writer.writerows([header, *cells])
    return text.getvalue()


def _names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in cells]


def _rows(header: list[str], lines: list[tuple[str, list[str]]]) -> list[Row]:
    rows = []
    for place, padded in lines:
        cells = [cell.strip() for cell in padded]
        if any(cells[len(header) :]):
            raise SufficeError(f"{place} has more cells than the header. Quote any cell that holds a comma.")
        if any(cells) and _names(cells) != header:
            rows.append(Row(place, dict(zip(header, cells, strict=False))))
    return rows
