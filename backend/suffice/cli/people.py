import json
from dataclasses import asdict
from typing import Annotated

from typer import Option

from suffice.cli import console, options
from suffice.workspace import Workspace


def people(
    project: options.ProjectArgument,
    reviewers: options.Reviewers = None,
    recheck: Annotated[
        list[str] | None, Option(metavar="NAME", help="Have each answer of this person reviewed, as the budget allows.")
    ] = None,
    leave_out: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Leave this person's work out of exports, and have it done again."),
    ] = None,
    restore: Annotated[list[str] | None, Option(metavar="NAME", help="Undo --recheck and --leave-out.")] = None,
    as_json: options.Json = False,
) -> None:
    """Show what each annotator finds, confuses and takes, and decide what becomes of their work. Nothing is deleted."""
    from suffice.connection.people import decide
    from suffice.reports import quality
    from suffice.scheduler.round import Scheduler

    workspace = Workspace()
    target = workspace.project(project)
    decide(workspace.store, target, reviewers, recheck or (), leave_out or (), restore or ())
    if restore and not as_json:
        console.say(f"The work of {', '.join(restore)} counts again, and gets no further recheck.")
    team = Scheduler(workspace, target, console.track_if_slow).team()
    if as_json:
        print(json.dumps(asdict(team)))
        return
    console.print_tables(quality.people_tables(team.people), as_json=False)
    console.say("\n".join(map(console.printable, quality.on_team(team))) or "Nobody is warned of.")
