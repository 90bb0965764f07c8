"""A project's finished annotations as a data set."""

from functools import partial

import numpy as np

from suffice.datasets.example import Example, Marks, Truth
from suffice.domain.tasks import Task
from suffice.imaging.images import Image, decode_image
from suffice.servers.protocol import Project
from suffice.settings import Kind


def read(project: Project, address: str, kind: Kind) -> list[Example]:
    """An example's id is its task's."""
    return [
        Example(
            address,
            task.id,
            partial(_image, project, task),
            partial(_marks, project, task, kind),
            has_mask=any("polygon" in answer.tools for answer in task.work),
            has_drawings=kind == "foreground" and task.answered > 1,
        )
        for task in project.tasks()
    ]


def _image(project: Project, task: Task) -> Image:
    return decode_image(project.read_image(task))


def _marks(project: Project, task: Task, kind: Kind, height: int, width: int) -> Marks:
    """The newest exact drawing is the truth. An engine's own masks cannot show how good the engine is."""
    answers = annotated.read_submissions(height, width) if (annotated := project.annotated(task)) else []
    drawings = [drawing for each in answers if (drawing := each.drawing(height, width))]
    exact = [each for each in drawings if each.exact][-1:]
    scored = np.ones((height, width), bool)
    if kind == "instances":
        return Marks([Truth(mask, scored) for each in exact for mask in each.objects])
    return Marks([Truth(each.mask, scored) for each in exact], drawings)
