"""A project's finished annotations as a data set."""

from functools import partial

import numpy as np

from suffice.datasets.example import Example, Marks, Truth
from suffice.domain.tasks import Task
from suffice.imaging.images import Image, decode_image
from suffice.servers.protocol import Project
from suffice.settings import Kind
from suffice.tools import TOOLS


def read(project: Project, address: str, kind: Kind) -> list[Example]:
    """Return an example for each task, under the task's id."""
    return [
        Example(
            address,
            task.id,
            partial(_image, project, task),
            partial(_marks, project, task, kind),
            has_mask=any(TOOLS[tool].is_exact for answer in task.work for tool in answer.tools),
            has_drawings=kind == "foreground" and task.answered > 1,
        )
        for task in project.tasks()
    ]


def _image(project: Project, task: Task) -> Image:
    return decode_image(project.read_image(task))


def _marks(project: Project, task: Task, kind: Kind, height: int, width: int) -> Marks:
    """Return what people drew on a task, with the newest exact drawing as the truth.

    An engine's own masks cannot show how good the engine is.
    """
    annotated = project.annotated(task)
    submissions = annotated.read_submissions(height, width) if annotated else []
    drawings = [drawing for submission in submissions if (drawing := submission.drawing(height, width))]
    newest_exact = next((drawing for drawing in reversed(drawings) if drawing.exact), None)
    scored = np.ones((height, width), bool)
    if kind == "instances":
        return Marks([Truth(mask, scored) for mask in newest_exact.objects] if newest_exact else [])
    return Marks([Truth(newest_exact.mask, scored)] if newest_exact else [], drawings)
