"""A source's boxes with their masks as an `Archive`, so that they are written like any export, without a server."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from suffice.domain.prelabels import NewTask
from suffice.domain.submissions import AnnotatedTask, Region, Submission, Survey
from suffice.errors import SufficeError
from suffice.imaging.images import read_file
from suffice.imaging.patches import Patch
from suffice.prelabel import listing
from suffice.prelabel.job import PrelabelJob
from suffice.prelabel.masks import PackedMasks
from suffice.runtime import plugins
from suffice.servers.protocol import Archive, Importer
from suffice.sources import labelled
from suffice.tools import BOX

UNREAD = "label that gives no mask"


@dataclass(frozen=True)
class MaskedBoxes:
    """A source's labelled images, whose masks nobody has seen. The core's `Archive` says what each method does."""

    key: str
    importer: Importer
    classes: Sequence[str]
    masked: Sequence[tuple[NewTask, Callable[[], PackedMasks | None]]]
    unlabelled: int  # images

    def survey(self) -> Survey:
        return Survey(len(self.masked) + self.unlabelled, list(self.classes), is_numbered=bool(self.classes))

    def accounts(self) -> dict[str, tuple[str, ...]]:
        return {}

    def __iter__(self) -> Iterator[AnnotatedTask | None]:
        for item, stored in self.masked:
            masks, task = stored(), item.task
            assert masks is not None  # `PrelabelJob.masks` has stored them
            read = partial(read_file, item.file) if item.file else partial(self.importer.read_image, task)
            name = task.name if item.file else next(iter(task.files), task.id)
            size = masks.height, masks.width
            yield AnnotatedTask(name, (name,), size, read, partial(_submissions, item, masks), has_one_look=True)
        yield from [None] * self.unlabelled


def open_source(job: PrelabelJob, source: Path, images: Path | None, config: Path | None) -> tuple[Archive, int]:
    """Return the source as an archive whose boxes have masks, and the number of images that cannot be read."""
    if labelled.is_json_list(source):
        archive = job.workspace.server(plugins.USUAL_SERVER).archive(source, config)
        if any(archive):  # an export, whose answers have more than boxes
            return archive, 0
    listed = listing.read(source, job.importer, images)
    if not any(new.sketches for new in listed.tasks):
        raise SufficeError(f"{source} has no boxes to make masks from. Give a COCO, YOLO or VOC data set.")
    known = [new for new in listed.tasks if new.sketches or new.task.prelabels == () or new.has_unread]
    masked = job.masks(known)
    boxes = MaskedBoxes(
        f"files:{source.resolve()}", job.importer, listed.classes, masked, len(listed.tasks) - len(known)
    )
    return boxes, len(known) - len(masked)


def _submissions(
    item: NewTask, masks: PackedMasks, _height: int, _width: int, /, left_out: Collection[str] = ()
) -> list[Submission]:
    regions = [
        Region(patch, next(iter(cutout.sketch.labels), None), BOX.name, cutout.confidence)
        for cutout in masks.cutouts(item.sketches)
        if (patch := Patch.of(cutout.mask)).area
    ]
    unread = [UNREAD] * (len(item.sketches) - len(regions) + item.has_unread)
    return [Submission(regions, is_human=False, unread=unread)]
