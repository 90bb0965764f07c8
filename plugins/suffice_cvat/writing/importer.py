"""The core's `Importer`. New images become a task of the team's own, with their masks as automatic annotations.

The server's own list says what is there, so a push that is repeated adds only what is lacking.
"""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath

import numpy as np

from suffice.domain.prelabels import NewTask, Prelabel
from suffice.domain.tasks import Task
from suffice.errors import ImageError, SufficeError
from suffice.imaging.images import decode_image, read_file, upright_file
from suffice.net.fetch import fetch
from suffice.runtime.progress import Track
from suffice.settings import Settings
from suffice.sources import names, urls
from suffice_cvat import Json
from suffice_cvat.api.project import ProjectApi
from suffice_cvat.format import proposals
from suffice_cvat.format.frames import CvatJob, Frame, JobFrame
from suffice_cvat.format.labels import Labels
from suffice_cvat.reading.snapshot import SnapshotReader
from suffice_cvat.unsupported import unsupported
from suffice_cvat.writing import uploads
from suffice_cvat.writing.assigning import MOST_IMAGES

TASK_NAME = "Pre-labeled by Suffice"


@dataclass
class _Tally:
    """What a push has done so far, in images."""

    added: int = 0
    known: int = 0
    masked: int = 0


class CvatImporter:
    """Implements `Importer`, whose docstrings describe the methods."""

    uploads_files = True

    def __init__(self, api: ProjectApi, reader: SnapshotReader, settings: Settings) -> None:
        self.key = api.key
        self._api = api
        self._reader = reader
        self._settings = settings

    def items(self, path: Path) -> list[NewTask]:
        raise SufficeError(f"For CVAT, give a folder, a list of URLs, or a COCO, YOLO or VOC data set, and not {path}.")

    def prepare(self, items: Sequence[NewTask], classes: Sequence[str]) -> None:
        known, default = self.take_classes(()), filter(None, [self._settings.label])
        named = {*default, *(name for item in items for sketch in item.sketches for name in sketch.labels)}
        if unknown := sorted(named.difference(known)):
            raise SufficeError(f"The project has no label that can hold a mask of {', '.join(map(repr, unknown))}.")

    def take_classes(self, proposed: Sequence[str]) -> Sequence[str]:
        self._labels.require_classes()
        return [label["name"] for label in self._labels.classes.values()]

    def read_image(self, task: Task) -> bytes:
        if frame := self._frames_by_address.get(task.image):
            return self._api.read_image(frame)
        if urls.is_in_storage(task.image) or not urls.is_url(task.image):
            raise ImageError("is neither a file on this machine nor on the web")
        return fetch(task.image, self._settings.trusted_hosts)

    def write(self, prelabels: Iterable[Prelabel], output: Path, accept: bool) -> list[str]:
        raise unsupported("Writing a file of tasks")

    def push(self, prelabels: Iterable[Prelabel], accept: bool, track: Track) -> list[str]:
        if accept:  # a completed job would count as a person's answer
            raise unsupported("--accept")
        uploads.finish_interrupted(self._api, (t for t in self._reader.read().empty_tasks if t["name"] == TASK_NAME))
        tally, remaining = _Tally(), iter(prelabels)
        while self._push_batch(islice(remaining, MOST_IMAGES), tally):
            continue
        lines = [f"Added {tally.added:,} images to {self._api.title!r}, and gave {tally.masked:,} their masks."]
        if tally.known:
            lines.append(f"{tally.known:,} were there already. Those that have shapes, or a person, stay as they are.")
        return [*lines, f"`suffice run cvat:{self._api.id}` hands them out, with their masks as proposals."]

    def _push_batch(self, prelabels: Iterable[Prelabel], tally: _Tally) -> bool:
        """Upload the images that the project lacks as one task, and write the masks. Tell whether there were any."""
        by_name = defaultdict(list)
        for job_frame in self._teams_frames():
            by_name[PurePosixPath(job_frame.frame.name).name].append(job_frame.frame)
        shapes_by_image: dict[str, list[Json]] = {}
        shapes_by_file: dict[Path, list[Json]] = {}
        with tempfile.TemporaryDirectory() as folder:
            for prelabel in prelabels:
                item = prelabel.item
                found = item.existing or self._copy_unless_known(item, by_name, Path(folder))
                if isinstance(found, Path):
                    shapes_by_file[found] = self._shapes(prelabel)
                else:
                    shapes_by_image[found] = self._shapes(prelabel)
                    tally.known += 1
            if files := list(shapes_by_file):
                order: Json = {"sorting_method": "predefined", "upload_file_order": [file.name for file in files]}
                spec = {"name": TASK_NAME, "segment_size": self._settings.job_images}
                task_id = uploads.create_task(self._api, spec, files, **order)
                shapes_by_image |= {f"{task_id}-{number}": shapes_by_file[file] for number, file in enumerate(files)}
                tally.added += len(files)
        tally.masked += self._write_masks(shapes_by_image) if shapes_by_image else 0
        return bool(shapes_by_image)

    def _copy_unless_known(self, item: NewTask, by_name: dict[str, list[Frame]], folder: Path) -> Path | str:
        """Return the id of the project's image that has this one's name and pixels, or else the file to upload."""
        original = read_file(item.file) if item.file else self.read_image(item.task)
        image = decode_image(original)
        content, suffix = upright_file(original, image)
        path = PurePosixPath(item.task.name if item.file else next(iter(names.file_names(item.task.image)), "image"))
        # An upload keeps no folders, so they become a part of the name.
        stem = "_".join(path.with_suffix("").parts).strip("/_")
        suffix = path.suffix if content == original and path.suffix else suffix
        file, copies = folder / f"{stem}{suffix}", 1
        while True:
            for frame in by_name.get(file.name, ()):
                if np.array_equal(decode_image(self._api.read_image(frame)), decode_image(content)):
                    return frame.image
            if not file.exists():
                file.write_bytes(content)
                return file
            copies += 1
            file = folder / f"{stem}-{copies}{suffix}"

    def _shapes(self, prelabel: Prelabel) -> list[Json]:
        """Return the masks of the item's boxes, or else its proposals. They have no frame yet."""
        if (offer := prelabel.assignment.task.offer) and offer.proposals:
            return proposals.new_shapes(offer.proposals, 0, self._labels)
        return proposals.from_cutouts(list(prelabel.masks), self._settings.label, self._labels)

    def _write_masks(self, shapes_by_image: dict[str, list[Json]]) -> int:
        """Put the shapes on the images that have none and that nobody has been given. Return their number."""
        by_job: dict[CvatJob, list[Json]] = defaultdict(list)
        masked: set[str] = set()
        for job_frame in self._teams_frames():
            job, frame = job_frame.job, job_frame.frame
            shapes = shapes_by_image.get(frame.image)
            if shapes and job.is_new and not (job.assignee or job_frame.shapes or frame.image in masked):
                by_job[job] += [shape | {"frame": frame.number} for shape in shapes]
                masked.add(frame.image)
        for job, shapes in by_job.items():
            self._api.annotate(job.id, "create", [], shapes)
            self._reader.forget(job)
        return len(masked)

    def _teams_frames(self) -> list[JobFrame]:
        job_frames = self._reader.read().job_frames
        return [each for each in job_frames if not (each.frame.wave or each.job.is_for_truth)]

    @cached_property
    def _frames_by_address(self) -> dict[str, Frame]:
        return {job_frame.frame.address: job_frame.frame for job_frame in self._teams_frames()}

    @cached_property
    def _labels(self) -> Labels:
        return self._api.labels()
