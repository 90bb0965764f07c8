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
    from suffice.reports.quality import quality_page
    from suffice.scheduler.round import Scheduler
    from suffice.scheduler.status import Status

    workspace = Workspace()
    options.keep_all_apart({"--report": report, "--quality-report": quality_report})
    if quality_report and not project:
        raise SufficeError("--quality-report is about one project. Name it, as in label-studio:3.")
    if project:
        statuses = [Scheduler(workspace, workspace.project(project), console.track_if_slow).status()]
    elif not (statuses := Status.stored(workspace.store)):
        raise SufficeError(f"No scheduler has run with {workspace.store.path}. Name a project, or start `suffice run`.")
    if report:
        console.write_result(reports.status_page(statuses, refreshes=False), report)
    if quality_report and (one := statuses[0]).quality:
        console.write_result(quality_page(one.title, one.quality, one.team.people, one.team.left_out), quality_report)
    if as_json:
        print(json.dumps(statuses[0].figures() if project else [found.figures() for found in statuses]))
        return
    for found in statuses:
        print(reports.summary(found))
        console.print_tables(reports.tables(found), as_json=False)
