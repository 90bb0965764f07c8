import json
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Annotated

from typer import Option

from suffice.cli import console, options
from suffice.connection.lock import exclusively
from suffice.datasets import finished_images, read_examples
from suffice.domain.prices import Prices
from suffice.errors import SufficeError
from suffice.planning.estimates import Estimates
from suffice.planning.plan import Goal, Plan, Target
from suffice.planning.planner import check_goal, make_plan
from suffice.prelabel.proposing import existing_model
from suffice.propose.learning import learn
from suffice.reports import plan as reports
from suffice.reports import remarks
from suffice.scheduler.request import PlanRequest
from suffice.scheduler.round import Scheduler, project_budget
from suffice.sources.source import Source
from suffice.store.applied_plan import AppliedPlan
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
    tool: Annotated[str | None, Option(help=f"Pin every task to {options.either(TOOLS.names)}.")] = None,
    overrides: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="A CSV of single images' objects, prices and pins.")
    ] = None,
    forget_pins: Annotated[
        bool, Option("--forget-pins", help="Drop the --tool and --overrides that the project remembers.")
    ] = False,
    annotators: options.Annotators = None,
    extra_annotators: options.ExtraAnnotators = None,
    audit_share: options.AuditShare = None,
    gold_share: options.GoldShare = None,
    quality_share: options.QualityShare = None,
    hourly_rate: options.HourlyRate = None,
    box_seconds: options.BoxSeconds = None,
    contour_seconds: options.ContourSeconds = None,
    polygon_seconds: options.PolygonSeconds = None,
    check_seconds: options.CheckSeconds = None,
    clicks_seconds: options.ClicksSeconds = None,
    kind: options.Kind = None,
    objects: options.Objects = None,
    examples: Annotated[
        list[str] | None,
        Option(metavar="DATA", help="Finished images like these, which show their objects and what proposals save."),
    ] = None,
    engine: options.Engine = None,
    quality: options.Quality = None,
    workers: options.Workers = None,
    dask: options.Dask = None,
    as_json: options.Json = False,
) -> None:
    """Show what one round would buy within a budget, or find the budget for a quality."""
    flags = options.settings_among(locals())
    opened = Source.open(Workspace(), source, flags)
    project = opened.project
    if apply and not project:
        raise SufficeError(f"--apply needs a project, such as label-studio:3, and {source} is not one.")
    options.keep_all_apart({"-o": output, "--report": report}, Path(source), overrides, *map(Path, examples or ()))
    pinned = None if tool is None else TOOLS[tool].name
    request = PlanRequest(
        _goal(opened, budget, target_iou, strategy), opened.settings, pilot, overrides, pinned, forget_pins
    )
    check_goal(request.goal, request.settings)
    if examples or not project:
        request = _with_examples(request, opened.workspace, examples or ())

    def present(made: Plan, notes: Sequence[str] = ()) -> None:
        if output:
            console.write_result(reports.table(made), output)
        if report:
            from suffice.reports.page import page

            title = project.title if project else Path(source).resolve().name
            console.write_result(page(made, title, lambda row: opened.image(made.batch, row, images)), report)
        if not as_json:
            console.say("\n\n".join(filter(None, [reports.summary(made), "\n".join(notes)])))

    creates, writes = [], None
    if project:
        scheduler = Scheduler(opened.workspace, project, console.track)
        with exclusively(opened.workspace.store, project) if apply else nullcontext():
            decided = scheduler.quote(request, will_apply=apply)
            made = decided.plan
            creates = project.preview(made.assignments(made.queue), opened.settings)
            present(made, [*remarks.on_project(made, opened.workspace.settings_for(project.key)), *creates])
            if apply:
                writes = scheduler.apply(decided).writes
    else:
        made = _plan_images(opened, request)
        present(made)

    if as_json:
        print(json.dumps(reports.figures(made) | {"creates": creates, "writes": writes}))
    elif project and writes is None:
        console.say(f"\nNothing was changed. Add --apply to put this plan into {project.title!r}.")
    elif project:
        outcome = f"{writes} writes, read back and confirmed" if writes else "it was already in place"
        console.say(f"\nApplied to {project.title!r}: {outcome}.")


def _with_examples(request: PlanRequest, workspace: Workspace, examples: Sequence[str]) -> PlanRequest:
    """Add what finished images say of the objects and of proposals. Without any, a folder of models may say it."""
    settings = request.settings
    prices = Prices.assumed(settings).of_checks
    if examples:
        if not (images := finished_images(read_examples(examples, kind=settings.kind))):
            raise SufficeError(f"No image of {', '.join(examples)} is finished, so they show nothing of the objects.")
        if not settings.knows_objects:
            settings = settings.updated({"objects": fmean(len(image.classes) for image in images) or None})
        is_wanted = settings.propose is not False
        model = (
            learn(images, settings.kind, workspace.encoder(settings), prices, None, console.track).model
            if is_wanted
            else None
        )
    else:
        model = existing_model(workspace, settings, None)
    return replace(request, settings=settings, outlook=model.outlook(prices, goes_on_learning=False) if model else None)


def _plan_images(source: Source, request: PlanRequest) -> Plan:
    """Plan a source that is no project, and so has no answers and no earlier plan."""
    batch = request.shape(source.read(console.track), AppliedPlan())
    scale = source.workspace.models(source.settings).forecaster.scale(source.settings)
    return make_plan(Estimates.of(batch, {}, request.settings, scale), request.goal)


def _goal(source: Source, budget: str | None, target: float | None, strategy: str | None) -> Goal:
    if target is None:
        applied = AppliedPlan.load(source.workspace.store, source.project.key) if source.project else AppliedPlan()
        if found := project_budget(source.settings, applied):
            return found
    if target is None or budget is not None:
        raise SufficeError("Give either --budget, such as 10h, or --target-iou, such as 0.9.")
    if not 0 < target <= 1:
        raise SufficeError(f"--target-iou is {target:g}. An IoU lies above 0 and at most at 1, such as 0.9.")
    if strategy == "redundancy":
        raise SufficeError("More annotators add no IoU, so --target-iou cannot use the redundancy strategy.")
    return Target(target)
