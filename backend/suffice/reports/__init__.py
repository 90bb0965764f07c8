"""Results in the forms that people read."""

from typing import NamedTuple


class ResultTable(NamedTuple):
    title: str
    rows: list[dict[str, object]]  # each with the same keys
