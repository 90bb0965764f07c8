"""The forecasts CSV, which `suffice forecast` writes and `suffice plan` reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from suffice.domain.forecasts import Forecast
from suffice.domain.tasks import Task
from suffice.errors import SufficeError
from suffice.forecast.manifest import PROMPTED
from suffice.sources import overrides
from suffice.sources.overrides import Overrides
from suffice.sources.table import CsvTable, format_table, read_table
from suffice.tools import TOOLS


@dataclass(frozen=True)
class Forecasts:
    """Many images' forecasts as arrays. What is not known is NaN, and for an unreadable image that is everything."""

    names: list[str]
    ambiguity: np.ndarray
    chance: np.ndarray  # by image and tool
    iou: np.ndarray  # by image and tool

    @classmethod
    def gather(cls, names: list[str], forecasts: Sequence[Forecast | None]) -> "Forecasts":
        """Put single forecasts into arrays. None stands for an image that cannot be read."""
        ambiguity, (chance, iou) = np.full(len(names), np.nan), np.full((2, len(names), len(TOOLS)), np.nan)
        for row, forecast in enumerate(forecasts):
            if forecast:
                ambiguity[row] = forecast.ambiguity
                chance[row], iou[row] = list(map(forecast.chance, TOOLS.names)), list(map(forecast.iou, TOOLS.names))
        return cls(names, ambiguity, chance, iou)

    @property
    def is_readable(self) -> np.ndarray:
        return np.asarray(~np.isnan(self.ambiguity))


def forecast_rows(forecasts: Mapping[Task, Forecast]) -> list[dict[str, object]]:
    """Return the cells of each image's row, by column."""
    return [
        {"image": task.name, "ambiguity": forecast.ambiguity}
        | {f"p_{tool}": chance for tool, chance in forecast.chances.items()}
        | {"tool": forecast.tool}
        | {f"iou_{tool}": forecast.iou(tool) for tool in forecast.chances}
        for task, forecast in forecasts.items()
    ]


def format_forecasts(forecasts: Mapping[Task, Forecast]) -> str:
    rows = forecast_rows(forecasts)
    return format_table({name: [row[name] for row in rows] for name in rows[0]})


def read_forecasts(path: Path) -> tuple[Forecasts, Overrides]:
    """Read a forecasts CSV, with the overrides among its columns."""
    required = ["image", "ambiguity", *(f"p_{tool}" for tool in PROMPTED)]
    figures = [
        f"{prefix}{spec.name}" for prefix in ("p_", "iou_") for spec in TOOLS if spec.draws and not spec.is_exact
    ]
    table = read_table(path, required, [*(name for name in figures if name not in required), *overrides.COLUMNS])
    if not len(table):
        raise SufficeError(f"{path} lists no images.")
    names, ambiguity = table.unique("image"), table.numbers("ambiguity", 0, 1)
    chance, iou = _by_tool(table, "p_", required), _by_tool(table, "iou_", required)
    return Forecasts(names, ambiguity, chance, iou), Overrides.of(table)


def _by_tool(table: CsvTable, prefix: str, required: Sequence[str]) -> np.ndarray:
    """Read one figure for every tool. A tool without a column of its own takes that of its shape."""
    found = np.ones((len(table), len(TOOLS)))
    for column, spec in enumerate(TOOLS):
        if not spec.is_exact:
            name = prefix + (spec.name if f"p_{spec.name}" in table.columns else spec.forecast_shape)
            found[:, column] = table.numbers(name, 0, 1, required=name in required)
    return found
