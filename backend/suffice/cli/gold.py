from pathlib import Path
from typing import Annotated

from typer import Argument

from suffice.cli import console, options
from suffice.workspace import Workspace


def gold(
    project: options.ProjectArgument,
    file: Annotated[
        Path, Argument(metavar="FILE", exists=True, dir_okay=False, help="A COCO file with every object outlined.")
    ],
) -> None:
    """Import ground truth for some of a project's images. The scheduler serves those blind, to score people."""
    from suffice.connection.gold import import_gold

    done = import_gold(Workspace().project(project), file, console.track_if_slow)
    console.say(f"Tasks that got their ground truth: {done.added:,}.")
    if done.had_truth:
        console.say(f"Tasks that had one, and are left as they are: {done.had_truth:,}.")
    if done.not_in_project:
        console.say(
            f"Images that the project lacks: {done.not_in_project:,}. Import them as tasks, and run this again."
        )
