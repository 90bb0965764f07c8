"""A wave is a CVAT task that Suffice makes from copies of the team's images. It is born idle and unassigned."""

import logging
import re
import tempfile
from collections.abc import Mapping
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
PATIENCE = 1800


def describe(wave: Wave, number: int) -> str:
    images, jobs = wave.images, len(wave.lots)
    counts = f"{images:,} image{'s' * (images > 1)} in {jobs:,} job{'s' * (jobs > 1)}"
    return f"task {_name(wave, number)!r}, with {counts}{f' of {wave.people} replicas' * (wave.people > 1)}"


def create(wave: Wave, number: int, images: Mapping[str, ImageHistory], remote: ProjectApi, track: Track) -> int:
    """Counts the writes. An image that cannot be copied is reported and left out."""
    client, wanted = remote.client, [each for lot in wave.lots for each in lot.assignments]
    with tempfile.TemporaryDirectory() as folder:

        def copy(entry: tuple[int, Assignment]) -> Path | None:
            (place, assignment), history = entry, images[entry[1].task.id]
            try:
                content, suffix = upright_file(content := remote.image(history.frame), decode_image(content))
            except ImageError as error:
                log.warning("%s is not handed out: it %s.", history.name, error)
                return None
            corrects = assignment.follow_up.corrects if assignment.follow_up else None
            (file := Path(folder, history.frame.name_of_copy(number, place, corrects, suffix))).write_bytes(content)
            return file

        copies = track(in_threads(copy, enumerate(wanted, start=1)), "Copying images", len(wanted))
        if not (files := {each.task.id: file for file, each in zip(copies, wanted, strict=True) if file}):
            return 0
        jobs = [[files[a.task.id].name for a in lot.assignments if a.task.id in files] for lot in wave.lots]
        log.info("Creating %s.", describe(wave, number))
        spec = {"name": _name(wave, number), "project_id": remote.id, "subset": SUBSET}
        replicas = {"initial_replicas": wave.people} if wave.people > 1 else {}  # CVAT refuses a single one
        task = client.call("tasks.create", task_write_request=spec | replicas, **remote.scope)
        if replicas and task.get("initial_replicas") != wave.people:
            raise CvatRefusal("This CVAT made no replicas. Suffice needs a release that has `initial_replicas`.")
        mapping = list(filter(None, jobs))
        request = client.upload(task["id"], list(files.values()), image_quality=IMAGE_QUALITY, job_file_mapping=mapping)
    client.wait(request, f"create {spec['name']!r}", PATIENCE)
    return 2


def settle(reading: ProjectSnapshot, remote: ProjectApi) -> int:
    """Waits for a wave that an interrupted run left in the making, or removes its empty task. Counts those."""
    ours = list(filter(number_of, reading.empty))
    for task in ours:
        requests = remote.client.each("requests", task_id=task["id"], action="create")
        if alive := [each for each in requests if each["status"] != "failed"]:
            remote.client.wait(alive[0]["id"], f"create {task['name']!r}", PATIENCE)
        elif not remote.client.call("tasks.retrieve", id=task["id"]).get("size"):
            remote.client.call("tasks.destroy", id=task["id"])
    return len(ours)


def number_of(task: Json) -> int:
    """By its name, which even a wave without images has. 0 for any other task."""
    found = re.match(r"Suffice (\d+): ", task["name"])
    return int(found[1]) if found and task["subset"] == SUBSET else 0


def _name(wave: Wave, number: int) -> str:
    return f"Suffice {number}: {wave.purpose}"
