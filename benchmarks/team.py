"""One project with two poor annotators on a real Label Studio, and its status beside the truth.

Usage: python -m benchmarks.team COCO_FILE BUDGET FOLDER

The simulated people of `suffice evaluate quality` take what the real queue serves them, with `sam2` and its proposals.
Every twentieth image has its ground truth. The status page, the quality report and the export go into the folder.
"""

import json
import sys
from pathlib import Path

from benchmarks.stage import staged, suffice
from suffice.datasets import finished_images, read_examples
from suffice.evaluate.instances.course import TABLE
from suffice.evaluate.instances.scene import Scene
from suffice.evaluate.teams.people import poor_team
from suffice.evaluate.teams.runs import FOR_CHECKING
from suffice.workspace import Workspace
from suffice_label_studio.demo import studio
from suffice_label_studio.demo.project import create_project
from tests.label_studio.helpers import Annotator, Project
from tests.label_studio.teams import Crew, config_for

TURNS = 3  # of each person, between two rounds


def write_gold(coco, path):
    images = coco["images"][::20]
    ids = {image["id"] for image in images}
    objects = [each for each in coco["annotations"] if each["image_id"] in ids]
    path.write_text(json.dumps(coco | {"images": images, "annotations": objects}))


def main(file, budget, folder):
    coco, images = json.loads(file.read_text()), finished_images(read_examples([str(file)], kind="instances"))
    paths = [file.parent / image["file_name"] for image in coco["images"]]
    workspace = Workspace()
    models = workspace.models(workspace.settings.updated({"engine": "sam2"}))
    scenes = {path.name: Scene(image, 0, models, workspace.store) for path, image in zip(paths, images, strict=True)}
    folder.mkdir(exist_ok=True)
    write_gold(coco, folder / "gold.json")

    with staged(file.parent) as stage:
        config = config_for(sorted({label for image in images for label in image.classes}))
        project = Project(stage.client, create_project(stage.client, file.parent.name, paths, config))
        accounts = [Annotator(stage.server, email) for email in studio.ANNOTATORS]
        crew = Crew(project, dict(zip(accounts, poor_team(images, TABLE, 0), strict=True)), scenes)
        suffice(f"connect {project.address} --kind instances --annotators 3 --engine sam2 --budget {budget}")
        suffice(f"gold {project.address} {folder}/gold.json")
        while suffice(f"run {project.address} --once --quality-share {FOR_CHECKING}") and crew.work(TURNS):
            pass
        pages = f"--report {folder}/status.html --quality-report {folder}/quality.html"
        print(suffice(f"status {project.address} {pages}")[0].stdout)
        print(suffice(f"export {project.address} -o {folder}/coco.json")[0].stdout)

    truth = crew.truth_about(folder / "coco.json")
    print({account.email: person.name for account, person in crew.people.items()})
    print(f"The truth is a quality of {truth.quality:.3f}, from {truth}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
