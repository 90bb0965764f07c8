import logging
import sys
from pathlib import Path
from typing import Annotated

from typer import Abort, Option, confirm

from suffice.cli import options
from suffice.connection import connecting
from suffice.errors import SufficeError
from suffice.net import password
from suffice.settings import Settings
from suffice.workspace import Workspace

log = logging.getLogger(__name__)

USUAL_BACKEND_URL = f"http://{Settings.model_fields['host'].default}:{Settings.model_fields['port'].default}"


def connect(
    project: options.ProjectArgument,
    kind: options.Kind = None,
    annotators: options.Annotators = None,
    team: Annotated[
        str | None,
        options.setting("team", "On CVAT: who gets jobs.", unset="the organization's workers", metavar="NAME,NAME"),
    ] = None,
    engine: options.Engine = None,
    models: Annotated[
        Path | None, options.setting("models", "A folder from `suffice train`, for this project.", metavar="FOLDER")
    ] = None,
    default_models: Annotated[
        bool, Option("--default-models", help="Undo --models: use the shipped models, or those of SUFFICE_MODELS.")
    ] = False,
    quality: options.Quality = None,
    objects: options.Objects = None,
    budget: options.Budget = None,
    hourly_rate: options.HourlyRate = None,
    label: options.Label = None,
    propose: options.Propose = None,
    detections: options.Detections = None,
    mask_earlier_boxes: Annotated[
        bool | None,
        options.setting(
            "mask_earlier_boxes", "Let the scheduler append masks to the boxes in annotations from before connecting."
        ),
    ] = None,
    backend_url: Annotated[
        str | None, options.setting("backend_url", "Where the server reaches `suffice serve`.", unset=USUAL_BACKEND_URL)
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would be added.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Go ahead even if the project has a model of its own.")] = False,
) -> None:
    """Add Suffice to an existing project, and store the project's settings."""
    flags = options.settings_among(locals())
    workspace = Workspace()
    if team and annotators is None:
        flags["annotators"] = len(workspace.settings.updated(flags).team_names)
    if models and default_models:
        raise SufficeError("Give either --models or --default-models.")
    if models:
        # The backend has another working folder. A link is not followed, so that it can be pointed at newer models.
        flags["models"] = models.expanduser().absolute()
    reset = ["models"] if default_models else []
    target = workspace.project(project)
    settings = connecting.settings_for(workspace, target, flags, reset)

    preview = target.preview_connection(settings)
    if preview.server:
        print(f"The server is {preview.server}.")
    for limit in preview.limits:
        log.warning("%s", limit)
    print(f"Changes to {target.title!r}:" if preview.changes else f"{target.title!r} has all that Suffice needs.")
    for change in preview.changes:
        print(f"  {change}")
    if preview.conflict:
        print(preview.conflict, flush=True)
    if dry_run:
        return
    if preview.conflict and not (yes or _user_agrees()):
        raise SufficeError("Nothing was changed, since the project has a model of its own. To go ahead, add --yes.")

    connecting.connect(workspace, target, flags, reset)
    print(f"Connected: kind {settings.kind}, engine {settings.engine}, team of {settings.annotators}.")
    if settings.models:
        print(f"Its models are those in {settings.models}.")
    elif default_models:
        print("Its models are the shipped ones.")
    if settings.propose:
        print("`suffice run` will learn its objects from the answers, and propose them once that saves time.")
    if settings.mask_earlier_boxes:
        print("Boxes from before connecting will get masks too, except in ground truth. Those masks stay for good.")
    print(f"The backend asks for a login: user {password.USER}, with the password in {password.place(settings.home)}.")
    print(f"Annotators should reload the page. Next: suffice run {project}{'' if settings.budget else ' --budget 10h'}")


def _user_agrees() -> bool:
    """Ask whether to go ahead. No input at all counts as no."""
    try:
        agrees = confirm("Go ahead?", err=True)
    except Abort:
        print(file=sys.stderr)
        return False
    if not sys.stdin.isatty():  # nobody pressed Enter on this screen, so the prompt's line is still open
        print(file=sys.stderr)
    return agrees
