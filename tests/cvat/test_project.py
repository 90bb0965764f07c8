"""A CVAT project as the core sees it."""

import pytest

from suffice.workspace import Workspace
from tests.cvat.helpers import FLOWER_BOX

pytestmark = pytest.mark.slow


def opened(project):
    return Workspace().project(project.address)


def test_a_task_can_be_read_from_a_project_that_has_not_listed_its_tasks(new_project, photos):
    project = new_project("flower")
    (task,) = opened(project).tasks()
    assert opened(project).read_image(task) == photos["flower"].read_bytes()


def test_an_outline_answers_one_loose_box_of_its_class(new_project):
    project = new_project("flower")
    (frame,) = project.jobs(project.source)[0].frames()
    frame.use("polygon", FLOWER_BOX)
    frame.use("box", [120, 35, 494, 420])  # whose IoU with the outline's box is 0.62
    assert opened(project).tasks()[0].answers[0].tools == ("polygon",)
    frame.use("box", FLOWER_BOX, "Cup")
    frame.use("box", FLOWER_BOX)
    assert opened(project).tasks()[0].answers[0].tools == ("polygon", "box", "box")
