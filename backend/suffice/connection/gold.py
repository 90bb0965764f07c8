"""Giving a project's tasks their ground truth from a COCO file."""

from dataclasses import dataclass, replace
from pathlib import Path

from suffice.domain.submissions import MarkedObject
from suffice.errors import ImageError, SufficeError
from suffice.imaging.images import decode_image
from suffice.propose.outlining import class_among
from suffice.runtime.progress import Track
from suffice.servers.protocol import Project
from suffice.sources.detections import DetectionsFile


@dataclass(frozen=True)
class Imported:
    """Counts of the file's images."""

    added: int
    had_truth: int  # whose tasks are left as they are
    not_in_project: int


def import_gold(project: Project, path: Path, track: Track) -> Imported:
    """Add the file's objects as ground truth to the tasks that have none. A fault in it stops that before any write."""
    file, tasks = DetectionsFile(path), project.tasks()
    file.require_any(task.files for task in tasks)
    named = [(task, read) for task in tasks if (read := file.reader(task.files))]
    if file.has_crowds:
        raise SufficeError(f"{path} has crowd regions, whose objects nobody has marked. Leave those images out of it.")
    if not file.is_whole:
        raise SufficeError(f"{path} has labels that cannot be read, so it is no ground truth. Mend those first.")
    truths = []
    for task, read in track(named, "Reading the ground truth", len(named)):
        if task.truths:
            continue
        try:
            height, width = decode_image(project.read_image(task)).shape[:2]
            truths.append((task, [_exact(found, project, path) for found in read(height, width)], (height, width)))
        except ImageError as error:
            raise SufficeError(f"{task.name} {error}, so nothing was imported.") from error
    for task, objects, size in track(truths, "Importing", len(truths)):
        project.add_truth(task, objects, size)
    return Imported(len(truths), len(named) - len(truths), max(0, file.images - len(named)))


def _exact(found: MarkedObject, project: Project, path: Path) -> MarkedObject:
    """Return the object with the project's spelling of its class."""
    if found.is_box:
        raise SufficeError(f"{path} has boxes without a segmentation. Ground truth needs each object's outline.")
    if (label := class_among(found.label, project.classes())) is None:
        raise SufficeError(f"{path} has the class {found.label!r}. The project's are: {', '.join(project.classes())}.")
    return replace(found, label=label)
