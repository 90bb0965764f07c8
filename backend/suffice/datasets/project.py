"""A project's finished annotations as a data set, on its server or in a file that the server exported."""

from functools import partial

import numpy as np

from suffice.consensus.truth import objects_of
from suffice.datasets.example import MOST_OBJECTS, Example, Marks, Truth
from suffice.domain.submissions import AnnotatedTask
from suffice.domain.tasks import Task
from suffice.imaging.images import Image, decode_image
from suffice.servers.protocol import Archive, Project
from suffice.settings import Kind
from suffice.tools import TOOLS


def read(project: Project, address: str, kind: Kind) -> list[Example]:
    """Return an example for each task, under the task's id."""
    return [_of_task(project, task, address, kind) for task in project.tasks()]


def read_archive(archive: Archive, name: str, kind: Kind) -> list[Example]:
    """Return an example for each task that a person has answered, under the task's id."""
    archive.survey()  # which refuses a file that is no export
    examples = []
    for task in filter(None, archive):
        submissions = task.read_submissions(*task.size) if task.size else []
        people = [submission for submission in submissions if submission.is_human]
        if people or not submissions:
            regions = [region for submission in people for region in submission.regions]
            examples.append(
                Example(
                    name,
                    task.id,
                    task.image,
                    partial(_marks, task, kind),
                    has_mask=any(region.is_exact for region in regions),
                    has_drawings=kind == "foreground" and len(people) > 1,
                    read_objects=partial(objects_of, task, kind),
                    classes=tuple(region.label for submission in people[:1] for region in submission.regions),
                    files=task.files,
                )
            )
    return examples


def _of_task(project: Project, task: Task, address: str, kind: Kind) -> Example:
    annotated = project.annotated(task)
    return Example(
        address,
        task.id,
        partial(_image, project, task),
        partial(_marks, annotated, kind),
        has_mask=any(TOOLS[tool].is_exact for answer in task.all_answers for tool in answer.tools),
        has_drawings=kind == "foreground" and task.answered > 1,
        read_objects=partial(objects_of, annotated, kind) if annotated and task.answered else None,
        classes=(None,) * next((answer.objects for answer in task.answers if not answer.skipped), 0),
        files=task.files,
        kind=kind,
    )


def _image(project: Project, task: Task) -> Image:
    return decode_image(project.read_image(task))


def _marks(task: AnnotatedTask | None, kind: Kind, height: int, width: int) -> Marks:
    """Return what people drew on a task, with the newest exact outlines as the truth.

    An engine's own masks cannot show how good the engine is, even if someone has accepted them.
    """
    submissions = task.read_submissions(height, width) if task else []
    scored = np.ones((height, width), bool)
    if kind == "instances":
        people = [submission for submission in reversed(submissions) if submission.is_human]
        exact = ([region for region in person.regions if region.is_exact] for person in people)
        regions = next(filter(None, exact), [])[:MOST_OBJECTS]
        return Marks([Truth(region.patch.whole(height, width), scored) for region in regions])
    drawings = [drawing for submission in submissions if (drawing := submission.drawing(height, width))]
    newest_exact = next((drawing for drawing in reversed(drawings) if drawing.exact), None)
    return Marks([Truth(newest_exact.mask, scored)] if newest_exact else [], drawings)
