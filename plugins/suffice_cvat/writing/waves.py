"""Creating waves. A wave is a CVAT task made from copies of the team's images, at first idle and unassigned."""

import logging
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from suffice.domain.tasks import Assignment
from suffice.errors import ImageError
from suffice.imaging.images import decode_image, upright_file
from suffice.runtime.progress import Track
from suffice.runtime.threads import in_threads
from suffice_cvat import Json
from suffice_cvat.api.project import ProjectApi
from suffice_cvat.reading.history import ImageHistory
from suffice_cvat.writing import uploads
from suffice_cvat.writing.assigning import Wave

log = logging.getLogger(__name__)

SUBSET = "suffice"


def describe(wave: Wave, number: int) -> str:
    """Return a phrase with the name and size of the task that `create` makes."""
    size = f"{_counted(wave.image_count, 'image')} in {_counted(len(wave.jobs), 'job')}"
    if wave.people_per_image > 1:
        size += f" of {wave.people_per_image} replicas"
    return f"task {_task_name(wave, number)!r}, with {size}"


def create(wave: Wave, number: int, images: Mapping[str, ImageHistory], api: ProjectApi, track: Track) -> int:
    """Create the wave on the server, and return the number of writes.

    An image that cannot be copied is reported and left out.
    """
    with tempfile.TemporaryDirectory() as folder:
        files = _copy_images(wave.assignments, number, images, api, Path(folder), track)
        if not files:
            return 0
        names_by_job = []
        for job in wave.jobs:
            names = [files[assignment.task.id].name for assignment in job.assignments if assignment.task.id in files]
            if names:
                names_by_job.append(names)
        log.info("Creating %s.", describe(wave, number))
        spec = {"name": _task_name(wave, number), "subset": SUBSET}
        uploads.create_task(api, spec, list(files.values()), wave.people_per_image, job_file_mapping=names_by_job)
    return 2  # the task, and its data


def wave_number(task: Json) -> int:
    """Return the number in a wave's name, which even one without images has. Return 0 for any other task."""
    match = re.match(r"Suffice (\d+): ", task["name"])
    return int(match[1]) if match and task["subset"] == SUBSET else 0


def _copy_images(
    assignments: Sequence[Assignment],
    number: int,
    images: Mapping[str, ImageHistory],
    api: ProjectApi,
    folder: Path,
    track: Track,
) -> dict[str, Path]:
    """Save an upright copy of each image in the folder, named for the wave of that number. Return them by image."""

    def copy(index: int) -> Path | None:
        assignment = assignments[index]
        history = images[assignment.task.id]
        try:
            original = api.read_image(history.frame)
            content, suffix = upright_file(original, decode_image(original))
        except ImageError as error:
            log.warning("%s is not handed out: it %s.", history.name, error)
            return None
        corrects = assignment.follow_up.corrects if assignment.follow_up else None
        file = folder / history.frame.name_of_copy(number, index + 1, corrects, suffix)
        file.write_bytes(content)
        return file

    files = track(in_threads(copy, range(len(assignments))), "Copying images", len(assignments))
    return {assignment.task.id: file for file, assignment in zip(files, assignments, strict=True) if file}


def _task_name(wave: Wave, number: int) -> str:
    return f"Suffice {number}: {wave.purpose}"


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
