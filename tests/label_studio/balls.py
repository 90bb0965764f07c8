"""A connected project of balls and tiles, whose true objects are known."""

from dataclasses import dataclass

from suffice_label_studio.demo.project import create_project
from suffice_label_studio.results import formats
from tests.label_studio.helpers import Project, region
from tests.label_studio.teams import config_for
from tests.support import scenes


@dataclass
class Balls:
    """A connected project of scenes, whose tasks are in their order."""

    project: Project
    scenes: list
    tasks: list

    def marks(self, place, rename=lambda label: label, without=()):
        """The true objects of a scene, as brush strokes."""
        size = {"original_width": scenes.WIDTH, "original_height": scenes.HEIGHT}
        return [
            region(
                "brushlabels",
                "mask",
                formats.encode(mask, "brushlabels") | {"brushlabels": [rename(label)]},
                id=f"r{number}",
                **size,
            )
            for number, (label, mask) in enumerate(self.scenes[place].objects)
            if number not in without
        ]

    def answer(self, person, place, **changes):
        return person.submit(self.tasks[place], self.marks(place, **changes), 20)

    @classmethod
    def open(cls, site, run, count, *flags):
        made = [scenes.scene(site.photos, number) for number in range(count)]
        number = create_project(site.client, "Balls", [each.save() for each in made], config_for(scenes.CLASSES))
        project = Project(site.client, number)
        run("connect", project.address, "--kind", "instances", "--annotators", 3, *flags)
        return cls(project, made, [task["id"] for task in project.tasks()])
