"""From a task's verdict to its entry in an export: its objects, its name, its side and its image."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from mimetypes import guess_type
from pathlib import Path
from typing import BinaryIO

from suffice.consensus.verdict import ConsensusObject
from suffice.errors import SufficeError
from suffice.export import agreement
from suffice.export.contact_sheet import ContactSheet
from suffice.export.formats import ExportedImage
from suffice.export.naming import ClassNumbers, FileNames
from suffice.export.reading import ArchiveReader, DecidedTask
from suffice.export.request import ExportRequest, ExportTotals
from suffice.export.splitting import Split
from suffice.export.staging import IMAGES
from suffice.imaging.images import as_png, decode_image
from suffice.runtime.files import write_whole, writing
from suffice.sources.table import format_row

SIDES_TABLE = "sides.csv"


@dataclass(frozen=True)
class EntryWriter:
    """Decides what to export of each task, and writes all of that which does not depend on the format."""

    request: ExportRequest
    reader: ArchiveReader
    folder: Path
    classes: ClassNumbers
    split: Split | None
    sheet: ContactSheet
    totals: ExportTotals

    def entries(self, tasks: Iterable[DecidedTask], stack: ExitStack) -> Iterator[ExportedImage]:
        """Yield each task's entry, and write its image and its rows on the way. The tables close with the `stack`."""
        request = self.request
        # Ultralytics looks for a label where the last folder called `images` is `labels`, so there must be no second.
        names = FileNames(dropped_folder=IMAGES if request.format == "yolo" else None)
        report = _table(stack, request.report, agreement.COLUMNS)
        has_sides = request.split and not request.is_one_file
        sides = _table(stack, self.folder / SIDES_TABLE if has_sides else None, ["image", "task", "side"])
        for decided in tasks:
            if (objects := self._kept(decided)) is None:
                continue
            entry = self._entry(decided, objects, names)
            if report:
                report.write(format_row(agreement.row(decided, str(entry.file))).encode())
            if sides:
                sides.write(format_row([str(entry.file), entry.task, entry.side]).encode())
            if request.contact_sheet:
                for found in entry.chosen:
                    self.sheet.add(str(entry.file), found.region, partial(self.reader.content, decided.task))
            self.totals.add(entry, decided)
            yield entry
        if self.totals.counts["filtered_images"] and not self.totals.counts["images"]:
            raise SufficeError("No mask passes the filters, so there is nothing to export.")
        if not self.totals.counts["images"]:
            raise SufficeError("No task has an answer that can be read, so there is nothing to export.")

    def _kept(self, decided: DecidedTask) -> list[ConsensusObject] | None:
        """Return the objects to write, the chosen first; or None if the filters would make the image pass for empty."""
        request, verdict = self.request, decided.verdict
        objects = sorted(verdict.objects, key=lambda found: not found.is_chosen)
        kept = [
            found for found in objects if (found.is_chosen or request.all_interpretations) and request.admits(found)
        ]
        chosen, left = (sum(found.is_chosen for found in among) for among in (objects, kept))
        if (chosen and not left) or (request.checked_only and not verdict.people):
            self.totals.counts.update(filtered_images=1, filtered_objects=chosen)
            return None
        if left < chosen:
            self.totals.counts.update(thinned_images=1, filtered_objects=chosen - left)
        return kept

    def _entry(self, decided: DecidedTask, objects: list[ConsensusObject], names: FileNames) -> ExportedImage:
        """Return a task's entry, and write its image if that was asked for."""
        task, is_yolo = decided.task, self.request.format == "yolo"
        file = names.claim(task.files[0], task.id)
        labels = [self.classes.name(found.region.label) for found in objects if found.is_chosen]
        side = self.split.side(task, labels) if self.split else ""
        if decided.picture:
            content, suffix = decided.picture
            if is_yolo and suffix == ".gif":  # which Ultralytics passes over
                content, suffix = as_png(decode_image(content)), ".png"
            if guess_type(file.name)[0] != guess_type(f"image{suffix}")[0]:
                file = file.with_suffix(suffix)
            write_whole(self.folder / IMAGES / side / file, content)
        elif is_yolo and file.suffix.lower() == ".gif":
            self.totals.counts["gifs"] += 1
        return ExportedImage(task.id, file, decided.size, decided.verdict.people, objects, side)


def _table(stack: ExitStack, path: Path | None, columns: Sequence[str]) -> BinaryIO | None:
    """Begin a CSV file, if there is a path for it."""
    if path is None:
        return None
    file = stack.enter_context(writing(path))
    file.write(format_row(columns).encode())
    return file
