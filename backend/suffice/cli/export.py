import json
import logging
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from suffice.cli import console, options
from suffice.workspace import Workspace

if TYPE_CHECKING:
    from suffice.export.reading import ArchiveReader
    from suffice.export.request import ExportRequest
    from suffice.servers.protocol import Archive

log = logging.getLogger(__name__)


class Format(StrEnum):
    coco = "coco"
    png = "png"
    yolo = "yolo"


def export(
    project: Annotated[
        str, Argument(metavar="PROJECT", help="label-studio:ID, cvat:ID, or a Label Studio JSON export.")
    ],
    output: Annotated[Path, Option("--output", "-o", help="A folder, or for coco also a .json file.")],
    data_format: Annotated[Format, Option("--format", help="The format of the data set.")] = Format.coco,
    all_interpretations: Annotated[
        bool, Option("--all-interpretations", help="Keep every other reading too, with its support.")
    ] = False,
    with_images: Annotated[bool, Option("--with-images", help="Put the images into the folder.")] = False,
    split: options.DataSplit = None,
    polygons: options.Polygons = False,
    min_confidence: options.MinConfidence = 0,
    checked_only: Annotated[bool, Option("--checked-only", help="Leave out the masks that nobody has seen.")] = False,
    report: Annotated[Path | None, Option(help="Write each task's agreement to this CSV.")] = None,
    quality_report: options.QualityReport = None,
    leave_out: Annotated[
        list[str] | None, Option(metavar="NAME", help="Leave this person's work out. In a file, people go by number.")
    ] = None,
    classes: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="Number the classes as this file lists them, one a line.")
    ] = None,
    images: options.Images = None,
    config: options.ExportConfig = None,
    kind: options.Kind = None,
    engine: options.Engine = None,
    label: Annotated[str | None, options.setting("label", "The class of an object that nobody gave one.")] = None,
    as_json: options.Json = False,
) -> None:
    """Fuse each task's answers, and write them as a data set."""
    flags = options.settings_among(locals())
    from suffice.connection.people import identify
    from suffice.export import job
    from suffice.export.reading import ArchiveReader
    from suffice.export.request import ExportRequest
    from suffice.export.splitting import parse_split

    workspace = Workspace()
    options.keep_all_apart(
        {"-o": output, "--report": report, "--quality-report": quality_report}, Path(project), classes, config
    )
    shares = () if split is None else parse_split(split)
    request = ExportRequest(
        data_format.value, output, all_interpretations, classes, report, shares, polygons, min_confidence, checked_only
    )
    archive, settings = job.open_archive(workspace, project, config, flags)
    reader = ArchiveReader(workspace, settings, images, with_images, identify(leave_out or (), archive.accounts()))
    write_data_set(archive, reader, request, as_json, quality_report)


def write_data_set(
    archive: "Archive",
    reader: "ArchiveReader",
    request: "ExportRequest",
    as_json: bool,
    quality_report: Path | None = None,
) -> None:
    """Export the archive, and say what was written."""
    from suffice.export import job
    from suffice.export.assessment import Assessment
    from suffice.reports import export as reports
    from suffice.reports.quality import quality_page

    totals, class_numbers = job.export(archive, reader, request, console.track)
    for sentence in reports.warnings(totals):
        log.warning("%s", sentence)
    measured = Assessment.of(reader, {person: called[0] for person, called in archive.accounts().items()})
    if quality_report:
        page = quality_page(request.output.name, measured.quality, measured.people, measured.people_left_out)
        console.write_result(page, quality_report)
    if as_json:
        print(json.dumps(reports.figures(totals, class_numbers, reader, measured)))
    else:
        console.say(reports.summary(totals, class_numbers, reader, measured, request))
