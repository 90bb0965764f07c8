import logging
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Annotated

from typer import Option

from suffice.cli import console, options
from suffice.connection import connecting
from suffice.domain.budget import parse_budget
from suffice.errors import SufficeError
from suffice.net import password
from suffice.settings import Settings, given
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
        console.say(f"The server is {preview.server}.")
    for limit in preview.limits:
        log.warning("%s", limit)
    console.say(f"Changes to {target.title!r}:" if preview.changes else f"{target.title!r} has all that Suffice needs.")
    for change in preview.changes:
        console.say(f"  {change}")
    if preview.conflict:
        console.say(preview.conflict)
    if dry_run:
        return
    if preview.conflict and not (yes or console.user_agrees()):
        raise SufficeError("Nothing was changed, since the project has a model of its own. To go ahead, add --yes.")

    chosen = {*given(flags), *workspace.settings_for(target.key).model_fields_set}
    connecting.connect(workspace, target, flags, reset)
    console.say(f"Connected: kind {settings.kind}, engine {settings.engine}, team of {settings.annotators}.")
    for sentence in _suggestions(project, settings, preview.classes, chosen):
        console.say(sentence)
    if budget:
        console.say(f"The budget is now {parse_budget(budget, settings.hourly_rate)}.")
    if settings.models:
        console.say(f"Its models are those in {settings.models}.")
    elif default_models:
        console.say("Its models are the shipped ones.")
    if settings.propose:
        console.say("`suffice run` will learn its objects from the answers, and propose them once that saves time.")
    if settings.mask_earlier_boxes:
        console.say(
            "Boxes from before connecting will get masks too, except in ground truth. Those masks stay for good."
        )
    console.say(
        f"The backend asks for a login: user {password.USER}, with the password in {password.place(settings.home)}."
    )
    console.say(
        f"Annotators should reload the page. Next: suffice run {project}{'' if settings.budget else ' --budget 10h'}"
    )


def _suggestions(project: str, settings: Settings, classes: int, chosen: Collection[str]) -> Iterator[str]:
    """Say which kind was assumed, and what may suit the project better. `chosen` are the settings that someone gave."""
    if "kind" not in chosen:
        yield "It assumed the kind foreground, in which people mark the one main object of each image."
        hint = f"The project has {classes} classes. " if classes > 1 else ""
        yield f"{hint}If they mark every object, run: suffice connect {project} --kind instances"
    if "engine" not in chosen:
        yield "The engine sam2 makes better masks from boxes, for a download of 156 MB. To use it, add --engine sam2."
