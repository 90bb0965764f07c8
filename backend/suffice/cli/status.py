import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from suffice.cli import console, options
from suffice.errors import SufficeError
from suffice.workspace import Workspace


def status(
    project: Annotated[
        str | None, Argument(metavar="[PROJECT]", help="Read this one afresh. Without it: each as of its last round.")
    ] = None,
    report: Annotated[Path | None, Option(help="Write the status page to this file.")] = None,
    quality_report: options.QualityReport = None,
    as_json: options.Json = False,
) -> None:
    """Show what is spent and left, the measured quality, each person's record, and what went back."""
    from suffice.reports import status as reports
    from suffice.reports.dashboard import status_page
    from suffice.reports.quality import quality_page
    from suffice.scheduler.overview import Overview
    from suffice.scheduler.round import Scheduler
    from suffice.scheduler.status import Status

    workspace = Workspace()
    options.keep_all_apart({"--report": report, "--quality-report": quality_report})
    if quality_report and not project:
        raise SufficeError("--quality-report is about one project. Name it, as in label-studio:3.")
    if project:
        target = workspace.project(project)
        fresh, stored = Scheduler(workspace, target, console.track_if_slow).status(), Status.by_project(workspace.store)
        overviews = [Overview.of(workspace, target.key, fresh, stored.get(target.key))]
    elif not (overviews := Overview.stored(workspace)):
        raise SufficeError(f"No scheduler has run with {workspace.store.path}. Name a project, or start `suffice run`.")
    if report:
        console.write_result(status_page(overviews), report)
    if quality_report and (one := overviews[0].status).quality:
        console.write_result(quality_page(one.title, one.quality, one.team.people, one.team.left_out), quality_report)
    if as_json:
        print(json.dumps(overviews[0].figures() if project else [found.figures() for found in overviews]))
        return
    for found in overviews:
        console.say(reports.summary(found))
        console.print_tables(reports.tables(found.status), as_json=False)
