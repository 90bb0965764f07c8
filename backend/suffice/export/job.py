"""One export, from an archive to its files."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from mimetypes import guess_type
from pathlib import Path
from typing import Any

from suffice.errors import SufficeError
from suffice.export import agreement, formats
from suffice.export.formats import ExportedImage
from suffice.export.naming import ClassNumbers, FileNames
from suffice.export.reading import ArchiveReader, DecidedTask
from suffice.export.staging import IMAGES, staged
from suffice.runtime import plugins
from suffice.runtime.files import write_whole, writing
from suffice.runtime.progress import Track
from suffice.servers.protocol import Archive
from suffice.settings import Settings
from suffice.sources.table import format_row
from suffice.workspace import Workspace

COUNTS = "images", "objects", "others", "several_interpretations", "missed_objects", "class_conflicts"
CLASSES = "classes.txt"


@dataclass(frozen=True)
class ExportRequest:
    """What the admin asked `suffice export` to write, and where."""

    format: str
    output: Path
    all_interpretations: bool = False
    classes: Path | None = None
    report: Path | None = None


@dataclass
class ExportTotals:
    """Counts of what an export has written so far."""

    counts: Counter[str] = field(default_factory=lambda: Counter(dict.fromkeys(COUNTS, 0)))
    crowded: int = 0  # images with several objects

    def add(self, entry: ExportedImage, decided: DecidedTask) -> None:
        """Count one more image."""
        verdict = decided.verdict
        chosen = len(entry.chosen)
        self.counts.update(
            images=1,
            objects=chosen,
            others=len(verdict.objects) - chosen,
            several_interpretations=int(verdict.interpretations > 1),
            missed_objects=len(verdict.missed),
            class_conflicts=len(verdict.conflicts),
            model_labelled=int(not verdict.people),
            unlabeled=sum(found.region.label is None for found in entry.objects),
        )
        if chosen > 1:
            self.crowded += 1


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
    is_one_file = request.format == "coco" and request.output.suffix.lower() == ".json"
    if is_one_file and reader.with_pictures:
        raise SufficeError(f"With its images, an export is a folder. Name it {request.output.with_suffix('')}.")
    survey = archive.survey()
    store = reader.workspace.store
    key = f"{archive.key}/export"
    earlier = [survey.renamed.get(name, name) for name in store.document(key, "classes").get("names", [])]
    if request.classes:
        classes = ClassNumbers.read(request.classes, reader.settings.label)
    else:
        classes = ClassNumbers(earlier, survey.classes, reader.settings.label)
    parts = [*formats.PARTS[request.format], CLASSES]
    if reader.with_pictures:
        parts.append(IMAGES)

    totals = ExportTotals()
    with ExitStack() as stack:
        report = stack.enter_context(writing(request.report)).write if request.report else None
        folder = request.output.parent if is_one_file else stack.enter_context(staged(request.output, parts))
        decided = filter(None, track(reader.read(archive), "Exporting", survey.tasks))
        entries = _entries(decided, request, folder, report, totals)
        if request.format == "coco":
            formats.write_coco(entries, classes, request.output if is_one_file else folder / "annotations.json")
        elif request.format == "png":
            formats.write_png(entries, classes, folder)
        else:
            formats.write_yolo(entries, classes, folder)
        if not is_one_file:
            write_whole(folder / CLASSES, "".join(f"{name}\n" for name in classes.names).encode())
        if not request.classes:
            store.save_document(key, "classes", {"names": classes.names})
    return totals, classes


def _entries(
    tasks: Iterable[DecidedTask],
    request: ExportRequest,
    folder: Path,
    report: Callable[[bytes], object] | None,
    totals: ExportTotals,
) -> Iterator[ExportedImage]:
    """Yield what to export of each task, and write its image and its row of the report on the way."""
    names = FileNames()
    if report:
        report(format_row(agreement.COLUMNS).encode())
    for decided in tasks:
        task, verdict = decided.task, decided.verdict
        file = names.claim(task.files[0], task.id)
        if decided.picture:
            content, suffix = decided.picture
            if guess_type(file.name)[0] != guess_type(f"image{suffix}")[0]:
                file = file.with_suffix(suffix)
            write_whole(folder / IMAGES / file, content)
        if report:
            report(format_row(agreement.row(decided, str(file))).encode())
        objects = sorted(verdict.objects, key=lambda found: not found.is_chosen)
        kept = [found for found in objects if found.is_chosen or request.all_interpretations]
        entry = ExportedImage(task.id, file, decided.size, verdict.people, kept)
        totals.add(entry, decided)
        yield entry
    if not totals.counts["images"]:
        raise SufficeError("No task has an answer that can be read, so there is nothing to export.")
