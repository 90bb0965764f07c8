import json
from pathlib import Path
from typing import Annotated

from typer import Option

from suffice.cli import console, options
from suffice.errors import SufficeError
from suffice.plan.budget import parse_budget
from suffice.reports import plan as report
from suffice.schedule import round as scheduling
from suffice.schedule.source import Source
from suffice.workspace import Workspace


def plan(
    source: options.SourceArgument,
    budget: Annotated[str, Option(help="Time (90m, 10h, 1h30m) or money (120usd), work already done included.")],
    output: Annotated[Path | None, Option("--output", "-o", help="Write each task's plan to this CSV.")] = None,
    apply: Annotated[bool, Option("--apply", help="Put the plan into the project.")] = False,
    annotators: options.Annotators = None,
    hourly_rate: options.HourlyRate = None,
    kind: options.Kind = None,
    objects: options.Objects = None,
    engine: options.Engine = None,
    quality: options.Quality = None,
    as_json: options.Json = False,
) -> None:
    """Choose each task's tool, annotators and rank within a budget."""
    flags = {"annotators": annotators, "hourly_rate": hourly_rate, "kind": kind, "objects": objects}
    flags |= {"engine": engine, "quality": quality}
    opened = Source.open(Workspace(), source, flags)
    project, settings = opened.project, opened.settings
    if apply and not project:
        raise SufficeError(f"--apply needs a project, such as label-studio:3, and {source} is not one.")
    if output:
        options.keep_apart(output, Path(source), "-o")

    made = scheduling.plan(opened, parse_budget(budget, settings.hourly_rate), console.track)
    if output:
        console.write_result(report.table(made), output)
    if not as_json:
        print(report.summary(made, settings), flush=True)
    applied = scheduling.apply(made, opened, project, console.track) if project and apply else None

    if as_json:
        print(json.dumps(report.figures(made, settings) | {"writes": applied}))
    elif project and applied is None:
        print(f"\nNothing was changed. Add --apply to put this plan into {project.title!r}.")
    elif project:
        outcome = f"{applied} writes, read back and confirmed" if applied else "it was already in place"
        print(f"\nApplied to {project.title!r}: {outcome}.")
