"""The forecasts CSV, which `suffice forecast` writes and `suffice plan` reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from suffice.domain.forecasts import Forecast
from suffice.domain.tasks import Task
from suffice.errors import SufficeError
from suffice.sources import overrides
from suffice.sources.overrides import Overrides
from suffice.sources.table import format_table, read_table

PROBABILITIES = "ambiguity", "p_box", "p_contour"
IOUS = "iou_box", "iou_contour"


@dataclass(frozen=True)
class Forecasts:
    """Many images' forecasts, by column. What is not known is NaN: for an unreadable image, everything."""

    names: list[str]
    ambiguity: np.ndarray
    chance: np.ndarray  # N x 2, for a box and a contour
    iou: np.ndarray  # N x 2

    @classmethod
    def of(cls, names: list[str], forecasts: Sequence[Forecast | None]) -> "Forecasts":
        cells = [[getattr(each, name, None) for name in (*PROBABILITIES, *IOUS)] for each in forecasts]
        table = np.array(cells, float)
        return cls(names, table[:, 0], table[:, 1:3], table[:, 3:])


def forecast_rows(forecasts: Mapping[Task, Forecast]) -> list[dict[str, object]]:
    columns = *PROBABILITIES, "tool", *IOUS
    return [{"image": task.name} | {name: getattr(each, name) for name in columns} for task, each in forecasts.items()]


def format_forecasts(forecasts: Mapping[Task, Forecast]) -> str:
    rows = forecast_rows(forecasts)
    return format_table({name: [row[name] for row in rows] for name in rows[0]})


def read_forecasts(path: Path) -> tuple[Forecasts, Overrides]:
    sheet = read_table(path, ("image", *PROBABILITIES), (*IOUS, *overrides.COLUMNS))
    if not len(sheet):
        raise SufficeError(f"{path} lists no images.")
    names = sheet.unique("image")
    ambiguity, *chances = (sheet.numbers(column, 0, 1) for column in PROBABILITIES)
    ious = [sheet.numbers(column, 0, 1, required=False) for column in IOUS]
    return Forecasts(names, ambiguity, np.column_stack(chances), np.column_stack(ious)), Overrides.of(sheet)
