"""One export, from an archive to its files."""

from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from suffice.errors import SufficeError
from suffice.export import formats
from suffice.export.contact_sheet import ContactSheet
from suffice.export.entries import SIDES_TABLE, EntryWriter
from suffice.export.naming import ClassNumbers
from suffice.export.reading import ArchiveReader
from suffice.export.request import SHEET, ExportRequest, ExportTotals
from suffice.export.splitting import Split
from suffice.export.staging import IMAGES, staged
from suffice.runtime import plugins
from suffice.runtime.files import write_whole
from suffice.runtime.progress import Track
from suffice.servers.protocol import Archive
from suffice.settings import Settings
from suffice.sources import yolo
from suffice.sources.folder import image_files
from suffice.workspace import Workspace

CLASSES = "classes.txt"


def open_archive(
    workspace: Workspace, address: str, config: Path | None, flags: dict[str, Any]
) -> tuple[Archive, Settings]:
    """Open the answers of a project, or of a file that its server exported. Return them with the settings to use."""
    if workspace.is_project(address):
        project = workspace.project(address)
        return project.archive(), workspace.settings_for(project.key).updated(flags)
    if not Path(address).is_file():
        raise SufficeError(f"{address} is no file. Give a project, such as label-studio:3, or its JSON export.")
    return workspace.server(plugins.USUAL_SERVER).archive(Path(address), config), workspace.settings.updated(flags)


def export(
    archive: Archive, reader: ArchiveReader, request: ExportRequest, track: Track
) -> tuple[ExportTotals, ClassNumbers]:
    """Write the archive as a data set, and return what was written and how its classes are numbered."""
    if request.is_one_file and reader.with_pictures:
        raise SufficeError(f"With its images, an export is a folder. Name it {request.output.with_suffix('')}.")
    survey, store = archive.survey(), reader.workspace.store
    key = f"{archive.key}/export"
    earlier = [survey.renamed.get(name, name) for name in store.document(key, "classes").get("names", [])]
    if request.classes:
        classes = ClassNumbers.read(request.classes, reader.settings.label)
    else:
        classes = ClassNumbers(survey.classes if survey.is_numbered else earlier, survey.classes, reader.settings.label)
    split = Split(store, key, request.split) if request.split else None
    sides = list(split.shares) if split else []
    totals = ExportTotals(sides=Counter(dict.fromkeys(sides, 0)))
    if split:
        split.compare(filter(None, track(archive, "Comparing the images", survey.tasks)), reader.content)
        totals.uncompared = split.uncompared

    with ExitStack() as stack:
        folder = request.output.parent
        if not request.is_one_file:
            folder = stack.enter_context(staged(request.output, _parts(request, reader.with_pictures)))
        sheet = ContactSheet(reader.settings.low_confidence)
        writer = EntryWriter(request, reader, folder, classes, split, sheet, totals)
        entries = writer.entries(filter(None, track(reader.read(archive), "Exporting", survey.tasks)), stack)
        if request.format == "coco":
            paths = formats.coco_paths(request.output if request.is_one_file else folder, request.is_one_file, sides)
            formats.write_coco(entries, classes, paths, request.polygons)
        elif request.format == "png":
            formats.write_png(entries, classes, folder)
        else:
            totals.validates_on_training = not formats.write_yolo(entries, classes, folder)
        if sheet.doubtful:
            totals.counts["doubtful"] = sheet.doubtful
            sheet.write(folder / request.sheet.name)
        if not request.is_one_file:
            write_whole(folder / CLASSES, "".join(f"{name}\n" for name in classes.names).encode())
        if not request.classes:
            store.save_document(key, "classes", {"names": classes.names})
        if split:
            split.save()
    if request.format == "yolo" and not reader.with_pictures:
        pictures = image_files(request.output.absolute() / IMAGES)
        totals.stale_images = sum(not yolo.label_file(picture).exists() for picture in pictures)
    return totals, classes


def _parts(request: ExportRequest, with_pictures: bool) -> list[str]:
    """Return the files and folders that the export writes into its folder."""
    coco = "annotations" if request.split else "annotations.json"
    optional = {IMAGES: with_pictures, SIDES_TABLE: request.split, SHEET: request.contact_sheet}
    return [*formats.PARTS.get(request.format, [coco]), CLASSES, *filter(optional.get, optional)]
