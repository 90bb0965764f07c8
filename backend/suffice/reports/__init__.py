"""Results in the forms that people read."""

from typing import NamedTuple


class ResultTable(NamedTuple):
    """A table that a command prints, or gives as JSON under its title."""

    title: str
    rows: list[dict[str, object]]  # each with the same keys
