"""Plans from a few forecasts, without any file."""

from suffice.domain.budget import Budget
from suffice.domain.forecasts import Forecast
from suffice.domain.tasks import Task
from suffice.forecast.manifest import SHIPPED, ModelFiles, ToolModelKey
from suffice.planning.plan import make_plan
from suffice.settings import Settings
from suffice.sources.batch import Batch
from suffice.sources.overrides import COLUMNS


def forecast_of(ambiguity, p_box, p_contour, iou_box=None, iou_contour=None):
    ious = {} if iou_box is None else {"box": iou_box, "contour": iou_contour}
    return Forecast(ambiguity, {"box": p_box, "contour": p_contour}, ious)


SCALE = ModelFiles.read(SHIPPED).tools[ToolModelKey("grabcut", "box", False)].scale(0.85)
EASY, MEDIUM = forecast_of(0.1, 0.95, 0.96, 0.95, 0.96), forecast_of(0.1, 0.2, 0.9, 0.6, 0.92)
HARD, AMBIGUOUS = forecast_of(0.1, 0.05, 0.1, 0.4, 0.5), forecast_of(0.9, 0.95, 0.96, 0.95, 0.96)


def plan(forecasts, goal, answers=None, in_hand=None, sample=(), stated=None, proposed=None, **settings):
    """`goal` may be seconds. `answers`, `proposed` and `stated`, the overrides, are by row."""
    tasks = [
        Task(str(row), str(row), "", tuple((answers or {}).get(row, ())), proposed=(proposed or {}).get(row))
        for row in range(len(forecasts))
    ]
    batch = Batch.of(tasks, {task: forecast for task, forecast in zip(tasks, forecasts, strict=True) if forecast})
    for row, cells in (stated or {}).items():
        batch.overrides.cells[row, list(map(COLUMNS.index, cells))] = list(cells.values())
    goal = Budget(goal) if isinstance(goal, int | float) else goal
    return make_plan(batch, goal, Settings(**settings), SCALE, in_hand, sample)


def choices(made):
    return [(each.tool, each.annotators) for each in sorted(made.assignments, key=lambda each: int(each.task.id))]
