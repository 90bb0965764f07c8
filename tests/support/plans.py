"""Plans from a few forecasts, without any file."""

from dataclasses import replace

from suffice.consensus.findings import BestMask, Findings
from suffice.domain.budget import Budget
from suffice.domain.forecasts import Forecast
from suffice.domain.tasks import Task
from suffice.forecast.manifest import SHIPPED, ModelFiles, ToolModelKey
from suffice.planning.estimates import Estimates
from suffice.planning.history import History
from suffice.planning.planner import make_plan
from suffice.scheduler.request import PlanRequest
from suffice.settings import Settings
from suffice.sources.batch import Batch
from suffice.store.applied_plan import AppliedPlan
from suffice.tools import TOOLS


def forecast_of(ambiguity, p_box, p_contour, iou_box=None, iou_contour=None):
    ious = {} if iou_box is None else {"box": iou_box, "contour": iou_contour}
    return Forecast(ambiguity, {"box": p_box, "contour": p_contour}, ious)


SCALE = ModelFiles.read(SHIPPED).tools[ToolModelKey("grabcut", "box", False)].scale(0.85)
EASY, MEDIUM = forecast_of(0.1, 0.95, 0.96, 0.95, 0.96), forecast_of(0.1, 0.2, 0.9, 0.6, 0.92)
HARD, AMBIGUOUS = forecast_of(0.1, 0.05, 0.1, 0.4, 0.5), forecast_of(0.9, 0.95, 0.96, 0.95, 0.96)


def plan(forecasts, goal, answers=None, queue=(), sample=(), stated=None, prelabels=None, tools=None, **settings):
    """`goal` may be seconds. `answers`, `proposed` and `stated`, the overrides, are by row."""
    tasks = []
    for row in range(len(forecasts)):
        given = (replace(answer, id=f"{row}/{n}") for n, answer in enumerate((answers or {}).get(row, ())))
        tasks.append(Task(str(row), str(row), "", tuple(given), prelabels=(prelabels or {}).get(row)))
    batch = Batch.of(tasks, {task: forecast for task, forecast in zip(tasks, forecasts, strict=True) if forecast})
    batch = replace(batch, overrides=batch.overrides.with_cells(stated or {}), tools=tools or batch.tools)
    request = PlanRequest(Budget(goal) if isinstance(goal, int | float) else goal, Settings(**settings))
    batch = request.shape(batch, AppliedPlan(pilot=list(map(str, sample))))
    findings = {task.id: findings_of(task) for task in tasks if task.answered}
    return make_plan(Estimates.of(batch, findings, request.settings, SCALE), request.goal, History(queue))


def findings_of(task):
    """Return the masks of the task's last answer, as if nobody had disagreed."""
    last = [answer for answer in task.answers if not answer.skipped][-1]
    masks = zip(last.tools, last.confidences or [None] * len(last.tools), strict=True)
    return Findings(tuple(BestMask(last.id, str(n), None, *mask) for n, mask in enumerate(masks)), (last.annotator,))


def drawing(columns):
    """Return the figures of the tools that draw, from an array with one for each tool."""
    return [columns[TOOLS.index(tool)] for tool in TOOLS.drawing]


def assignments(made):
    return made.assignments(made.queue)


def choices(made):
    return [(given.tool, given.annotators) for given in sorted(assignments(made), key=lambda given: int(given.task.id))]
