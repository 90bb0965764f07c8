import json
from pathlib import Path
from typing import Annotated

from typer import Option

from suffice.cli import console, options
from suffice.domain.budget import parse_budget
from suffice.errors import SufficeError
from suffice.planning.plan import Goal, Target
from suffice.reports import plan as reports
from suffice.scheduler import once as scheduling
from suffice.sources.source import Source
from suffice.tools import TOOLS
from suffice.workspace import Workspace


def plan(
    source: options.SourceArgument,
    budget: options.Budget = None,
    target_iou: Annotated[float | None, Option(help="In place of a budget: the mean IoU to expect.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Write each task's plan to this CSV.")] = None,
    report: Annotated[Path | None, Option(help="Write a page to forward, such as plan.html.")] = None,
    images: Annotated[
        Path | None, Option(exists=True, file_okay=False, help="Where a CSV's images are, for the page's thumbnails.")
    ] = None,
    apply: Annotated[bool, Option("--apply", help="Put the plan into the project.")] = False,
    strategy: options.Strategy = None,
    balance: options.Balance = None,
    pilot: Annotated[int | None, Option(min=0, help="Put so many random tasks first, and quote by them.")] = None,
    tool: Annotated[str | None, Option(help="Pin every task to box, contour or polygon.")] = None,
    overrides: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="A CSV of single images' objects, prices and pins.")
    ] = None,
    annotators: options.Annotators = None,
    extra_annotators: options.ExtraAnnotators = None,
    hourly_rate: options.HourlyRate = None,
    box_seconds: options.BoxSeconds = None,
    contour_seconds: options.ContourSeconds = None,
    polygon_seconds: options.PolygonSeconds = None,
    kind: options.Kind = None,
    objects: options.Objects = None,
    engine: options.Engine = None,
    quality: options.Quality = None,
    workers: options.Workers = None,
    dask: options.Dask = None,
    as_json: options.Json = False,
) -> None:
    """Choose each task's tool, annotators and rank within a budget, or find the budget for a quality."""
    opened = Source.open(Workspace(), source, options.settings_among(locals()))
    project = opened.project
    if apply and not project:
        raise SufficeError(f"--apply needs a project, such as label-studio:3, and {source} is not one.")
    options.keep_all_apart({"-o": output, "--report": report}, Path(source), overrides)
    pinned = next((each for each in TOOLS.names if each == tool), None)
    if tool != pinned:
        raise SufficeError(f"There is no tool called {tool!r}. Choose from: {', '.join(TOOLS.names)}.")
    goal = _goal(budget, target_iou, strategy, opened.settings.hourly_rate)

    made = scheduling.plan(opened, scheduling.Request(goal, pilot, overrides, pinned), console.track)
    if output:
        console.write_result(reports.table(made), output)
    if report:
        from suffice.reports.page import page

        title = project.title if project else Path(source).resolve().name
        console.write_result(page(made, title, lambda row: opened.image(made.batch, row, images)), report)
    creates = project.preview(made.assignments, opened.settings) if project else []
    if not as_json:
        print("\n".join([reports.summary(made), *[""] * bool(creates), *creates]), flush=True)
    applied = scheduling.apply(made, opened, project, console.track) if project and apply else None

    if as_json:
        print(json.dumps(reports.figures(made) | {"creates": creates, "writes": applied}))
    elif project and applied is None:
        print(f"\nNothing was changed. Add --apply to put this plan into {project.title!r}.")
    elif project:
        outcome = f"{applied} writes, read back and confirmed" if applied else "it was already in place"
        print(f"\nApplied to {project.title!r}: {outcome}.")


def _goal(budget: str | None, target: float | None, strategy: str | None, hourly_rate: float | None) -> Goal:
    if budget is not None and target is None:
        return parse_budget(budget, hourly_rate)
    if target is None or budget is not None:
        raise SufficeError("Give either --budget, such as 10h, or --target-iou, such as 0.9.")
    if not 0 < target <= 1:
        raise SufficeError(f"--target-iou is {target:g}. An IoU lies above 0 and at most at 1, such as 0.9.")
    if strategy == "redundancy":
        raise SufficeError("More annotators add no IoU, so --target-iou cannot use the redundancy strategy.")
    return Target(target)
