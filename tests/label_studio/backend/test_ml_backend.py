"""The adapter under label-studio-ml's PyPI release, installed without its pins, behind a real server."""

import sys

from suffice_label_studio.demo import processes, studio
from tests.label_studio.helpers import FLOWER_BOX, SAM_CONFIG, advice_in, is_the_flower, region

SERVE = """
import sys
from label_studio_ml.api import init_app
from suffice_label_studio.ml_backend import SufficeModel
init_app(SufficeModel, model_dir="models").run("127.0.0.1", int(sys.argv[1]))
"""


def test_advice_and_masks_for_two_projects(new_project, backend_variables, team, run, tmp_path):
    needs = ["rq", "redis", "attrs", "colorama", "label-studio-tools"]
    programs = studio.environment("label-studio-ml-1.0.9", needs, ["--no-deps", "label-studio-ml==1.0.9"])
    (packages,) = programs.parent.glob("lib/*/site-packages")
    port = processes.free_port()
    url, variables = f"http://127.0.0.1:{port}", backend_variables | {"PYTHONPATH": str(packages)}
    first, second = new_project("flower"), new_project("flower", config=SAM_CONFIG)

    with processes.running([sys.executable, "-c", SERVE, str(port)], variables, url, tmp_path / "log"):
        for project in (first, second):
            run("connect", project.address, "--backend-url", url)
        task = team[0].next_task(first)
        assert advice_in(task["predictions"][0]["result"]).startswith("Use a box for")
        assert team[0].next_task(first)["predictions"][0]["id"] == task["predictions"][0]["id"]
        assert len(first.tasks()[0]["predictions"]) == 1
        box = region("rectanglelabels", "tag3", FLOWER_BOX | {"rectanglelabels": ["Flower"]}, to="image")
        mask, _ = second.prompt(second.tasks()[0]["id"], [box])["result"]
        assert is_the_flower(mask) and mask["from_name"] == "tag"
