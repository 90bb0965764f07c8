"""The forecasts CSV, which `suffice forecast` writes and `suffice plan` reads."""

from collections.abc import Mapping
from pathlib import Path

from suffice.errors import SufficeError
from suffice.projects import Forecast, Task
from suffice.sources.table import format_table, read_table

PROBABILITIES = ("ambiguity", "p_box", "p_contour")
OPTIONAL = {"iou_box": 1, "iou_contour": 1, "objects": 100_000}  # each with its largest value


def forecast_rows(forecasts: Mapping[Task, Forecast]) -> list[dict[str, object]]:
    columns = [*PROBABILITIES, "tool"]
    columns += [name for name in OPTIONAL if any(getattr(each, name) is not None for each in forecasts.values())]
    return [{"image": task.name} | {name: getattr(each, name) for name in columns} for task, each in forecasts.items()]


def format_forecasts(forecasts: Mapping[Task, Forecast]) -> str:
    rows = forecast_rows(forecasts)
    return format_table(list(rows[0]), (["" if cell is None else cell for cell in row.values()] for row in rows))


def read_forecasts(path: Path) -> dict[Task, Forecast]:
    forecasts: dict[Task, Forecast] = {}
    for row in read_table(path, ("image", *PROBABILITIES)):
        name = row.text("image")
        task = Task(name, name, name)
        if task in forecasts:
            raise SufficeError(f"{row.place}: {name!r} is listed twice. Keep one of the rows.")
        ambiguity, p_box, p_contour = (row.number(column, 0, 1) for column in PROBABILITIES)
        more = {column: row.number(column, 0, most) for column, most in OPTIONAL.items() if row.cells.get(column)}
        forecasts[task] = Forecast(ambiguity, p_box, p_contour, **more)
    if not forecasts:
        raise SufficeError(f"{path} lists no images.")
    return forecasts
