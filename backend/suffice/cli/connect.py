import sys
from typing import Annotated

from typer import Option

from suffice.cli import options
from suffice.connection import connecting
from suffice.errors import SufficeError
from suffice.net import password
from suffice.workspace import Workspace


def connect(
    project: options.ProjectArgument,
    kind: options.Kind = None,
    annotators: options.Annotators = None,
    team: Annotated[
        str | None, Option(metavar="NAME,NAME", help="On CVAT: who gets jobs. [default: the organization's workers]")
    ] = None,
    engine: options.Engine = None,
    quality: options.Quality = None,
    objects: options.Objects = None,
    budget: options.Budget = None,
    hourly_rate: options.HourlyRate = None,
    label: options.Label = None,
    mask_earlier_boxes: Annotated[
        bool | None,
        Option(
            "--mask-earlier-boxes/--no-mask-earlier-boxes",
            help="Let the scheduler append masks to the boxes in annotations from before connecting. [default: no]",
        ),
    ] = None,
    backend_url: Annotated[
        str | None, Option(help="Where the server reaches `suffice serve`. [default: http://127.0.0.1:9090]")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would be added.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Go ahead even if the project has a model of its own.")] = False,
) -> None:
    """Add Suffice to an existing project, and store the project's settings."""
    flags, workspace = options.settings_among(locals()), Workspace()
    if team and annotators is None:
        flags["annotators"] = len(workspace.settings.updated(flags).team_names)
    target = workspace.project(project)
    settings = connecting.settings_for(workspace, target, flags)

    preview = target.preview_connection(settings)
    print(f"Changes to {target.title!r}:" if preview.changes else f"{target.title!r} has all that Suffice needs.")
    for change in preview.changes:
        print(f"  {change}")
    if preview.conflict:
        print(preview.conflict, flush=True)
    if dry_run:
        return
    if preview.conflict and not (yes or _agrees()):
        raise SufficeError("Nothing was changed, since the project has a model of its own. To go ahead, add --yes.")

    connecting.connect(workspace, target, flags)
    print(f"Connected: kind {settings.kind}, engine {settings.engine}, team of {settings.annotators}.")
    if settings.mask_earlier_boxes:
        print("Boxes from before connecting will get masks too, except in ground truth. Those masks stay for good.")
    print(f"The backend asks for a login: user {password.USER}, with the password in {password.place(settings.home)}.")
    print(f"Annotators should reload the page. Next: suffice run {project}{'' if settings.budget else ' --budget 10h'}")


def _agrees() -> bool:
    print("Go ahead? [y/N] ", end="", file=sys.stderr, flush=True)
    reply = sys.stdin.readline()
    if not (reply and sys.stdin.isatty()):  # nobody pressed Enter on this screen
        print(file=sys.stderr)
    return reply.strip().lower() in ("y", "yes")
