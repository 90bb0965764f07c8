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
from suffice_cvat.api.client import CvatRefusal
from suffice_cvat.api.project import ProjectApi
from suffice_cvat.reading.history import ImageHistory
from suffice_cvat.reading.snapshot import ProjectSnapshot
from suffice_cvat.writing.assigning import Wave

log = logging.getLogger(__name__)

SUBSET = "suffice"
IMAGE_QUALITY = 90  # of what annotators see. The originals are kept too
CREATION_TIMEOUT = 1800  # seconds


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
        task_id = _create_empty_task(wave, number, api)
        request_id = api.client.upload(
            task_id, list(files.values()), image_quality=IMAGE_QUALITY, job_file_mapping=names_by_job
        )
    api.client.wait(request_id, f"create {_task_name(wave, number)!r}", CREATION_TIMEOUT)
    return 2  # the task, and its data


def finish_interrupted(snapshot: ProjectSnapshot, api: ProjectApi) -> int:
    """Wait for each wave that an interrupted run left in the making, or remove its empty task. Return their number."""
    empty_waves = [task for task in snapshot.empty_tasks if wave_number(task)]
    for task in empty_waves:
        requests = api.client.list_all("requests", task_id=task["id"], action="create")
        alive = [request for request in requests if request["status"] != "failed"]
        if alive:
            api.client.wait(alive[0]["id"], f"create {task['name']!r}", CREATION_TIMEOUT)
        elif not api.client.call("tasks.retrieve", id=task["id"]).get("size"):
            api.client.call("tasks.destroy", id=task["id"])
    return len(empty_waves)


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


def _create_empty_task(wave: Wave, number: int, api: ProjectApi) -> int:
    """Create the wave's task without its images, and return its id."""
    spec = {"name": _task_name(wave, number), "project_id": api.id, "subset": SUBSET}
    has_replicas = wave.people_per_image > 1  # CVAT refuses a single one
    if has_replicas:
        spec["initial_replicas"] = wave.people_per_image
    task = api.client.call("tasks.create", task_write_request=spec, **api.in_organization)
    if has_replicas and task.get("initial_replicas") != wave.people_per_image:
        raise CvatRefusal("This CVAT made no replicas. Suffice needs a release that has `initial_replicas`.")
    return int(task["id"])


def _task_name(wave: Wave, number: int) -> str:
    return f"Suffice {number}: {wave.purpose}"


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
