import json
import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from suffice.cli import console, options
from suffice.datasets import read_examples
from suffice.domain.budget import parse_budget
from suffice.errors import SufficeError
from suffice.prelabel import listing
from suffice.prelabel.job import PrelabelJob
from suffice.prelabel.proposing import Proposing
from suffice.reports import prelabel as reports
from suffice.runtime import plugins
from suffice.workspace import Workspace

log = logging.getLogger(__name__)


def prelabel(
    source: Annotated[
        str,
        Argument(metavar="SOURCE", help="A folder, a list of URLs, a tasks file (JSON or CSV), or a COCO file."),
    ],
    output: Annotated[Path | None, Option("--output", "-o", help="The file to import, such as tasks.json.")] = None,
    push: Annotated[str | None, Option(metavar="PROJECT", help="Add the tasks to this project.")] = None,
    project: Annotated[str | None, Option(help="Write the file for this project's labeling config.")] = None,
    config: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="Write the file for this labeling config.")
    ] = None,
    examples: Annotated[
        list[str] | None,
        Option(metavar="DATA", help="Finished images to learn from, so that objects are proposed. Repeat it for more."),
    ] = None,
    detections: options.Detections = None,
    images: options.Images = None,
    url_prefix: Annotated[
        str | None, Option(help="Where the server finds local images. [default: each task holds a copy]")
    ] = None,
    accept: Annotated[bool, Option("--accept", help="Import tasks without a doubtful mask as finished.")] = False,
    low_confidence: Annotated[float | None, options.setting("low_confidence", "Below this a mask is doubtful.")] = None,
    label: options.Label = None,
    budget: options.Budget = None,
    strategy: options.Strategy = None,
    balance: options.Balance = None,
    annotators: options.Annotators = None,
    hourly_rate: options.HourlyRate = None,
    kind: options.Kind = None,
    objects: options.Objects = None,
    engine: options.Engine = None,
    quality: options.Quality = None,
    workers: options.Workers = None,
    dask: options.Dask = None,
    as_json: options.Json = False,
) -> None:
    """Make tasks that arrive with their advice, their rank, masks for their boxes, and proposed objects."""
    flags, workspace = options.settings_among(locals()), Workspace()
    if workspace.is_project(source):
        raise SufficeError(f"{source} has its tasks already. `suffice plan {source} --apply` pre-labels them.")
    if not (output or push):
        raise SufficeError("Give -o tasks.json to write a file, or --push label-studio:ID to add to a project.")
    if sum(map(bool, (push, project, config))) > 1:
        raise SufficeError("--push, --project and --config each name a labeling config. Give one of them.")
    options.keep_all_apart({"-o": output}, Path(source), config, detections, *map(Path, examples or ()))

    target = workspace.project(address) if (address := push or project) else None
    settings = (workspace.settings_for(target.key) if target else workspace.settings).updated(flags)
    importer = (
        target.importer(settings) if target else workspace.server(plugins.USUAL_SERVER).importer(config, settings)
    )
    goal = None if budget is None else parse_budget(budget, settings.hourly_rate)
    items = listing.read(Path(source), importer, images, url_prefix)

    finished = read_examples(examples, kind=settings.kind) if examples else []
    if settings.kind == "foreground" and kind is None and any(len(example.classes) > 1 for example in finished):
        log.warning("The examples have several objects an image, which count as one. For each, give --kind instances.")
    proposing = Proposing.prepare(workspace, settings, target.key if target else None, finished, console.track)
    if detections and proposing.detections:
        proposing.detections.require_any(item.names for item in items)
    if proposing.shown:
        proposing = replace(proposing, classes=importer.take_classes(proposing.known_classes))

    job = PrelabelJob(workspace, settings, importer, console.track, proposing, target)
    examined, plan = job.plan(items, goal)
    done = importer.write(job.prelabels(examined, plan, "Writing"), output, accept) if output else []
    done += importer.push(job.prelabels(examined, plan, "Importing"), accept, console.track) if push else []
    found = reports.figures(plan, len(items))
    print(json.dumps(found | {"done": done}) if as_json else "\n".join([reports.summary(plan, found), "", *done]))
