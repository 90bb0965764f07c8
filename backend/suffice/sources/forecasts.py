"""The forecasts CSV, which `suffice forecast` writes and `suffice plan` reads."""

from collections.abc import Mapping
from pathlib import Path

from suffice.errors import SufficeError
from suffice.projects import Forecast, Task
from suffice.sources.table import format_table, read_table

PROBABILITIES = ("ambiguity", "p_box", "p_contour")
MOST_OBJECTS = 100_000


def forecast_rows(forecasts: Mapping[Task, Forecast]) -> list[dict[str, object]]:
    columns = [*PROBABILITIES, "tool"]
    if any(each.objects is not None for each in forecasts.values()):
        columns.append("objects")
    return [{"image": task.name} | {name: getattr(each, name) for name in columns} for task, each in forecasts.items()]


def format_forecasts(forecasts: Mapping[Task, Forecast]) -> str:
    rows = forecast_rows(forecasts)
    return format_table(list(rows[0]), (list(row.values()) for row in rows))


def read_forecasts(path: Path) -> dict[Task, Forecast]:
    forecasts: dict[Task, Forecast] = {}
    for row in read_table(path, ("image", *PROBABILITIES)):
        name = row.text("image")
        task = Task(name, name, name)
        if task in forecasts:
            raise SufficeError(f"{row.place}: {name!r} is listed twice. Keep one of the rows.")
        ambiguity, p_box, p_contour = (row.number(column, 0, 1) for column in PROBABILITIES)
        objects = row.number("objects", 0, MOST_OBJECTS) if row.cells.get("objects") else None
        forecasts[task] = Forecast(ambiguity, p_box, p_contour, objects)
    if not forecasts:
        raise SufficeError(f"{path} lists no images.")
    return forecasts
