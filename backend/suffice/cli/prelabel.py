import json
import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from suffice.cli import console, options
from suffice.cli.export import Format, write_data_set
from suffice.datasets import read_examples
from suffice.domain.budget import parse_budget
from suffice.domain.prices import Prices
from suffice.errors import SufficeError
from suffice.export.reading import ArchiveReader
from suffice.export.request import ExportRequest
from suffice.export.splitting import parse_split
from suffice.prelabel import data_set, listing
from suffice.prelabel.job import PrelabelJob
from suffice.prelabel.proposing import Proposing
from suffice.reports import prelabel as reports
from suffice.runtime import plugins
from suffice.sources.detections import DetectionsFile
from suffice.workspace import Workspace

log = logging.getLogger(__name__)


def prelabel(
    source: Annotated[
        str,
        Argument(
            metavar="SOURCE", help="A folder, a list of URLs, a tasks file (JSON or CSV), or a COCO, YOLO or VOC set."
        ),
    ],
    output: Annotated[
        Path | None, Option("--output", "-o", help="The file to import, such as tasks.json, or the data set's folder.")
    ] = None,
    data_format: Annotated[
        Format | None, Option("--format", help="Write the boxes' masks as a data set, and no tasks.")
    ] = None,
    push: Annotated[str | None, Option(metavar="PROJECT", help="Add the tasks to this project.")] = None,
    existing: Annotated[
        bool, Option("--existing", help="With --push, give predictions to the tasks that show these images already.")
    ] = False,
    project: Annotated[str | None, Option(help="Write the file for this project's labeling config.")] = None,
    config: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="Write the file for this labeling config.")
    ] = None,
    examples: Annotated[
        list[str] | None,
        Option(metavar="DATA", help="Finished images to learn from, so that objects are proposed. Repeat it for more."),
    ] = None,
    detections: options.Detections = None,
    keep_masks: Annotated[bool, Option("--keep-masks", help="Propose the data set's own masks as they are.")] = False,
    images: options.Images = None,
    url_prefix: Annotated[
        str | None, Option(help="Where the server finds local images. [default: each task holds a copy]")
    ] = None,
    accept: Annotated[bool, Option("--accept", help="Import tasks without a doubtful mask as finished.")] = False,
    low_confidence: Annotated[float | None, options.setting("low_confidence", "Below this a mask is doubtful.")] = None,
    split: options.DataSplit = None,
    polygons: options.Polygons = False,
    min_confidence: options.MinConfidence = 0,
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
    """Make tasks that arrive with their advice, their rank, masks for their boxes, and proposed objects.

    With --format, turn a data set's boxes into masks instead.
    """
    flags, workspace = options.settings_among(locals()), Workspace()
    if workspace.is_project(source):
        raise SufficeError(f"{source} has its tasks already. `suffice plan {source} --apply` pre-labels them.")
    for_tasks: dict[str, object] = {
        "--push": push,
        "--project": project,
        "--examples": examples,
        "--detections": detections,
    }
    for_tasks |= {"--keep-masks": keep_masks, "--url-prefix": url_prefix, "--accept": accept, "--budget": budget}
    for_data_sets = {"--split": split, "--polygons": polygons, "--min-confidence": min_confidence}
    _refuse(
        for_tasks if data_format else for_data_sets,
        "is for tasks, not for --format" if data_format else "needs --format",
    )
    _refuse({"--existing": existing and not push}, "needs --push")
    _refuse(
        {"--accept": accept, "--url-prefix": url_prefix, "-o": output} if existing else {},
        "does not go with --existing",
    )
    _refuse({"--detections": detections, "--examples": examples} if keep_masks else {}, "does not go with --keep-masks")
    if data_format and not output:
        raise SufficeError("Give -o, the folder for the data set.")
    if not (output or push):
        raise SufficeError("Give -o tasks.json to write a file, or --push PROJECT to add to a project.")
    if sum(map(bool, (push, project, config))) > 1:
        raise SufficeError("--push, --project and --config each name a labeling config. Give one of them.")
    options.keep_all_apart({"-o": output}, Path(source), config, detections, *map(Path, examples or ()))

    target = workspace.project(address) if (address := push or project) else None
    settings = (workspace.settings_for(target.key) if target else workspace.settings).updated(flags)
    importer = (
        target.importer(settings) if target else workspace.server(plugins.USUAL_SERVER).importer(config, settings)
    )
    if importer.uploads_files:
        _refuse({"-o": output, "--url-prefix": url_prefix}, f"is not for {address}, which takes the images by --push")
    if data_format and output:
        shares = () if split is None else parse_split(split)
        request = ExportRequest(
            data_format.value,
            output,
            split=shares,
            polygons=polygons,
            min_confidence=min_confidence,
            contact_sheet=True,
        )
        settings = settings.updated({"kind": kind or "instances"})
        job = PrelabelJob(workspace, settings, importer, console.track, Proposing(Prices.assumed(settings).of_checks))
        archive, unreadable = data_set.open_source(job, Path(source), images, config)
        reader = ArchiveReader(workspace, settings, images, not request.is_one_file, failed=unreadable)
        write_data_set(archive, reader, request, as_json)
        return

    goal = None if budget is None else parse_budget(budget, settings.hourly_rate)
    listed = listing.read(Path(source), importer, images, keep_masks)
    if existing and target:
        items = listing.in_project(listed.tasks, target)
    else:
        items = listed.tasks if importer.uploads_files else listing.for_server(listed.tasks, url_prefix)
    importer.prepare(items, listed.classes)

    finished = read_examples(examples, kind=settings.kind) if examples else []
    if settings.kind == "foreground" and kind is None and any(len(example.classes) > 1 for example in finished):
        log.warning("The examples have several objects an image, which count as one. For each, give --kind instances.")
    proposing = Proposing.prepare(workspace, settings, target.key if target else None, finished, console.track)
    if keep_masks:
        proposing = Proposing(proposing.prices, detections=DetectionsFile(Path(source), listed.data_set))
    if detections and proposing.detections:
        proposing.detections.require_any(item.names for item in items)
    if proposing.shown:
        proposing = replace(proposing, classes=importer.take_classes(proposing.known_classes))

    job = PrelabelJob(workspace, settings, importer, console.track, proposing, target)
    examined, plan = job.plan(items, goal)
    done = importer.write(job.prelabels(examined, plan, "Writing"), output, accept) if output else []
    done += importer.push(job.prelabels(examined, plan, "Importing"), accept, console.track) if push else []
    found = reports.figures(plan, len(items))
    if as_json:
        print(json.dumps(found | {"done": done}))
    else:
        console.say("\n".join([reports.summary(plan, found), "", *done]))


def _refuse(flags: Mapping[str, object], reason: str) -> None:
    """Refuse the first of those flags that is given."""
    if given := [flag for flag, value in flags.items() if value]:
        raise SufficeError(f"{given[0]} {reason}.")
