"""The demo and the main job, from an installed wheel. TEST_INSTALLED names the `bin` of another installation to try."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import venv
from importlib.metadata import distribution
from itertools import takewhile
from pathlib import Path

import pytest
import requests
from packaging.requirements import Requirement

from suffice_label_studio.api.client import Client
from suffice_label_studio.demo import processes, studio
from tests.label_studio.helpers import FLOWER_BOX, Annotator, Project, advice_in, is_the_flower, region
from tests.support.web import wait_until


def needed(name, extras=("",)):
    for each in map(Requirement, distribution(name).requires or []):
        if not each.marker or any(each.marker.evaluate({"extra": extra}) for extra in extras):
            yield each.name, ("", *each.extras)


@pytest.fixture
def programs(tmp_path):
    """An environment with the wheel and only what that declares, which is linked from ours to save installing it."""
    if given := os.environ.get("TEST_INSTALLED"):
        return Path(given)
    venv.create(home := tmp_path / "installed", symlinks=True)
    (packages,), waiting, seen = home.glob("lib/*/site-packages"), set(needed("suffice")), set()
    while waiting:
        seen.add(current := waiting.pop())
        waiting |= set(needed(*current)) - seen
    for each in (distribution(name) for name, _ in seen):
        for top in {file.parts[0] for file in each.files} - {
            "..",
            "__pycache__",
            *(p.name for p in packages.iterdir()),
        }:
            (packages / top).symlink_to(each.locate_file(top))
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", Path(__file__).parents[2]], check=True)
    subprocess.run([*pip, "--python", home, "install", "--no-index", *Path().glob("suffice-*.whl")], check=True)
    return home / "bin"


@pytest.mark.usefixtures("backend_variables")
def test_the_demo_serves_a_scheduled_project_on_which_the_main_job_runs_and_stops_on_ctrl_c(programs, tmp_path, photos):
    (tmp_path / "mine").mkdir()
    shutil.copy(photos["flower"], tmp_path / "mine" / "flower.JPG")
    shutil.copy(photos["coins"], tmp_path / "mine")
    (tmp_path / "mine" / "broken.png").touch()
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("SUFFICE_", "PYTHONPATH"))}
    variables |= {"SUFFICE_HOME": str(tmp_path), "SUFFICE_PORT": str(processes.free_port()), "HF_HUB_OFFLINE": "1"}
    command = [programs / "suffice", "demo", "--images", "mine", "--port", str(processes.free_port())]

    def suffice(*arguments):
        server = {"LABEL_STUDIO_URL": url, "LABEL_STUDIO_API_KEY": token}
        return subprocess.check_output([programs / "suffice", *arguments], env=variables | server, text=True)

    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as demo:
        try:
            printed = "".join(takewhile(lambda line: "Ctrl-C" not in line, demo.stdout))
            url, number = re.search(r"Open (\S+)/projects/(\d+)/", printed).groups()
            password, token = (re.search(pattern, printed)[1] for pattern in (r"Password +(\S+)", r"KEY=(\S+)"))
            project = Project(Client(url, token), int(number))
            backend = project.backends()[0]["url"]
            emails = re.findall(r"\S+@example\.com", printed)
            team = [Annotator(studio.Studio(url, password, token), email) for email in emails]
            tasks = [each.next_task(project) for each in team]
            assert len(project.tasks()) == 2 and len(tasks) == 3
            assert "flower" in tasks[0]["data"]["image"] and "coins" in tasks[1]["data"]["image"]
            assert "for the main object" in advice_in(tasks[0]["predictions"][0]["result"])

            mask, _ = project.prompt(tasks[0]["id"], [region("rectangle", "suffice_box", FLOWER_BOX, "image")])[
                "result"
            ]
            assert is_the_flower(mask)
            team[0].submit(tasks[0]["id"], [mask], seconds=6)
            wait_until(lambda: json.loads(suffice("status", "--json"))[0]["spent"] == 6)
            assert "Scheduler     Running" in suffice("status") and f"{backend}/status" in printed
            made = (tmp_path / "password").read_text().strip()
            assert requests.get(f"{backend}/status").status_code == 401
            page = requests.get(f"{backend}/status", auth=("suffice", made)).text
            assert "Suffice demo" in page and "uPlot" in page
            suffice("export", project.address, "-o", "coco.json")
            assert len(json.loads(Path("coco.json").read_text())["annotations"]) == 1
        finally:
            demo.send_signal(signal.SIGINT)
    log = (tmp_path / "demo" / "suffice.log").read_text()
    assert demo.returncode == 0 and log.endswith("Stopped.\n") and token not in log and made not in log + printed
    for address in (url, backend):
        with pytest.raises(requests.ConnectionError):
            requests.get(f"{address}/health")
